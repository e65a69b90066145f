"""A workspace's own templates for Word documents and slides."""

from io import BytesIO
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.files.base import ContentFile, File
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from artifacts import conversions, paths
from artifacts.formats import Damaged, opening
from artifacts.formats.text import suffix_of
from artifacts.models import OfficeTemplate
from artifacts.serializers import OfficeTemplateSerializer
from artifacts.storage import open_blob, store
from yaoyao.accounts.access import lock
from yaoyao.accounts.actions.colleagues import expect_owner
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Invalid
from yaoyao.events import log
from yaoyao.process.isolation import Crashed

_KINDS = {".docx": "docx", ".dotx": "docx", ".pptx": "pptx", ".potx": "pptx"}
# A .dotx or .potx differs from a document only in this content type, for which the libraries reject it.
_AS_A_DOCUMENT = {
    b"wordprocessingml.template.main": b"wordprocessingml.document.main",
    b"presentationml.template.main": b"presentationml.presentation.main",
}
_TRIAL = "# Title\n\n## Heading\n\n- Text[^1]\n\n| A | B |\n|---|---|\n| a | 1 |\n\n[^1]: Note\n"


def content_for(workspace_id: UUID, suffix: str) -> bytes | None:
    """Returns the workspace's template for this suffix.

    A bundled runtime's hidden workspace uses its sponsor's templates.
    """
    if suffix not in {".docx", ".pptx"}:
        return None
    own = OfficeTemplate.objects.filter(Q(workspace=workspace_id) | Q(workspace__sponsored=workspace_id))
    if not (template := own.filter(kind=_KINDS[suffix]).first()):
        return None
    with open_blob(template.sha256) as file:
        return bytes(file.read())


def save(actor: Actor, file: File) -> OfficeTemplate:
    """Saves a template in place of any other of its kind, after a trial document has been written with it."""
    _expect_owner(actor)
    name = paths.normalise(file.name or "")
    if not (kind := _KINDS.get(suffix_of(name))):
        raise Invalid(_("A template is a .docx, .dotx, .pptx or .potx file."))
    blob = store(ContentFile(_checked(name, kind, file)))
    with transaction.atomic():
        lock(actor)
        own = {"workspace_id": actor.workspace_id, "kind": kind}
        OfficeTemplate.objects.filter(**own).delete()
        template = OfficeTemplate.objects.create(**own, name=name, sha256=blob.sha256)
        log.record(actor, "template.saved", represent(OfficeTemplateSerializer, template))
    return template


@transaction.atomic
def remove(actor: Actor, template_id: UUID) -> None:
    lock(actor)
    _expect_owner(actor)
    template = find(OfficeTemplate.objects.visible_to(actor), template_id)
    log.record(actor, "template.removed", {"id": template.id, "name": template.name})
    template.delete()


def _expect_owner(actor: Actor) -> None:
    expect_owner(actor, _("Only the owner of this workspace can change its templates."))


def _checked(name: str, kind: str, file: File) -> bytes:
    from artifacts.formats.packages import Package  # It loads lxml, which an idle server can do without.

    with opening(name, _("a template")):
        archive, packed = Package(name, file).archive, BytesIO()
        with ZipFile(packed, "w", ZIP_DEFLATED) as copy:
            for entry in archive.infolist():
                content = archive.read(entry)
                for old, new in _AS_A_DOCUMENT.items() if entry.filename == "[Content_Types].xml" else ():
                    content = content.replace(old, new)
                copy.writestr(entry, content)
    try:
        conversions.from_text(f"trial.{kind}", _TRIAL, lambda _path: b"", packed.getvalue())
    except Crashed:
        raise Damaged(path=name, kind=_("a template")) from None
    return packed.getvalue()
