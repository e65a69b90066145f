"""Deciding on an assignment's work: first the server's checks, then the lead or a person."""

from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.plan import WrongState, expect_attempt_left, goal_id_of, restart
from teams.goals.actions.revise import expect_allowed
from teams.goals.actions.start import resume_goal
from teams.goals.judge import Halt
from teams.goals.models import Assignment, Opinion
from teams.models import Turn
from teams.reviews.inspections import Inspection
from teams.turns.actions import turns
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import clauses

Status = Assignment.Status
Decision = Literal["accept", "retry", "blocked"]


def hand_in(assignment: Assignment, summary: str, inspection: Inspection) -> None:
    """Submit a member's work when its turn ends. The caller holds the lock, and advances the goal."""
    goal, server = assignment.goal, Actor.server(assignment.goal.workspace_id)
    handed_in: dict[str, Any] = {"summary": summary, "stored_inspection": inspection.as_json()}
    may_rest_on_old_files = assignment.restarted_at or goal.generation > 1 or goal.strategy.starts_with_earlier_files
    if assignment.phase and not inspection.obstacle:
        state.move(server, assignment, Status.REVIEW, **handed_in)
    elif inspection.failures:
        assignment.change(**handed_in)
        send_back(assignment, failed_checks(inspection))
    elif inspection.obstacle:
        kept = _("Your files are kept, and the server will check them when you end your turn.")
        attempts = max(0, assignment.attempts - 1)
        state.move(server, assignment, Status.PENDING, inspection.obstacle, attempts=attempts, notes=kept, **handed_in)
        assignment.goal.change(halt=Halt.NO_CHECK, halt_reason=inspection.obstacle)
    elif inspection.valid_files and may_rest_on_old_files and not assignment.has_new_work():
        unchanged = _("Its checks pass on the files that were there before, but it has changed none.")
        state.move(server, assignment, Status.REVIEW, unchanged, is_news=True, **handed_in)
    elif inspection.valid_files and inspection.checks and all(inspection.checks):
        _accept(server, assignment, "check", _("Its checks passed."), is_news=True, **handed_in)
    else:
        state.move(server, assignment, Status.REVIEW, is_news=True, **handed_in)


def failed_checks(inspection: Inspection) -> str:
    return _("The server's checks failed: {failures}.").format(failures=clauses(inspection.failures))


def send_back(assignment: Assignment, why: str, *, may_retry: bool = True) -> None:
    """Handle a failed attempt. The member tries again if it may; the lead is told only if it may not."""
    server, topic = Actor.server(assignment.goal.workspace_id), assignment.goal.topic
    names = {"title": assignment.title, "member": assignment.agent.name, "why": why}
    if may_retry and assignment.attempts < limits.max_attempts:
        state.move(server, assignment, Status.PENDING, why, notes=why)
        messages.notify(topic, _("“{title}” goes back to {member}. {why}").format(**names), outcome="sent_back")
    else:
        state.move(server, assignment, Status.FAILED, why, notes=why, is_news=True)
        messages.notify(topic, _("“{title}” has failed. {why}").format(**names), outcome=Status.FAILED)


@transaction.atomic
def review(actor: Actor, assignment_id: UUID, decision: Decision, note: str) -> Assignment:
    goal, turn = state.lock_as_lead(actor, goal_id_of(actor, assignment_id))
    assignment = goal.assignments.get(id=assignment_id)
    if assignment.status not in ([Status.REVIEW] if decision == "accept" else Assignment.FOR_THE_LEAD):
        raise WrongState(**assignment.brief_facts())
    names = {"lead": actor.name, "title": assignment.title, "note": note}
    if decision == "accept":
        _accept(actor, assignment, "lead", note)
        turn.change(accepted_work=True)
    elif decision == "retry":
        expect_attempt_left(assignment)
        _expect_dependencies_alive(assignment)
        state.move(actor, assignment, Status.PENDING, note, notes=note)
        messages.notify(goal.topic, _("{lead} sent “{title}” back. {note}").format(**names), outcome="sent_back")
    else:
        state.move(actor, assignment, Status.BLOCKED, note)
        messages.notify(goal.topic, _("{lead} marked “{title}” as blocked. {note}").format(**names))
    advance(goal)
    assignment.refresh_from_db(fields=["status", "attempts"])
    return assignment


@transaction.atomic
def cancel_assignment(actor: Actor, assignment_id: UUID, *, reason: str = "") -> Assignment:
    goal_id = goal_id_of(actor, assignment_id)
    goal, turn = (state.lock_goal(actor, goal_id), None) if actor.is_human else state.lock_as_lead(actor, goal_id)
    state.expect_open(goal)
    assignment = goal.assignments.get(id=assignment_id)
    if assignment.status in {Status.CANCELLING, Status.CANCELLED}:
        return assignment
    if turn and any(entry["status"] == Status.ACCEPTED for entry in assignment.history):
        # The assignment's checks also apply to the final files, so cancelling the assignment would remove those checks.
        binding = [one for one in assignment.criteria if one.rule and one.rule.as_json().keys() != {"path"}]
        expect_allowed(goal, turn, binding, [])
    notice = _("{name} cancelled “{title}”.").format(name=actor.name, title=assignment.title)
    state.cancel_work(actor, assignment, reason or notice, is_news=actor.is_human)
    messages.notify(goal.topic, f"{notice} {reason}".strip())
    advance(goal)
    return assignment


@transaction.atomic
def accept_assignment(actor: Actor, assignment_id: UUID, *, reason: str = "") -> Assignment:
    """A person accepts the work as it stands. The goal's own checks still apply to its files."""
    goal = state.lock_goal(actor, goal_id_of(actor, assignment_id))
    state.expect_open(goal)
    assignment = goal.assignments.get(id=assignment_id)
    if assignment.status != Status.ACCEPTED:
        turns.cancel(actor, assignment.turns.live())
        _accept(actor, assignment, "person", reason, is_news=True)
        _unblock_dependants(actor, assignment)
        advance(goal)
    return assignment


@transaction.atomic
def retry_assignment(actor: Actor, assignment_id: UUID, *, reason: str = "") -> Assignment:
    """Redo an assignment at a person's request. If the goal is not executing, this also resumes it."""
    goal = state.lock_goal(actor, goal_id_of(actor, assignment_id))
    assignment = goal.assignments.get(id=assignment_id)
    _expect_dependencies_alive(assignment)
    why = reason or _("{name} asked for another try. {notes}").format(name=actor.name, notes=assignment.notes).strip()
    restart(actor, assignment, why)
    _unblock_dependants(actor, assignment)
    if goal.is_executing:
        advance(goal)
    else:
        resume_goal(actor, goal.id)
    assignment.refresh_from_db()
    return assignment


def _accept(actor: Actor, assignment: Assignment, by: str, reason: str, **fields: Any) -> None:
    state.move(actor, assignment, Status.ACCEPTED, reason, accepted_by=by, notes="", **fields)
    notice = _("“{title}” passed the server's checks.") if by == "check" else _("{name} accepted “{title}”.")
    topic = assignment.goal.topic
    messages.notify(topic, notice.format(name=actor.name, title=assignment.title), outcome=Status.ACCEPTED)


def _unblock_dependants(actor: Actor, assignment: Assignment) -> None:
    """Unblock the assignments that never started because this assignment was cancelled."""
    held_up = assignment.goal.assignments.filter(depends_on=assignment, status=Status.BLOCKED, attempts=0)
    for dependant in held_up.exclude(depends_on__status=Status.CANCELLED):
        state.move(actor, dependant, Status.PENDING)


def _expect_dependencies_alive(assignment: Assignment) -> None:
    if gone := assignment.depends_on.filter(status=Status.CANCELLED, interrupted=False).first():
        message = _("“{title}” depends on “{gone}”, which was cancelled.")
        raise WrongState(message.format(title=assignment.title, gone=gone.title))


def record_opinion(turn: Turn, opinion: Opinion) -> None:
    """The caller holds the turn."""
    Assignment.objects.filter(pk=str(turn.assignment_id)).update(stored_opinion=opinion.as_json())
