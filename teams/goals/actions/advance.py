"""Advancing a goal after any change: start ready work, else wake the lead, else ask, else judge."""

import logging
from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from artifacts.models import Artifact
from teams import hooks
from teams.chat import notifying
from teams.chat.actions import messages
from teams.goals import facts
from teams.goals.actions import reviews, state, tracing
from teams.goals.judge import INSPECT_FIRST, RETURN_FIRST, REVIEW_FIRST, Delivery, Facts, Halt, Ruling, judge
from teams.goals.models import Assignment, Goal, VerdictCount
from teams.goals.models.goals import LiveTurn
from teams.goals.serializers import VerdictSerializer
from teams.models import Approval, Message, Turn
from teams.reviews.inspections import digest_of
from teams.reviews.serializers import FindingSerializer
from teams.turns.actions import turns
from yaoyao.agents.models import Agent
from yaoyao.core import logs
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.limits import limits
from yaoyao.core.prepared import first, prepared
from yaoyao.core.text import one_line
from yaoyao.events import log
from yaoyao.jobs import jobs
from yaoyao.notifications.models import Notification

logger = logging.getLogger(__name__)

_REVIEWING = {Turn.Kind.WAKE, Turn.Kind.REVIEW}


def advance(goal: Goal) -> None:
    """The caller holds the workspace's lock."""
    with translation.override(goal.topic.language):
        _advance(goal)


def _advance(goal: Goal) -> None:
    may_start_work = goal.is_executing and goal.halt in {"", Halt.WAKES} and not goal.is_only_judged
    live = goal.strategy.steer(goal) if may_start_work else None
    if goal.is_open or goal.execution_ended_at is None:
        _rule(goal, live or goal.under_way())
    goal.strategy.notice(goal)


def start_ready_work(goal: Goal, claimant: Callable[[Assignment], Agent | None] = attrgetter("agent")) -> None:
    """Start the ready assignments. `claimant` picks each one's agent; if it returns None, the assignment waits."""
    server = Actor.server(goal.workspace_id)
    dependencies: defaultdict[UUID, dict[UUID, str]] = defaultdict(dict)
    for pending, dependency, status in _pending(goal.id):
        dependencies[pending] |= {dependency: status} if dependency else {}
    for pending, status_of in dependencies.items():
        statuses = set(status_of.values()) - {Assignment.Status.ACCEPTED}
        if Assignment.Status.CANCELLED in statuses:
            why = _("It depends on an assignment that was cancelled.")
            state.move(server, goal.assignments.get(id=pending), Assignment.Status.BLOCKED, why, is_news=True)
        elif statuses:
            continue
        elif not (assignment := first(_if_owned(pending, goal.topic.team_id))):
            state.hand_back(server, goal.assignments.get(id=pending))
        elif agent := claimant(assignment):
            assignment.goal, assignment.dependency_ids = goal, list(status_of)
            state.move(server, assignment, Assignment.Status.RUNNING, attempts=assignment.attempts + 1, agent=agent)
            turns.queue(goal.topic, agent, Turn.Kind.ASSIGNMENT, goal=goal, assignment=assignment)


@prepared
def _pending(goal_id: UUID) -> QuerySet[Assignment, Any]:
    pending = Assignment.objects.filter(goal=goal_id, status=Assignment.Status.PENDING)
    in_order = pending.order_by("created_at", "depends_on__created_at")
    return in_order.values_list("id", "depends_on", "depends_on__status")


@prepared
def _statuses_of_news(goal_id: UUID) -> QuerySet[Assignment, str]:
    return Assignment.objects.filter(goal=goal_id, is_news=True).order_by().values_list("status", flat=True).distinct()


@prepared
def _if_owned(assignment_id: UUID, team_id: UUID) -> QuerySet[Assignment]:
    return Assignment.objects.select_related("agent").filter(
        id=assignment_id, agent__teams=team_id, agent__archived=False
    )


def wake_lead_if_due(goal: Goal) -> list[LiveTurn]:
    """Wake the lead if it has news to act on. Returns the goal's live turns, as they are afterwards."""
    live = goal.under_way()
    if any(turn.assignment_id is None for turn in live):
        return live
    news = set(_statuses_of_news(goal.id))
    # Work that its checks accepted needs no decision, so it waits until there is nothing else to do.
    if not (goal.has_news or (news - {Assignment.Status.ACCEPTED} if live else news)):
        return live
    if goal.idle_wakes < limits.max_idle_wakes:
        turns.queue(goal.topic, goal.topic.team.lead, Turn.Kind.WAKE, goal=goal)
        return goal.under_way()
    if not goal.halt:
        spent = limits.exceeded("max_idle_wakes", _("The lead was woken too often without accepting any work"))
        goal.change(halt=Halt.WAKES, halt_reason=spent.message)
    return live


def _rule(goal: Goal, live: list[LiveTurn]) -> None:
    active = {turn.kind for turn in live if turn.state != Turn.State.PARKED}
    if goal.strategy.is_paused_by_a_question(goal):
        active = set()
    inspection, delivery = goal.inspection, None
    if inspection and not live and facts.is_current(inspection, goal):
        delivery = facts.delivery(goal, inspection)
    ruling = judge(
        Facts(
            halt=Halt(goal.halt) if goal.halt else None,
            halt_reason=goal.halt_reason,
            working=bool(active - _REVIEWING),
            reviewing=bool(active & _REVIEWING),
            approval=_request(goal, Approval.Kind.TOOL) if live and not active else "",
            question=_request(goal, Approval.Kind.QUESTION) if live and not active else "",
            delivery=delivery,
        )
    )

    if delivery and ruling == RETURN_FIRST:
        tracing.send_back(goal, delivery.open_claims)
        state.announce(Actor.server(goal.workspace_id), goal)
        _advance(goal)
        return
    if delivery and ruling == REVIEW_FIRST:
        reviews.queue(goal, delivery.files)
        _rule(goal, goal.under_way())
        return
    if ruling == INSPECT_FIRST:
        goal.change(inspection_due=True)
        jobs.mark_due("inspect", goal.id)
        if not goal.is_executing:
            return
    ends_now = not live and ruling != INSPECT_FIRST and goal.execution_ended_at is None
    is_new = (goal.status, goal.reason) != (ruling.status, ruling.reason)
    if not (is_new or ends_now or delivery):
        return

    changed_status = goal.status != ruling.status
    goal.status, goal.reason, goal.reason_code = ruling.status, ruling.reason, ruling.code
    if ends_now:
        goal.execution_ended_at = timezone.now()
    if changed_status:
        _count(goal)
    files = _pass_verdict(goal, ruling, delivery) if delivery else []
    goal.save()
    state.announce(Actor.server(goal.workspace_id), goal)
    if ends_now or (changed_status and delivery):
        _post_result(goal, files)
    if changed_status or ends_now:
        _report_to_origin(goal)


def _count(goal: Goal) -> None:
    with logs.about(workspace=goal.workspace_id, goal=goal.id):
        logger.info("The goal is %s", goal.status)
    if goal.strategy.gives_the_verdict and not goal.is_open:
        tally, _is_new = VerdictCount.objects.get_or_create(workspace_id=goal.workspace_id, status=goal.status)
        tally.change(count=tally.count + 1)


def _request(goal: Goal, kind: Approval.Kind) -> str:
    still_open = Message.objects.filter(approval__status=Approval.Status.OPEN, approval__kind=kind, turn__goal=goal)
    asked = still_open.order_by("number").first()
    if asked is None:
        return ""
    return _("{name} asks: {question}").format(name=asked.author_name, question=one_line(asked.text, 300))


def _pass_verdict(goal: Goal, ruling: Ruling, delivery: Delivery) -> list[Artifact]:
    files = list(Artifact.objects.filter(id__in=[file.id for file in delivery.files]))
    may_yet_be_approved = goal.status == Goal.Status.WAITING or (goal.verdict and goal.status != Goal.Status.COMPLETED)
    if may_yet_be_approved and _differ_from_what_was_shown(goal, files):
        # An approval names a revision, so one that was meant for other versions of the files is now refused.
        goal.turns.filter(seen_revision=goal.revision).update(seen_revision=goal.revision + 1)
        goal.revision += 1
    verdict = goal.verdicts.create(
        generation=goal.generation,
        revision=goal.revision,
        status=ruling.status,
        reason=ruling.reason,
        result=goal.result,
        notes=goal.notes,
        tracing_id=(goal.stored_inspection or {}).get("tracing"),
        criteria=[represent(FindingSerializer, finding) for finding in delivery.findings],
    )
    verdict.artifacts.add(*files)
    if files:
        goal.verdict = verdict
    server = Actor.server(goal.workspace_id)
    log.record(server, "verdict.created", represent(VerdictSerializer, verdict), goal.topic.audience)
    return files


def _differ_from_what_was_shown(goal: Goal, files: list[Artifact]) -> bool:
    if goal.verdict:
        return bool(files) and digest_of(files) != digest_of(goal.deliverables)
    drafts = Artifact.objects.filter(turn__goal=goal, path__in=[file.path for file in files])
    return drafts.exclude(sha256__in=[file.sha256 for file in files]).exists()


def _post_result(goal: Goal, files: list[Artifact]) -> None:
    card: dict[str, Any] = {"detail": goal.result, "attachments": files, "outcome": goal.status}
    notes = goal.notes if files else []
    _tell(goal, messages.notify(goal.topic, _headline(goal), kind=Message.Kind.RESULT, notes=notes, **card))
    if goal.strategy.gives_the_verdict:
        hooks.result_posted(goal)


def _tell(goal: Goal, card: Message) -> None:
    """Notify those who wrote in the card's topic. Whoever stopped a goal knows its result."""
    if goal.strategy.gives_the_verdict and goal.execution_ended_at and goal.status != Goal.Status.CANCELLED:
        people = notifying.writers_in(card.topic)
        if goal.origin and card.topic == goal.topic:
            people -= notifying.writers_in(goal.origin)  # They are told by the card in the chat where they asked.
        notifying.tell(card, Notification.Kind.RESULT, people, or_the_owner=goal.origin is None)


def _report_to_origin(goal: Goal) -> None:
    """Report to the topic that the goal came from. The card starts no turn, so a result never starts another goal."""
    if goal.origin is None:
        return
    text = f"“{goal.topic.title}”. {_headline(goal)}"
    if goal.status in {Goal.Status.WAITING, Goal.Status.WAITING_APPROVAL}:
        _tell(goal, messages.notify(goal.origin, text, task=goal.topic, outcome=goal.status))
    elif not goal.is_open and goal.execution_ended_at and goal.returned_generation < goal.generation:
        goal.change(returned_generation=goal.generation)
        is_fresh = goal.verdict and goal.verdict.generation == goal.generation
        card: dict[str, Any] = {
            "detail": goal.result,
            "attachments": goal.deliverables if is_fresh else [],
            "notes": goal.notes if is_fresh else [],
            "outcome": goal.status,
        }
        _tell(goal, messages.notify(goal.origin, text, kind=Message.Kind.RESULT, task=goal.topic, **card))


def _headline(goal: Goal) -> str:
    return _("{status}. {reason}").format(status=goal.get_status_display(), reason=goal.reason)
