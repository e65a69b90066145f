from artifacts.models import ArtifactQuerySet
from runtimes.bundled.models import HostedRun
from teams.chat.actions import messages
from teams.goals.models import Goal
from teams.goals.strategies import Strategy
from yaoyao.jobs import jobs

FOR_THE_TIMELINE = "timeline"


class Hosted(Strategy):
    """What the bundled runtimes share. Their goals live in hidden workspaces, and report to the Manager."""

    gives_the_verdict = False
    always_builds_a_patch = True
    starts_with_earlier_files = True

    def files_of_earlier_runs(self, goal: Goal) -> ArtifactQuerySet:
        # The files of earlier runs were added to the goal by a turn that never ran.
        return goal.files().filter(turn__goal=goal, turn__window_end=None)

    def forwarded_words(self, goal: Goal) -> list[str]:
        return [goal.request]

    def notice_progress(self, goal: Goal) -> None:
        self.notice(goal)

    def notice(self, goal: Goal) -> None:
        for run_id in HostedRun.objects.filter(goal=goal).values_list("id", flat=True):
            jobs.mark_due(HostedRun.JOB, run_id)


def tell(goal: Goal, text: str) -> None:
    messages.notify(goal.topic, text, outcome=FOR_THE_TIMELINE)
