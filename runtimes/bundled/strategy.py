from runtimes.bundled.models import HostedRun
from teams.chat.actions import messages
from teams.goals.models import Goal
from teams.goals.strategies import Strategy
from yaoyao.jobs import jobs

FOR_THE_TIMELINE = "timeline"


class Hosted(Strategy):
    def notice(self, goal: Goal) -> None:
        for run_id in HostedRun.objects.filter(goal=goal).values_list("id", flat=True):
            jobs.mark_due(HostedRun.JOB, run_id)


def tell(goal: Goal, text: str) -> None:
    messages.notify(goal.topic, text, outcome=FOR_THE_TIMELINE)
