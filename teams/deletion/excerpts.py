"""Erasing the parts of a deleted file that other rows hold, and that their events and receipts repeat."""

from collections.abc import Callable, Collection, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from artifacts.search.indexing import COMPACT_JOB
from teams.chat.actions import blobs
from teams.goals.actions.state import goal_of
from teams.goals.models import Goal
from teams.knowledge.actions import readings
from teams.models import Approval, Derivation, Topic, Turn
from teams.reviews.models import ClaimRuling
from yaoyao.accounts.models import Workspace
from yaoyao.events.models import Event, Receipt
from yaoyao.jobs import jobs

Json = dict[str, Any]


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
        blank = {"text": "", "before": "", "after": "", "method": "", "cells": [], "inputs": [], "is_deleted": True}
        blank["file"] = ""
        return {**blank, "source": ", ".join(part["origins"])}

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
