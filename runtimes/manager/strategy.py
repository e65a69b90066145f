from runtimes.manager import routing
from runtimes.manager.actions import runs
from runtimes.manager.models import Deployment
from teams.goals.models import Goal
from teams.goals.strategies import Strategy
from teams.models import Topic
from yaoyao.jobs import jobs


class Manager(Strategy):
    """It starts one run for each generation. All calls to the runtime come after the commit, in `sync`."""

    def expect_ready(self, topic: Topic, mode: str) -> None:
        routing.expect_usable(topic.team, mode)

    def steer(self, goal: Goal) -> None:
        runs.open_run(goal)

    def notice(self, goal: Goal) -> None:
        runs.note_stop(goal)
        for deployment_id in Deployment.objects.filter(goal=goal).values_list("id", flat=True):
            jobs.mark_due(Deployment.JOB, deployment_id)

    def forget(self, goal: Goal) -> None:
        # The protocol has no such call, so only a runtime in this same database can be made to forget.
        for deployment_id in Deployment.objects.filter(goal=goal).values_list("id", flat=True):
            jobs.mark_due("forget_deployment", deployment_id)
