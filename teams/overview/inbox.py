"""What needs a person: approvals, questions, mentions, proposed memories, alerts, waiting goals and new results."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet, Subquery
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
        subject: UUID = (self.approval or self.memory or self.topic).id
        return f"{self.kind}-{subject}-{self.since.timestamp():.0f}"


def inbox(actor: Actor) -> list[Item]:
    """The person's inbox. Items that block work come first, and within each group the newest come first."""
    asked = Approval.objects.visible_to(actor).filter(status=Approval.Status.OPEN)
    goals = Goal.objects.visible_to(actor).filter(
        workspace=actor.workspace_id, topic__archived=False, topic__team__archived=False
    )
    waiting = goals.filter(~Exists(asked.filter(turn__goal=OuterRef("pk"))), status=Goal.Status.WAITING)
    holding_up = [
        *map(_request, asked.select_related("message__topic__team").order_by("-created_at")[:MAX_OF_A_KIND]),
        *_mentions(actor),
        *_proposed_memories(actor),
        *_alerts(actor),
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


def _mentions(actor: Actor) -> list[Item]:
    """The latest unread mention in each topic."""
    topics = Topic.objects.visible_to(actor).filter(archived=False, team__archived=False)
    marks = ReadMark.objects.filter(user=actor.user_id, last_mention__gt=F("number"), topic__in=topics)
    latest = Message.objects.filter(topic=OuterRef("topic"), number=OuterRef("last_mention")).values("id")
    found = Message.objects.filter(id__in=marks.values(message=Subquery(latest))).select_related("topic__team")
    newest = found.order_by("-created_at")[:MAX_OF_A_KIND]
    return [Item("mention", one.topic, one.text, one.created_at, message=one) for one in newest]


def _proposed_memories(actor: Actor) -> list[Item]:
    proposed = Memory.objects.visible_to(actor).filter(status=Memory.Status.PROPOSED, card__topic__archived=False)
    newest = proposed.select_related("card__topic__team", "replaces").order_by("-created_at")[:MAX_OF_A_KIND]
    return [Item("memory", one.card.topic, one.text, one.created_at, memory=one) for one in newest if one.card]


def _alerts(actor: Actor) -> list[Item]:
    """The notifications that no open question or goal stands for."""
    kinds = [Notification.Kind.BUDGET, Notification.Kind.ROUTINE]
    here = unseen(int(actor.id)).filter(kind__in=kinds, message__topic__team__workspace=actor.workspace_id)
    return [
        Item(one.kind, one.message.topic, one.message.text, one.created_at, message=one.message)
        for one in here.order_by("-created_at")[:MAX_OF_A_KIND]
    ]


def _request(approval: Approval) -> Item:
    kind, card = "question" if approval.kind == Approval.Kind.QUESTION else "approval", approval.message
    return Item(kind, card.topic, card.text, approval.created_at, approval=approval)


def _about(goals: QuerySet[Goal], kind: str) -> list[Item]:
    newest = goals.select_related("topic__team").order_by("-execution_ended_at")[:MAX_OF_A_KIND]
    return [
        Item(kind, one.topic, one.reason, one.execution_ended_at or one.generation_began_at, goal=one) for one in newest
    ]
