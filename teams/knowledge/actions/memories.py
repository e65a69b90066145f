"""Making, correcting and forgetting memories. One that an agent makes has a card in its chat, which follows it."""

from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import translation
from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.knowledge.actions.audiences import team_for
from teams.knowledge.models import Memory
from teams.knowledge.serializers import MemorySerializer
from teams.models import Message, Turn
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import headed
from yaoyao.core.text import fold
from yaoyao.events import log
from yaoyao.events.models import Event, Receipt

CARD = "memory"
"""The `outcome` of a memory's card."""
MAX_PROPOSALS_IN_A_TOPIC = 10


@transaction.atomic
def add_memory(actor: Actor, *, text: str, team: UUID | None = None) -> Memory:
    lock(actor)
    fields = {"team": team_for(actor, team), "text": _checked(text), "confirmed_by": actor.name}
    return _create(actor, Memory(workspace_id=actor.workspace_id, author_name=actor.name, **fields))


def remember(turn: Turn, text: str, *, replaces: Memory | None, for_all_teams: bool, needs_a_yes: bool) -> Memory:
    """Makes an agent's memory, or proposes it. The caller holds the turn."""
    team, text = turn.topic.team, _checked(text)
    proposed = Memory.objects.filter(status=Memory.Status.PROPOSED, card__topic=turn.topic_id)
    known = Memory.objects.known_in(turn.workspace_id, team) | proposed
    if same := next((one for one in known.only("text", "status") if fold(one.text) == fold(text)), None):
        return same
    if needs_a_yes and proposed.count() >= MAX_PROPOSALS_IN_A_TOPIC:
        raise Invalid(_("Too many memories of this topic wait for a person already."))
    if team.is_direct and replaces and replaces.audience != team.audience:
        raise Invalid(_("That memory is shared, and this chat is private. The person can edit it under Knowledge."))
    said = turn.topic.messages.filter(author_kind="person", number__lte=turn.window_end or 0)
    memory = Memory(
        workspace_id=turn.workspace_id,
        team=replaces.team if replaces else None if for_all_teams and not team.is_direct else team,
        text=text,
        status=Memory.Status.PROPOSED if needs_a_yes else Memory.Status.ACTIVE,
        author_name=turn.name,
        origin=said.order_by("number").last(),
        replaces=replaces if needs_a_yes else None,
    )
    memory.card = messages.notify(turn.topic, _card_text(memory), outcome=CARD)
    if replaces and not needs_a_yes:
        forget(turn.actor, replaces)
    return _create(turn.actor, memory)


@transaction.atomic
def approve_memory(actor: Actor, memory_id: UUID) -> Memory:
    memory = _lock_memory(actor, memory_id)
    if memory.status == Memory.Status.PROPOSED:
        replaced = memory.replaces
        memory.change(status=Memory.Status.ACTIVE, confirmed_by=actor.name, replaces=None)
        if replaced:
            forget(actor, replaced)
        _announce(actor, memory, was={"status": Memory.Status.PROPOSED})
    return memory


@transaction.atomic
def edit_memory(actor: Actor, memory_id: UUID, **changes: Any) -> Memory:
    """`changes` may have `text` and `team`. A proposal stays a proposal."""
    memory = _lock_memory(actor, memory_id)
    before, audience = represent(MemorySerializer, memory), memory.audience
    if "team" in changes:
        memory.team = team_for(actor, changes["team"], memory)
    if (text := _checked(changes.get("text", memory.text))) != memory.text:
        memory.text, memory.confirmed_by = text, actor.name
    if memory.audience != audience:
        # It is shared now, but the direct chat that it came from is not.
        memory.origin = memory.card = memory.replaces = None
    memory.save()
    Workspace.objects.note_changed_knowledge(actor.workspace_id)
    _announce(actor, memory, was={"team": before["team"]} if before["team"] != memory.team_id else {})
    return memory


@transaction.atomic
def remove_memory(actor: Actor, memory_id: UUID) -> None:
    forget(actor, _lock_memory(actor, memory_id))


def forget(actor: Actor, memory: Memory) -> None:
    """Deletes the memory, and takes its words out of its card and the event log. The caller holds the lock."""
    log.record(actor, "memory.removed", {"id": memory.id}, memory.audience)
    erased = {str(memory.id): ""}
    if card := memory.card:
        with translation.override(card.topic.language):
            was_kept = memory.status == Memory.Status.ACTIVE
            notice = _("{name} deleted a memory.") if was_kept else _("{name} declined a memory.")
        erased[str(card.id)] = notice.format(name=actor.name)
        messages.rewrite(Actor.server(actor.workspace_id), card, erased[str(card.id)])
    transaction.on_commit(partial(_erase_events, actor.workspace_id, erased, Q(created_at__gte=memory.created_at)))
    corrections = list(Memory.objects.filter(replaces=memory))
    memory.delete()
    for correction in corrections:
        correction.replaces = None
        _announce(Actor.server(actor.workspace_id), correction)
    Workspace.objects.note_changed_knowledge(actor.workspace_id)


def _erase_events(workspace_id: UUID, texts: dict[str, str], since: Q) -> None:
    for event in Event.objects.filter(since, workspace=workspace_id, data__id__in=list(texts), data__has_key="text"):
        Event.objects.filter(id=event.id).update(data={**event.data, "text": texts[event.data["id"]]})
    Receipt.objects.filter(workspace=workspace_id, result__id__in=list(texts)).delete()


def _lock_memory(actor: Actor, memory_id: UUID) -> Memory:
    lock(actor)
    return find(Memory.objects.visible_to(actor).select_related("team", "card__topic__team"), memory_id)


def _create(actor: Actor, memory: Memory) -> Memory:
    count = Memory.objects.filter(workspace=actor.workspace_id).count()
    limits.enforce("max_memories", count + 1, _("Too many memories"))
    memory.save()
    Workspace.objects.note_new_knowledge(actor.workspace_id)
    log.record(actor, "memory.saved", represent(MemorySerializer, memory), memory.audience)
    return memory


def _announce(actor: Actor, memory: Memory, **more: Any) -> None:
    log.record(actor, "memory.saved", {**represent(MemorySerializer, memory), **more}, memory.audience)
    card: Message | None = memory.card
    if card:
        with translation.override(card.topic.language):
            messages.rewrite(Actor.server(actor.workspace_id), card, _card_text(memory))


def _card_text(memory: Memory) -> str:
    is_kept = memory.status == Memory.Status.ACTIVE
    heading = _("{name} will remember") if is_kept else _("{name} asks to remember")
    return headed(heading.format(name=memory.author_name), memory.text)


def _checked(text: str) -> str:
    # On one line, a memory cannot pass for several in a prompt.
    if not (text := " ".join(text.split())):
        raise Invalid(_("Write what should be remembered."), field="text")
    limits.enforce("max_memory_chars", len(text), _("Too many characters in the memory"))
    return text
