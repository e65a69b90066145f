"""Creating and changing assignments, as the lead."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from teams.chat.actions import messages
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.revise import expect_allowed
from teams.goals.actions.state import PersonMustAsk
from teams.goals.check_context import expect_runnable
from teams.goals.models import Assignment, Goal
from teams.goals.models.assignments import OutlineItem
from teams.models import Turn
from teams.reviews import criteria as rules
from teams.reviews.criteria import Draft
from teams.reviews.models import Criterion
from teams.turns.actions import turns
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, reread
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.limits import limits
from yaoyao.core.prepared import insert
from yaoyao.core.text import same_words

Status = Assignment.Status
_STARTED = (Status.RUNNING, Status.REVIEW, Status.ACCEPTED)


class AlreadyAssigned(Conflict):
    code = "already_exists"
    message = gettext_lazy("“{title}” already exists as assignment {id}, and is {status}. Use that one.")


class WrongState(Conflict):
    code = "wrong_state"
    message = gettext_lazy("“{title}” is {status}, so this cannot be done to it now.")


class DependencyCycle(Invalid):
    code = "dependency_cycle"
    message = gettext_lazy("These assignments would wait for each other: {cycle}.")


def assign(
    turn: Turn,
    goal: Goal,
    *,
    member: Agent,
    title: str,
    brief: str,
    criteria: Sequence[Draft] = (),
    depends_on: Sequence[UUID] = (),
) -> Assignment:
    """The caller holds the turn, and has read the goal and its team's member under that lock."""
    state.expect_lead(turn, goal)
    actor, others = turn.actor, goal.outline()
    _expect_new_title(others, title)
    limits.enforce("max_assignments", len(others) + 1, _("Too many assignments"))
    limits.enforce("max_message_chars", len(brief), _("Too many characters in the brief"))
    assignment = Assignment(goal=goal, agent=member, title=title, brief=brief)
    wanted = rules.within_limits(rules.written(criteria, Criterion.Author.LEAD))
    expect_runnable(goal, wanted)
    insert(assignment)
    assignment.criteria = []
    assignment.save_criteria(wanted)
    assignment.dependency_ids = _dependencies(others, depends_on)
    for other in assignment.dependency_ids:
        insert(Assignment.depends_on.through(from_assignment_id=assignment.id, to_assignment_id=other))
    state.move(actor, assignment, Status.PENDING)
    notice = _("{lead} assigned “{title}” to {member}.")
    messages.notify(goal.topic, notice.format(lead=actor.name, title=title, member=assignment.agent.name))
    advance(goal)
    return reread(Assignment, assignment.id, "agent")


@transaction.atomic
def update_assignment(
    actor: Actor,
    assignment_id: UUID,
    *,
    reason: str,
    agent: UUID | None = None,
    title: str | None = None,
    brief: str | None = None,
    criteria: Sequence[Draft] | None = None,
    depends_on: Sequence[UUID] | None = None,
) -> Assignment:
    goal, turn = state.lock_as_lead(actor, goal_id_of(actor, assignment_id))
    assignment = goal.assignments.get(id=assignment_id)
    if assignment.status in {Status.CANCELLING, Status.CANCELLED}:
        raise WrongState(**assignment.brief_facts())
    person_asked = turn.answers_person_after(assignment.given_at)
    changes_work = any(field is not None for field in (agent, brief, depends_on))
    if assignment.status in {Status.RUNNING, Status.ACCEPTED} and not person_asked:
        # A running assignment can still take a stricter criterion, since its checks run at the end.
        if changes_work or assignment.status == Status.ACCEPTED:
            raise PersonMustAsk(_("Running or accepted work changes only if a person asks. Assign new work instead."))
    elif not person_asked and assignment.status != Status.PENDING:
        expect_attempt_left(assignment)

    if title is not None and not same_words(title, assignment.title):
        _expect_new_title(goal.outline(), title)
    assignment.title = title or assignment.title
    assignment.brief = brief or assignment.brief
    limits.enforce("max_message_chars", len(assignment.brief), _("Too many characters in the brief"))
    if agent is not None:
        assignment.agent = _member(goal, agent)
    if criteria is not None:
        revised = rules.revised_by_lead(assignment.criteria, criteria)
        expect_allowed(goal, turn, assignment.criteria, revised)
        expect_runnable(goal, revised, known=assignment.criteria)
        assignment.save_criteria(revised)
    if depends_on is not None:
        assignment.depends_on.set(goal.assignments.filter(id__in=_dependencies(goal.outline(), depends_on)))
        _expect_no_cycle(goal)
    assignment.given_at = timezone.now()
    assignment.save()

    if person_asked:
        restart(actor, assignment, reason)
    elif assignment.status == Status.RUNNING:
        state.move(actor, assignment, Status.RUNNING, reason)
    else:
        state.move(actor, assignment, Status.PENDING, reason, notes=reason if assignment.attempts else "")
    advance(goal)
    assignment.refresh_from_db(fields=["status", "attempts"])
    return assignment


def restart(actor: Actor, assignment: Assignment, reason: str) -> None:
    """Redo an assignment and all work that depends on it, at a person's request. This does not use up an attempt."""
    turns.cancel(actor, assignment.turns.live())
    spent = assignment.attempts - (assignment.status != Status.PENDING)
    attempts = max(0, min(spent, limits.max_attempts - 1))
    afresh = {"notes": reason, "stored_inspection": None, "restarted_at": timezone.now()}
    state.move(actor, assignment, Status.PENDING, reason, attempts=attempts, **afresh)
    changed = _("“{title}” has changed, and this work builds on it.").format(title=assignment.title)
    for dependant_id in assignment.dependants.values_list("id", flat=True):
        # Reload each dependant: in a diamond-shaped graph, an earlier branch has already restarted it.
        if dependant := assignment.goal.assignments.filter(id=dependant_id, status__in=_STARTED).first():
            restart(actor, dependant, changed)


def expect_attempt_left(assignment: Assignment) -> None:
    what = _("“{title}” has used all its attempts; cancel it, or finish as waiting").format(title=assignment.title)
    limits.enforce("max_attempts", assignment.attempts + 1, what)


def goal_id_of(actor: Actor, assignment_id: UUID) -> UUID:
    assignment = find(Assignment.objects.visible_to(actor).only("goal_id"), assignment_id)
    return assignment.goal_id


def _member(goal: Goal, agent_id: UUID) -> Agent:
    for agent in goal.topic.team.active_members():
        if agent.id == agent_id:
            return agent
    raise Invalid(_("Work can go only to a member of this team."))


def _expect_new_title(others: list[OutlineItem], title: str) -> None:
    for other in others:
        if other.status != Status.CANCELLED and same_words(other.title, title):
            raise AlreadyAssigned(id=str(other.pk), title=other.title, status=other.status)


def _dependencies(others: list[OutlineItem], ids: Sequence[UUID]) -> list[UUID]:
    found = [one.pk for one in others if one.pk in ids and one.status not in {Status.CANCELLING, Status.CANCELLED}]
    if len(found) < len(set(ids)):
        raise Invalid(_("An assignment can depend only on assignments of this goal that are not cancelled."))
    return found


def _expect_no_cycle(goal: Goal) -> None:
    graph = {one: list(one.depends_on.all()) for one in goal.assignments.prefetch_related("depends_on")}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise DependencyCycle(cycle=" → ".join(one.title for one in error.args[1])) from None
