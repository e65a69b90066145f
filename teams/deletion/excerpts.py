"""Erasing the parts of a deleted file or message that other rows hold, and that their events and receipts repeat."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from artifacts.search.indexing import COMPACT_JOB
from artifacts.tracing.sources import as_in_an_excerpt
from teams.chat.actions import blobs
from teams.goals.actions.state import goal_of
from teams.goals.models import Goal
from teams.knowledge.actions import readings
from teams.knowledge.models import Memory
from teams.models import Approval, Derivation, Message, Topic, Turn
from teams.reviews.models import ClaimRuling, Tracing
from yaoyao.accounts.models import Workspace
from yaoyao.events.models import Event, Receipt
from yaoyao.jobs import jobs

Json = dict[str, Any]
NO_PASSAGE = {
    "text": "",
    "before": "",
    "after": "",
    "method": "",
    "cells": [],
    "inputs": [],
    "file": "",
    "is_deleted": True,
}


def erase(topic: Topic, paths: Collection[str], readers: Sequence[Turn]) -> None:
    """Erase the reviewer's quotations of these paths, and the reasoning and approvals of the turns that read them."""
    thoughts = topic.messages.filter(turn__in=readers).exclude(reasoning="")
    approvals = Approval.objects.filter(turn__in=readers, kind=Approval.Kind.TOOL)
    thought_ids, approval_ids = (
        {str(pk) for pk in rows.values_list("id", flat=True)} for rows in (thoughts, approvals)
    )

    def blanks(part: Json) -> Json:
        if "quote" in part and part.get("path") in paths:
            return {"quote": ""}
        if "reasoning" in part and part.get("id") in thought_ids:
            return {"reasoning": ""}
        return {"arguments": {}} if "arguments" in part and part.get("id") in approval_ids else {}

    goal = goal_of(topic)
    _erase_derivations(topic, readers)
    ids, workspace = [*thought_ids, *approval_ids, *([str(goal.id)] if goal else [])], topic.team.workspace_id
    if not ids:
        return
    events = Event.objects.filter(
        Q(data__id__in=ids) | Q(type__startswith="verdict.", data__goal=ids[-1]), workspace=workspace
    )
    _rewrite(events, "data", blanks)
    _rewrite(Receipt.objects.filter(result__id__in=ids, workspace=workspace), "result", blanks)
    thoughts.update(reasoning="")
    approvals.update(arguments={})
    if goal:
        _rewrite(goal.verdicts.all(), "criteria", blanks)
        goal.evidence_set.filter(path__in=paths).update(quote="")
        goal.command_results.all().delete()
        _erase_passages(goal, paths)


def forget_deleted(workspace_id: UUID) -> None:
    """Call this in the transaction that deletes a file or a topic, since other topics' agents may have read it."""
    Workspace.objects.note_changed_knowledge(workspace_id)
    # The job waits until a topic is idle, but an open goal's reviewer may be shown the passages before then.
    lost = readings.of_what_was_deleted()
    for goal in Goal.objects.filter(workspace=workspace_id, status__in=Goal.OPEN, topic__in=lost.values("topic")):
        _erase_passages(goal, set(lost.filter(topic=goal.topic_id).values_list("name", flat=True)))
    jobs.mark_due(readings.ERASE_JOB)
    jobs.mark_due(COMPACT_JOB)


def erase_passages_of(message: Message, new_text: str) -> None:
    """Erase the passages of a message that claims were traced to, unless its new text still has them."""
    old, new = (_letters(as_in_an_excerpt(text)) for text in (message.text, new_text))

    def blanks(part: Json) -> Json:
        if (part.get("kind"), part.get("source")) != ("message", message.author_name):
            return {}
        passage = "".join(part.get(name, "") for name in ("before", "text", "after"))
        pieces = [_letters(one) for one in [passage, *(cell for _heading, cell in part.get("cells", []))]]
        is_gone = all(one in old for one in pieces) and not all(one in new for one in pieces)
        return NO_PASSAGE if is_gone else {}

    goals, topic = Goal.objects.filter(workspace=message.topic.team.workspace_id), message.topic
    # A message is a source in its own topic and in the tasks started there. Through a memory, it is one everywhere.
    if not Memory.objects.filter(origin=message).exists():
        goals = goals.filter(Q(topic=topic) | Q(origin=topic) | Q(topic__in=topic.messages.values("task")))
    since = {"created_at__gte": message.created_at}
    _rewrite(Tracing.objects.filter(goal__in=goals, **since), "documents", blanks)
    _rewrite(ClaimRuling.objects.filter(review__goal__in=goals, **since), "excerpt", blanks)


def _letters(text: str) -> str:
    """The text without spaces and punctuation, apart from the marks inside numbers."""
    return "".join(re.findall(r"[^\W_]|(?<=\d)[.,](?=\d)", text))


def _erase_derivations(topic: Topic, readers: Sequence[Turn]) -> None:
    """Erase the derivations of the readers, and of every runtime, which has no steps to show what it read."""
    doomed = Derivation.objects.filter(Q(turn__in=readers) | Q(turn__kind=Turn.Kind.DEPLOYMENT), turn__topic=topic)
    results = blobs.last_named(doomed)
    doomed.delete()
    blobs.release(results)


def _erase_passages(goal: Goal, paths: Collection[str]) -> None:
    """Erase the source passages from these paths. A claim stays traced, and says that its source was deleted."""

    def blanks(part: Json) -> Json:
        if set(part.get("origins", [])).isdisjoint(paths):
            return {}
        return {**NO_PASSAGE, "source": ", ".join(part["origins"])}

    for tracing in goal.tracings.all():
        tracing.change(documents={path: found for path, found in tracing.documents.items() if path not in paths})
    _rewrite(goal.tracings.all(), "documents", blanks)
    _rewrite(ClaimRuling.objects.filter(review__goal=goal), "excerpt", blanks)


def _rewrite(rows: QuerySet, field: str, blanks: Callable[[Json], Json]) -> None:
    def erased(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: erased(item) for key, item in value.items()} | blanks(value)
        return list(map(erased, value)) if isinstance(value, list) else value

    for key, value in list(rows.values_list("pk", field)):
        if (new := erased(value)) != value:
            rows.model.objects.filter(pk=key).update(**{field: new})
