from runtimes.bundled.models import Job
from teams.chat.actions import messages
from teams.goals.models import Goal
from teams.goals.strategies import Strategy

FOR_THE_TIMELINE = "timeline"


class Hosted(Strategy):
    def notice(self, goal: Goal) -> None:
        Job.nudge(goal=goal)


def tell(goal: Goal, text: str) -> None:
    messages.notify(goal.topic, text, outcome=FOR_THE_TIMELINE)
