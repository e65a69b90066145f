from runtimes.bundled.models import Job
from teams.actions import messages
from teams.goals.conductors import Conductor
from teams.goals.models import Goal

FOR_THE_TIMELINE = "timeline"


class Hosted(Conductor):
    def notice(self, goal: Goal) -> None:
        Job.nudge(goal=goal)


def tell(goal: Goal, text: str) -> None:
    messages.notify(goal.topic, text, outcome=FOR_THE_TIMELINE)
