"""The tools with which a lead runs a goal."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema

from runtimes.tools.base import Call, Text, Title, pick
from runtimes.tools.workspace import Implied, WorkspaceTool, assignment_id_in, assignment_led_by, goal_led_by
from teams.goals.actions import assignments, delegate, finish, plan, revise
from teams.goals.actions.forwarding import forward_zip_contents
from teams.goals.models import Assignment, Goal
from teams.models import Approval, Turn
from teams.reviews.criteria import Draft
from teams.turns.actions import turns
from yaoyao.core.strict_models import ListOf
from yaoyao.core.text import one_line
from yaoyao.events.receipts import Result

Criteria = ListOf[Annotated[Draft, AfterValidator(Draft.as_an_agents)]]
Named = Annotated[Text | None, Field(description="Its title. Default: this chat's")]
Titles = Annotated[ListOf[Text], Field(max_length=32, description="Titles of assignments to wait for")]


class UpdateTeamGoal(WorkspaceTool):
    """Set your own acceptance criteria for the goal. The person's stay. Once work has begun, dropping or weakening
    any needs a `reason`, and the person's approval."""

    tool_name = "workspace_update_team_goal"

    goal_id: Implied = None
    expected_revision: int | None = None
    acceptance_criteria: Criteria
    remove: Annotated[ListOf[int], Field(max_length=50, description="Indexes of the person's criteria")] = []
    reason: Text | None = None

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            goal_id = goal_led_by(turn, self.goal_id).id
            terms: dict[str, Any] = {"remove": self.remove, "expected_revision": self.expected_revision}
            return criteria_of(revise.revise_as_lead(turn.actor, goal_id, self.acceptance_criteria, **terms))

        return _commit_or_propose(call, effect, self.reason, is_meant=bool(self.reason or self.remove))


class GetTeamTask(WorkspaceTool):
    """Read the goal's status, criteria, assignments and latest messages. Do not poll: results wake you."""

    tool_name = "workspace_get_team_task"
    changes_data = False

    goal_id: Named = None

    def run(self, call: Call) -> Result:
        with transaction.atomic():
            turn = turns.hold(call.turn.actor)
            goal = goal_led_by(turn, self.goal_id)
            if turn.goal_id == goal.id:
                turn.change(seen_revision=goal.revision)
        messages = goal.topic.messages.exclude(text="").order_by("-number")
        if goal.topic_id == turn.topic_id:
            # What a person writes after a turn began belongs to the next turn.
            messages = messages.exclude(author_kind="person", number__gt=turn.window_end or 0)
        asked = Approval.objects.filter(turn__goal=goal, status=Approval.Status.OPEN)
        return {
            **standing(goal),
            **criteria_of(goal),
            "assignments": [
                {**_assignment(one), "agent": one.agent.name, "reason": one_line(one.reason or one.summary, 200)}
                for one in goal.assignments.select_related("agent")
            ],
            "files": list(goal.files().values_list("path", flat=True)[:50]),
            "messages": [f"{one.author_name or 'Server'}: {one_line(one.text, 300)}" for one in messages[:20]][::-1],
            "openQuestions": list(asked.values_list("message__text", flat=True)),
        }


class AssignTask(WorkspaceTool):
    """Give a member a piece of work. If every criterion has a check, passing work is accepted without you."""

    tool_name = "workspace_assign_task"
    is_one_commit = True
    may_end_turn = True

    goal_id: Implied = None
    agent_id: Annotated[Text, Field(description="The member's name")]
    title: Title
    brief: Text
    acceptance_criteria: Criteria = []
    depends_on: Titles = []

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            goal = goal_led_by(turn, self.goal_id)
            assignment = plan.assign(
                turn,
                goal,
                member=pick(goal.topic.team.active_members(), self.agent_id, "member"),
                title=" ".join(self.title.split()),
                brief=self.brief,
                criteria=self.acceptance_criteria,
                depends_on=[assignment_id_in(goal, other) for other in self.depends_on],
            )
            return {**_assignment(assignment), "next": "When all work is assigned, end your turn. Results wake you."}

        return call.commit(effect)


class AssignmentTool(WorkspaceTool):
    assignment_id: Annotated[Text, Field(description="Its title")]

    def find(self, turn: Turn) -> Assignment:
        return assignment_led_by(turn, self.assignment_id)


class UpdateAssignment(AssignmentTool):
    """Change an assignment, which then runs again. Running or accepted work changes only if a person asks."""

    tool_name = "workspace_update_assignment"
    may_end_turn = True

    reason: Text
    agent_id: Text | None = None
    title: Title | None = None
    brief: Text | None = None
    acceptance_criteria: Criteria | None = None
    depends_on: Titles | None = None

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            found = self.find(turn)
            goal, after = found.goal, self.depends_on
            assignment = plan.update_assignment(
                turn.actor,
                found.id,
                reason=self.reason,
                agent=pick(goal.topic.team.roster(), self.agent_id, "member").id if self.agent_id else None,
                title=self.title and " ".join(self.title.split()),
                brief=self.brief,
                criteria=self.acceptance_criteria,
                depends_on=None if after is None else [assignment_id_in(goal, other) for other in after],
            )
            return _assignment(assignment)

        return _commit_or_propose(call, effect, self.reason, is_meant=False)


class CancelAssignment(AssignmentTool):
    """Cancel an assignment. Its files no longer count."""

    tool_name = "workspace_cancel_assignment"

    reason: Text

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            return _assignment(assignments.cancel_assignment(turn.actor, self.find(turn).id, reason=self.reason))

        return _commit_or_propose(call, effect, self.reason, is_meant=True)


class ReviewAssignment(AssignmentTool):
    """Accept a member's work, send it back with what to mend, or mark it blocked."""

    tool_name = "workspace_review_assignment"
    may_end_turn = True

    decision: assignments.Decision
    review: Text

    def run(self, call: Call) -> Result:
        return call.commit(
            lambda turn: _assignment(assignments.review(turn.actor, self.find(turn).id, self.decision, self.review))
        )


class FinishTeamTask(WorkspaceTool):
    """End the goal. `complete` hands the files in: the server checks them, and a reviewer reads them.
    `waiting` and `blocked` hand the goal to the person."""

    tool_name = "workspace_finish_team_task"

    goal_id: Implied = None
    status: Literal["complete", "blocked", "waiting"]
    result: Annotated[Text, Field(description="A short summary for the person")]
    acceptance_revision: int | None = None
    deliverables: Annotated[ListOf[str], Field(max_length=100)] = []
    evidence: SkipJsonSchema[Any] = None
    """Accepted, and decides nothing."""

    def run(self, call: Call) -> Result:
        goal, status = goal_led_by(call.turn, self.goal_id), self.status
        revision = self.acceptance_revision or revise.seen_revision(call.turn, goal)
        if status != "complete":
            return call.commit(
                lambda turn: standing(finish.finish_unfinished(turn.actor, goal.id, revision, status, self.result))
            )
        submission = finish.check_submission(goal, revision, self.deliverables)
        return call.commit(lambda turn: standing(finish.finish_complete(turn.actor, goal.id, submission, self.result)))


class ResumeTeamTask(WorkspaceTool):
    """Reopen a goal because the person asks for more work or a change. Not for thanks or questions."""

    tool_name = "workspace_resume_team_task"

    goal_id: Named = None

    def run(self, call: Call) -> Result:
        def resume() -> Goal:
            return delegate.resume_as_lead(call.turn.actor, goal_led_by(call.turn, self.goal_id).id)

        def effect(turn: Turn) -> Result:
            goal = resume()
            here = goal.topic_id == turn.topic_id
            step = "Change the files or assign the work, then finish." if here else "It goes on in its own chat."
            step = step if goal.strategy.works_in_its_chat else "A runtime does the work. End your turn."
            return {**standing(goal), **criteria_of(goal), "next": step}

        forward_zip_contents(call.turn, resume)
        return call.commit(effect)


def _commit_or_propose(call: Call, effect: Callable[[Turn], Result], reason: str | None, *, is_meant: bool) -> Result:
    """Commit the change, or ask a person to approve it if it weakens a criterion.

    No one is asked if the lead may just have left a criterion out by mistake.
    """
    try:
        return call.commit(effect)
    except revise.CriterionProtected as protected:
        if not (is_meant or protected.details["person_spoke"]):
            raise
        proposal = {**protected.details["change"], **({"reason": reason} if reason else {})}
        call.expect_approval(revise.CHANGE_CRITERIA, proposal, _("May I change the criteria like this?"))
        return call.commit(effect)


def standing(goal: Goal) -> Result:
    return {"goalId": str(goal.id), "status": goal.status, "reason": goal.reason}


def criteria_of(goal: Goal) -> Result:
    return {
        "revision": goal.revision,
        "criteria": [
            {"index": index, "text": one_line(one.text, 600), "by": one.author}
            | ({"check": one.stored_check} if one.rule else {})
            for index, one in enumerate(goal.criteria)
        ],
    }


def _assignment(assignment: Assignment) -> Result:
    return {**assignment.brief_facts(), "attempts": assignment.attempts}
