from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from artifacts.checks import Check, schemas
from artifacts.checks.feasibility import why_impossible
from teams import hooks
from teams.knowledge.actions.audiences import team_for
from teams.knowledge.models import Standard
from teams.knowledge.serializers import StandardSerializer
from teams.reviews.drawing import banned_words
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import fold
from yaoyao.events import log


@transaction.atomic
def add_standard(actor: Actor, *, text: str = "", team: UUID | None = None, **given: Any) -> Standard:
    """Without a `check`, the words that the text bans become one. Adding the same standard again changes nothing."""
    lock(actor)
    standard = Standard(workspace_id=actor.workspace_id, team=team_for(actor, team), author_name=actor.name)
    standard.check_is_from_text = "check" not in given
    _fill(standard, text, given.get("check"))
    for other in _peers_of(standard):
        if (fold(other.text), other.stored_check) == (fold(standard.text), standard.stored_check):
            return other
    return _save(actor, standard, None)


@transaction.atomic
def edit_standard(actor: Actor, standard_id: UUID, **changes: Any) -> Standard:
    """`changes` may have `text`, `check` and `team`. Open goals that have the standard follow the change."""
    lock(actor)
    standard = find(Standard.objects.visible_to(actor), standard_id)
    before, audience = represent(StandardSerializer, standard), standard.audience
    if "team" in changes:
        standard.team = team_for(actor, changes["team"], standard)
    if "check" in changes:
        standard.check_is_from_text = changes.get("check_is_from_text", False)
    _fill(standard, changes.get("text", standard.text), changes.get("check", standard.rule))
    # Its earlier, private wording must not reach the new audience.
    _save(actor, standard, before if audience == standard.audience else None)
    _follow_change(actor, standard_id)
    return standard


@transaction.atomic
def remove_standard(actor: Actor, standard_id: UUID) -> None:
    lock(actor)
    standard = find(Standard.objects.visible_to(actor), standard_id)
    log.record(actor, "standard.removed", {"id": standard.id, "text": standard.sentence}, standard.audience)
    standard.delete()
    _follow_change(actor, standard_id)


def _fill(standard: Standard, text: str, check: Check | None) -> None:
    text = text.replace("\r\n", "\n").strip()
    limits.enforce("max_standard_chars", len(text), _("Too many characters in the standard"))
    check = banned_words.check_for(text) if standard.check_is_from_text else check
    if not (text or check):
        raise Invalid(_("Write a sentence, or give a check."), field="text")
    if check and (why := why_impossible(check)):
        raise Invalid(_("This check could never pass: {why}.").format(why=why), field="check")
    if check and check.json_schema:
        schemas.expect_usable(check.json_schema)
    standard.text, standard.stored_check, standard.rule = text, check and check.as_json(), check


def _save(actor: Actor, standard: Standard, before: dict[str, Any] | None) -> Standard:
    limits.enforce("max_standards", len(_peers_of(standard)) + 1, _("Too many standards"))
    standard.save()
    data = log.with_changes(before, represent(StandardSerializer, standard))
    log.record(actor, "standard.saved", data, standard.audience)
    return standard


def _peers_of(standard: Standard) -> list[Standard]:
    return list(Standard.objects.filter(workspace=standard.workspace_id, team=standard.team).exclude(id=standard.id))


def _follow_change(actor: Actor, standard_id: UUID) -> None:
    Workspace.objects.note_changed_knowledge(actor.workspace_id)
    hooks.standard_changed(actor, standard_id)
