"""Goals under random sequences of everything that leads, members, people and crashes can do."""

import itertools
import os
from collections import Counter
from contextlib import suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from runtimes.tools.base import AwaitingPerson
from teams.chat.actions import messages
from teams.chat.actions.teams import create_topic
from teams.goals import facts
from teams.goals.actions import approve, assignments, progress, reviews, revise, start, stopping
from teams.goals.models import Assignment, Goal
from teams.models import Approval, Turn
from teams.models.usage import Usage
from teams.reviews import criteria
from teams.turns.actions import endings, scheduler
from teams.turns.actions.turns import TurnOver
from tests.support import model as say
from tests.support.office import use
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs
from yaoyao.worker import sweep

MEMBERS = st.sampled_from(["Writer", "Researcher"])
PLACES = st.integers(0, 3)
CRITERIA = st.sampled_from([[say.checked("*.md")], [say.checked("*.md", contains=["good"])], ["Reads well"]])


def test_goals_keep_their_promises(office, limit, clock):
    limit(max_idle_wakes=2, max_attempts=2, max_assignments=4, max_running_turns=2)
    counter, statuses = itertools.count(), Counter()

    class Goals(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.topic = create_topic(office.actor, office.team["id"], title="Random")
            wanted = criteria.parse([say.checked("*.md")])
            self.goal_id = start.deliver(office.actor, self.topic.id, request="Report", criteria=wanted).id
            self.held = []
            self.workers_claim()

        def teardown(self):
            stopping.stop_topic(office.actor, self.topic.id)
            sweep(sole_worker_restarted=True)

        @property
        def goal(self):
            return Goal.objects.get(id=self.goal_id)

        def some(self, place):
            found = list(self.goal.assignments.all())
            return found[place % len(found)] if found else None

        def lead_calls(self, *calls):
            """Old claims stay in `held`, so workers that lost their turn keep trying too."""
            for turn in [turn for turn in self.held if turn.leads_goal][-2:]:
                for one in calls:
                    use(turn, one)

        def as_person(self, action, *args, **kwargs):
            with suppress(Refusal):
                action(office.actor, *args, **kwargs)

        def workers_claim(self):
            for turn in iter(scheduler.claim_next, None):
                self.held.append(turn)
                if turn.goal_id:
                    turn.change(seen_revision=self.goal.revision)
                    if turn.leads_goal:
                        progress.lead_answered(turn)

        @rule(member=MEMBERS, wanted=CRITERIA, after=st.none() | PLACES)
        def assign(self, member, wanted, after):
            before = self.some(after) if after is not None else None
            self.lead_calls(say.assign(member, f"T{next(counter)}", *wanted, after=[before.title] if before else []))
            self.workers_claim()

        @rule(place=PLACES, text=st.sampled_from(["good words", "poor words"]))
        def write(self, place, text):
            use(self.held[-1 - place % len(self.held)], say.write(f"{next(counter)}.md", text))

        @rule(place=PLACES)
        def ask(self, place):
            turn = self.held[-1 - place % len(self.held)]
            with suppress(AwaitingPerson):
                use(turn, say.call("ask_user", question="Which?"))
            self.end(turn, endings.Asked())

        @rule(place=PLACES, failure=st.sampled_from([None] * 4 + [endings.Failed("Broke")]))
        def end_turn(self, place, failure):
            running = [turn for turn in self.held if Turn.objects.in_slots().filter(id=turn.id, fence=turn.fence)]
            if running:
                turn = running[place % len(running)]
                gave_up = endings.Failed("No findings") if turn.is_review else None
                self.end(turn, failure or gave_up or progress.finished(turn, "Done"))

        def end(self, turn, ending):
            with suppress(TurnOver):
                endings.end(turn, ending, 0, Usage())
            jobs.run("inspect", str(self.goal_id))
            self.workers_claim()

        @rule(place=PLACES, decision=st.sampled_from(["accept", "retry", "blocked", "cancel", "update"]))
        def review(self, place, decision):
            if one := self.some(place):
                which = {"assignmentId": str(one.id), "reason": "Why"}
                calls = {
                    "cancel": say.call("workspace_cancel_assignment", **which),
                    "update": say.call("workspace_update_assignment", **which, brief="New"),
                }
                self.lead_calls(calls.get(decision) or say.review(str(one.id), decision))
                self.workers_claim()

        @rule(text=st.sampled_from(["good words", "poor words"]))
        def members_hand_in(self, text):
            for turn in [turn for turn in self.held if turn.assignment_id][-2:]:
                use(turn, say.write(f"{next(counter)}.md", text))
                self.end(turn, progress.finished(turn, "Done"))

        @rule(status=st.sampled_from(["complete"] * 3 + ["waiting", "blocked"]), writes=st.booleans())
        def finish(self, status, writes):
            if writes:
                self.lead_calls(say.write(f"{next(counter)}.md", "good words"))
            self.lead_calls(say.finish(status=status))
            self.workers_claim()

        @rule(verdict=st.sampled_from(["met"] * 3 + ["not_met", "cannot_tell"]))
        def reviewer_rules(self, verdict):
            for turn in [turn for turn in self.held if turn.is_review][-2:]:
                proof = {"verdict": verdict, "reason": "Why", "quote": "words"}
                use(
                    turn,
                    say.call(
                        "submit_review", findings=[{"index": n, **proof} for n in reviews.criteria_of(turn.review)]
                    ),
                )

        @rule()
        def all_goes_well(self):
            """The steps to a completed goal, which random rules seldom reach in this order."""
            self.members_hand_in("good words")
            self.finish("complete", writes=True)
            self.end_turn(0, None)
            self.reviewer_rules("met")
            self.end_turn(0, None)

        @rule(wanted=CRITERIA)
        def edit_criteria(self, wanted):
            revision = self.goal.revision
            self.as_person(revise.revise_criteria, self.goal_id, criteria.parse(wanted), expected_revision=revision)
            jobs.run("inspect", str(self.goal_id))

        @rule(what=st.sampled_from(["message", "confirm", "approve", "accept", "retry", "cancel"]), place=PLACES)
        def person(self, what, place):
            if what == "message":
                self.as_person(messages.send_message, self.topic.id, text="More")
            elif what == "confirm":
                self.as_person(approve.confirm, self.goal_id, 0, expected_revision=self.goal.revision)
            elif what == "approve":
                self.as_person(approve.approve, self.goal_id, expected_revision=self.goal.revision)
            elif one := self.some(place):
                self.as_person(getattr(assignments, f"{what}_assignment"), one.id)
            self.workers_claim()

        @rule()
        def stop(self):
            self.as_person(stopping.stop_goal, self.goal_id)

        @rule()
        def resume(self):
            self.as_person(start.resume_goal, self.goal_id)
            self.workers_claim()

        @rule()
        def lose_leases(self):
            clock.shift(limits.lease_seconds + 1)
            sweep()
            jobs.run("inspect", str(self.goal_id))
            self.workers_claim()

        @invariant()
        def promises_hold(self):
            goal = self.goal
            statuses[goal.status] += 1
            given = list(goal.assignments.all())
            live = list(goal.live_turns())

            if goal.status == "completed":
                inspection = facts.inspect(goal)
                assert inspection.valid_files
                assert not inspection.failures
                assert all(finding.passed for finding in goal.findings)
                assert any(one.approval for one in goal.findings) or not any(one.is_unread for one in goal.findings)
                assert all(one.status in Assignment.SETTLED for one in given)
                assert (goal.verdict.revision, goal.unread_message, live) == (goal.revision, 0, [])

            in_slots = [turn.id if turn.is_review else turn.agent_id for turn in Turn.objects.in_slots()]
            assert len(set(in_slots)) == len(in_slots) <= limits.max_running_turns

            if goal.status in {"running", "reviewing", "cancelling"}:
                assert goal.inspection_due or any(turn.state != "parked" for turn in live)
            else:
                assert goal.reason
                assert goal.execution_ended_at or live
            for turn in live:
                assert turn.state != "parked" or turn.approvals.filter(status=Approval.Status.OPEN)
            for one in given:
                assert one.status not in {"running", "cancelling"} or any(turn.assignment_id == one.id for turn in live)

            assert len(given) <= limits.max_assignments
            assert all(one.attempts <= limits.max_attempts for one in given)
            assert goal.review_returns <= limits.max_review_returns
            assert goal.idle_wakes <= limits.max_idle_wakes

    examples = int(os.environ.get("STATE_MACHINE_EXAMPLES", 20))
    chosen = settings(max_examples=examples, stateful_step_count=30, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Goals, settings=chosen)
    assert {"running", "waiting", "cancelled", "completed"} <= set(statuses)
