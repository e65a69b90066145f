"""All that differs between the ways of running a goal. Other code asks `goal.strategy`, and never the goal's mode.

There are three kinds, and the setting GOAL_STRATEGIES names their classes:

- `team`: the chat's own lead plans and assigns the work.
- `manager`: a runtime does the work, and this goal takes in the results and judges them.
- `sub_agile` and `swarm`: a bundled runtime's own copy of such a goal, in a hidden workspace.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from artifacts.models import ArtifactQuerySet
    from teams.goals.models.goals import Goal, LiveTurn
    from teams.models import Topic


class Strategy:
    """A method that changes anything is called with the workspace's lock held."""

    works_in_its_chat = True
    """The agents of the goal's topic do the work, so a message or a changed criterion reaches them at once."""
    gives_the_verdict = True
    """This is the goal that people see, so its files are traced and reviewed, and its outcome is counted."""
    needs_a_managing_lead = False
    accepts_patches = False
    """Changed code may come as a patch, in place of the changed files."""
    always_builds_a_patch = False
    starts_with_earlier_files = False
    """Even the goal's first generation may hold files that an earlier run delivered."""

    def expect_ready(self, topic: "Topic", mode: str) -> None:
        """Refuse a start or a resume that cannot work."""

    def steer(self, goal: "Goal") -> "list[LiveTurn] | None":
        """Start whatever should run now. Returns the goal's live turns if they were read afterwards, else None."""
        raise NotImplementedError

    def notice(self, goal: "Goal") -> None:
        """Called after the goal has been advanced."""

    def notice_progress(self, goal: "Goal") -> None:
        """Called when one of the goal's turns has begun, or has been charged for usage."""

    def is_paused_by_a_question(self, goal: "Goal") -> bool:
        """Whether an open question pauses all of the goal's work, and not only the turn that asked."""
        return False

    def prepare_rework(self, goal: "Goal") -> None:
        """Called just before the server sends the work back to its authors. The caller saves the goal."""

    def files_of_earlier_runs(self, goal: "Goal") -> "ArtifactQuerySet":
        """The files of earlier runs that no one has changed since."""
        return goal.files().filter(created_at__lt=goal.generation_began_at)

    def forwarded_words(self, goal: "Goal") -> list[str]:
        """What a person wrote about the goal that is in none of its topic's messages."""
        return []

    def panel_context(self, goal: "Goal") -> dict[str, Any]:
        """The template context that this strategy adds to the delivery panel."""
        return {}

    def forget(self, goal: "Goal") -> None:
        """Delete copies kept elsewhere, because the goal or one of its files is being deleted."""


def for_mode(mode: str, *, is_hosted: bool = False) -> Strategy:
    return _named(mode if is_hosted or mode == "team" else "manager")


@cache
def _named(name: str) -> Strategy:
    strategy: Strategy = import_string(settings.GOAL_STRATEGIES[name])()
    return strategy
