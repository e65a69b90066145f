"""Noting what a topic's agents were shown from outside it. Traces lead there, and a deletion follows it."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import QuerySet

from artifacts.models import Artifact
from teams.knowledge.models import Reading
from teams.models import Topic, Turn
from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.jobs import jobs

ERASE_JOB = "erase_readings"


def note_read(topic: Topic, turn: Turn | None, shown: Mapping[str, Artifact | Topic]) -> None:
    """`shown` has each thing by its address. One that was deleted meanwhile is noted as deleted."""
    if not shown:
        return
    with transaction.atomic():
        lock(Actor.server(topic.team.workspace_id))
        for name, subject in shown.items():
            if not type(subject)._base_manager.filter(id=subject.id).exists():
                topic.readings.create(turn=turn, name=name)
                jobs.mark_due(ERASE_JOB)
            elif isinstance(subject, Artifact):
                topic.readings.get_or_create(turn=turn, name=name, file=subject)
            else:
                topic.readings.get_or_create(turn=turn, name=name, other_topic=subject)


def of_what_was_deleted() -> QuerySet[Reading]:
    return Reading.objects.filter(file=None, other_topic=None)
