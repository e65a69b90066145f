"""What needs a person: approvals, questions, mentions, proposed memories, alerts, waiting goals and new results."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from teams.goals.models import Goal
from teams.knowledge.models import Memory
from teams.models import Approval, Message, ReadMark, Topic
from teams.overview.notices import unseen
from yaoyao.core.actors import Actor
from yaoyao.notifications.models import Notification

KINDS = ("approval", "question", "mention", "memory", "budget", "routine", "waiting", "finished")
MAX_OF_A_KIND = 100
RESULTS_FOR = timedelta(days=30)


@dataclass(frozen=True)
class Item:
    kind: str
    topic: Topic
    text: str
    since: datetime
    approval: Approval | None = None
    goal: Goal | None = None
    message: Message | None = None
    memory: Memory | None = None

    @property
    def id(self) -> str:
        """The item's id, which changes whenever there is something new to tell."""
        subject: UUID = (self.approval or self.memory or self.message or self.topic).id
        return f"{self.kind}-{subject}-{self.since.timestamp():.0f}"


def inbox(actor: Actor, *, everywhere: bool = False) -> list[Item]:
    """The person's inbox. Items that block work come first, and within each group the newest come first.

    With `everywhere`, it also has the mentions and alerts from the person's other workspaces.
    """
    asked = Approval.objects.visible_to(actor).filter(status=Approval.Status.OPEN)
    goals = Goal.objects.visible_to(actor).filter(
        workspace=actor.workspace_id, topic__archived=False, topic__team__archived=False
    )
    waiting = goals.filter(~Exists(asked.filter(turn__goal=OuterRef("pk"))), status=Goal.Status.WAITING)
    holding_up = [
        *map(_request, asked.select_related("message__topic__team").order_by("-created_at")[:MAX_OF_A_KIND]),
        *_proposed_memories(actor),
        *_notifications(actor, everywhere=everywhere),
        *_about(waiting, "waiting"),
    ]
    return [*sorted(holding_up, key=lambda item: item.since, reverse=True), *_about(_unseen(goals, actor), "finished")]


def _unseen(goals: QuerySet[Goal], actor: Actor) -> QuerySet[Goal]:
    """The goals with a result that the person has not seen. Cancelled goals are left out: whoever stopped one knows."""
    ended = goals.filter(execution_ended_at__gt=timezone.now() - RESULTS_FOR)
    mark = ReadMark.objects.filter(topic=OuterRef("topic"), user=actor.user_id).values("number")
    results = Message.objects.filter(topic=OuterRef("topic"), kind=Message.Kind.RESULT, number__gt=OuterRef("seen"))
    ended = ended.exclude(status__in=[*Goal.OPEN, Goal.Status.CANCELLED]).alias(seen=Coalesce(Subquery(mark), 0))
    return ended.filter(Exists(results))


def _proposed_memories(actor: Actor) -> list[Item]:
    proposed = Memory.objects.visible_to(actor).filter(status=Memory.Status.PROPOSED, card__topic__archived=False)
    newest = proposed.select_related("card__topic__team", "replaces").order_by("-created_at")[:MAX_OF_A_KIND]
    return [Item("memory", one.card.topic, one.text, one.created_at, memory=one) for one in newest if one.card]


def _notifications(actor: Actor, *, everywhere: bool) -> list[Item]:
    """The notifications that no open question or goal stands for."""
    kinds = [Notification.Kind.MENTION, Notification.Kind.BUDGET, Notification.Kind.ROUTINE]
    found = unseen(int(actor.id)).filter(kind__in=kinds, message__topic__team__archived=False)
    found = found if everywhere else found.filter(message__topic__team__workspace=actor.workspace_id)
    return [
        Item(one.kind, one.message.topic, one.message.text, one.created_at, message=one.message)
        for one in found.order_by("-created_at")[:MAX_OF_A_KIND]
    ]


def _request(approval: Approval) -> Item:
    kind, card = "question" if approval.kind == Approval.Kind.QUESTION else "approval", approval.message
    return Item(kind, card.topic, card.text, approval.created_at, approval=approval)


def _about(goals: QuerySet[Goal], kind: str) -> list[Item]:
    newest = goals.select_related("topic__team").order_by("-execution_ended_at")[:MAX_OF_A_KIND]
    return [
        Item(kind, one.topic, one.reason, one.execution_ended_at or one.generation_began_at, goal=one) for one in newest
    ]
