"""A delivery as one zip, with a manifest that says what each file is and who verified what."""

import json
import shutil
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.serializers.json import DjangoJSONEncoder
from django.utils.translation import gettext_lazy as _

from artifacts.documents import Document
from teams.goals.deliveries import evidence_page
from teams.goals.follow_ups import FOLLOW_UP_PATH, follow_up_patch
from teams.goals.models import Goal, Verdict
from teams.goals.serializers import VerdictSerializer
from yaoyao.core.db import represent
from yaoyao.core.errors import Conflict


class NothingDelivered(Conflict):
    code = "nothing_delivered"
    message = _("This goal has no delivered files yet.")


def pack(goal: Goal, verdict: Verdict | None = None) -> IO[bytes]:
    """Zip the file versions that the verdict pinned, by default the latest. The caller closes the file."""
    if (verdict := verdict or goal.verdict) is None:
        raise NothingDelivered
    files = list(verdict.artifacts.all())
    manifest = {
        "request": goal.request,
        "latest_request": goal.request_before(verdict.created_at),
        **represent(VerdictSerializer, verdict),
    }
    taken = {file.path.partition("/")[0].lower() for file in files}

    def free(name: str) -> str:
        return free(f"_{name}") if name in taken else name

    packed = TemporaryFile()  # noqa: SIM115
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for file in files:
            entry = ZipInfo(file.path, file.created_at.timetuple()[:6])
            entry.compress_type, entry.external_attr = ZIP_DEFLATED, 0o644 << 16
            with Document(file).open() as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
        if verdict == goal.verdict and FOLLOW_UP_PATH not in taken and (patch := follow_up_patch(goal)):
            archive.writestr(FOLLOW_UP_PATH, patch)
        if page := evidence_page(verdict):
            archive.writestr(free("evidence.html"), page)
        archive.writestr(
            free("manifest.json"), json.dumps(manifest, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
        )
    packed.seek(0)
    return packed
