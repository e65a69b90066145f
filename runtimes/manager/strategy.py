from typing import Any

from runtimes.manager import routing
from runtimes.manager.actions import runs
from runtimes.manager.models import Deployment
from runtimes.manager.panel import deployment_context
from teams.goals.models import Goal
from teams.goals.strategies import Strategy
from teams.models import Approval, Topic
from yaoyao.jobs import jobs


class Manager(Strategy):
    """Runs a goal on a runtime, one run per generation. Calls to the runtime come after the commit, in `sync`."""

    works_in_its_chat = False
    accepts_patches = True

    def expect_ready(self, topic: Topic, mode: str) -> None:
        routing.expect_usable(topic.team, mode)

    def steer(self, goal: Goal) -> None:
        runs.open_run(goal)

    def notice(self, goal: Goal) -> None:
        runs.note_stop(goal)
        for deployment_id in Deployment.objects.filter(goal=goal).values_list("id", flat=True):
            jobs.mark_due(Deployment.JOB, deployment_id)

    def is_paused_by_a_question(self, goal: Goal) -> bool:
        # The Manager cannot know whether the rest of the run goes on.
        return not goal.halt and Approval.objects.filter(turn__goal=goal, status=Approval.Status.OPEN).exists()

    def prepare_rework(self, goal: Goal) -> None:
        # A runtime takes changes only as a new run. The budget is not renewed, since no person has asked for more.
        goal.generation += 1
        goal.forget_last_run()

    def panel_context(self, goal: Goal) -> dict[str, Any]:
        return deployment_context(goal)

    def forget(self, goal: Goal) -> None:
        # The protocol has no call for deletion, so only a runtime in this same database can be made to delete its
        # copies.
        for deployment_id in Deployment.objects.filter(goal=goal).values_list("id", flat=True):
            jobs.mark_due("forget_deployment", deployment_id)
