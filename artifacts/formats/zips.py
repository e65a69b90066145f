import re
from io import BytesIO
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.utils.translation import gettext as _

from yaoyao.core.limits import limits

_TIMES = re.compile(rb"<(dcterms:(?:created|modified))\b.*?</\1>")


def open_zip(path: str, file: IO[bytes]) -> ZipFile:
    """zipfile never reads an entry past its declared size, so the declared sizes bound what can be unpacked."""
    archive = ZipFile(file)
    unpacked = sum(entry.file_size for entry in archive.infolist())
    limits.enforce("max_unpacked_bytes", unpacked, _("{path} unpacks to too many bytes").format(path=path))
    return archive


def timeless(saved: IO[bytes]) -> bytes:
    """An Office file without the time of saving, so that the same content is the same version."""
    packed = BytesIO()
    with ZipFile(saved) as source, ZipFile(packed, "w") as target:
        for name in source.namelist():
            content = _TIMES.sub(b"", source.read(name)) if name == "docProps/core.xml" else source.read(name)
            target.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return packed.getvalue()
