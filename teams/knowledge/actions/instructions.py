from django.db import transaction
from django.utils.translation import gettext as _

from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import reread
from yaoyao.core.limits import limits
from yaoyao.events import log


@transaction.atomic
def save_instructions(actor: Actor, text: str) -> Workspace:
    lock(actor)
    text = text.replace("\r\n", "\n").strip()
    limits.enforce("max_instructions_chars", len(text), _("Too many characters in the instructions"))
    workspace = reread(Workspace, actor.workspace_id)
    if text != workspace.instructions:
        data = {"id": workspace.id, "name": workspace.name, "text": text, "was": {"text": workspace.instructions}}
        workspace.change(instructions=text)
        Workspace.objects.note_changed_knowledge(workspace.id)
        log.record(actor, "instructions.saved", data)
    return workspace
