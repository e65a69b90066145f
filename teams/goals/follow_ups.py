"""The patch for someone who has applied an earlier delivery. `changes.patch` always starts from the upload."""

from artifacts.paths import PATCH_PATH
from teams.goals.actions.patch import Change, changes_between, diff_of
from teams.goals.models import Goal

FOLLOW_UP_PATH = "follow-up.patch"


def changes_since_last_delivery(goal: Goal) -> dict[str, Change]:
    """The changes since the previous delivery. Empty unless an earlier run delivered a different patch."""
    latest = goal.verdict
    if latest is None or latest.generation == 1 or not (patch := latest.artifacts.filter(path=PATCH_PATH).first()):
        return {}
    patched = goal.verdicts.filter(generation__lt=latest.generation, artifacts__path=PATCH_PATH)
    others = list(patched.exclude(artifacts__sha256=patch.sha256))
    # A run that was sent back or failed is less likely to have been applied than one that completed.
    completed = [one for one in others if one.status == Goal.Status.COMPLETED]
    if not others:
        return {}
    earlier = (completed or others)[-1]
    then, now = (goal.counted_versions().filter(created_at__lte=one.created_at) for one in (earlier, latest))
    return changes_between(then.working_copy(), now.working_copy())


def follow_up_patch(goal: Goal) -> bytes:
    return b"".join(diff_of(path, change) for path, change in changes_since_last_delivery(goal).items())
