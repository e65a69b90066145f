"""Turning a runtime's final status into facts about the goal. The judge decides what those facts mean."""

from django.utils.translation import gettext as _

from artifacts.models import Artifact
from runtimes.manager.actions.runs import SPENT, Held
from runtimes.manager.board import phase_name
from runtimes.protocol.events import Deliverable, StatusChanged
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.models import Turn
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import headed

MAX_REFUSALS_SHOWN = 8
_HALTS = {"budget": Halt.BUDGET, "quota": Halt.QUOTA, "needs_person": Halt.LEAD_WAITS, "blocked": Halt.BLOCKED}


def end_run(held: Held, ending: StatusChanged) -> None:
    """The caller holds the run, and advances the goal."""
    goal, status = held.goal, ending.runtime_status
    if held.run.is_stopping and goal.halt not in SPENT:
        # Any final status confirms the stop. A late "completed" does not revive the goal.
        held.close(Turn.State.CANCELLED)
        return

    reason = headed(held.label, ending.reason[:2000] or _("It gave no reason."))
    if status == "completed":
        # An exhausted budget or limit stops new work, but does not block work that is finished.
        goal.change(halt="", halt_reason="")
    elif status == "failed":
        goal.change(halt=Halt.FAILED, halt_reason=reason)
    else:
        if ending.cause == "budget":
            held.keep_to_budget()
        held.halt(_HALTS.get(ending.cause, Halt.STOPPED), reason)

    _apply_deliverables(held, ending.deliverable or Deliverable())
    _note_gaps(held, is_complete=status == "completed")
    goal.result = (ending.result or (ending.reason if status == "completed" else ""))[: limits.max_message_chars]
    goal.inspection = None
    goal.save()
    held.close({"completed": Turn.State.DONE, "failed": Turn.State.FAILED}.get(status, Turn.State.CANCELLED))


def _apply_deliverables(held: Held, claim: Deliverable) -> None:
    """Apply the runtime's list of deliverables. The list can remove a file from the delivery, but never add one."""
    goal, named = held.goal, set(claim.artifact_ids)
    archives = list(held.run.archives.order_by("created_at"))
    if claim.summary_only or not claim.has_deliverable:
        Artifact.objects.filter(turn=held.run.turn).update(is_summary=True)
    summed_up = [one.announcement.get("artifact_type") for one in archives if one.announcement.get("summary_only")] + [
        claim.artifact_type
    ] * claim.summary_only
    goal.code_was_promised = "code_patch" in summed_up

    mended = {one.artifact_id for one in archives if not one.refusal and not one.is_replaced}
    wanted = {one.path for one in archives if one.artifact_id in named}
    refused = [
        headed(one.path, one.refusal)
        for one in archives
        if one.refusal and not one.is_replaced and one.artifact_id not in mended and (one.path in wanted or not named)
    ]
    if unknown := named - {one.artifact_id for one in archives}:
        refused.append(_("{count} of the deliverables that it named were never announced").format(count=len(unknown)))
    goal.refused_files = refused[:MAX_REFUSALS_SHOWN]
    goal.named_deliverables = sorted({*wanted, *_carried_over(held)}) if wanted else []


def _carried_over(held: Held) -> list[str]:
    """The paths that the run inherits from the last delivery, and from runs that ended with no verdict.

    A run itself names only its own artifacts.
    """
    goal = held.goal
    since = goal.verdict.created_at if goal.verdict else goal.created_at
    unjudged = goal.files().filter(created_at__gt=since).exclude(turn=held.run.turn)
    return [*goal.paths_handed_in(), *(file.path for file in unjudged)]


def _note_gaps(held: Held, *, is_complete: bool) -> None:
    """Record on the goal what the run's own events say was left undone."""
    goal, board = held.goal, held.board
    skipped = _("The {phase} phase was skipped, since it gave no result.")
    goal.run_notes = [skipped.format(phase=phase_name(phase)) for phase in board.skipped_phases]
    undone = [task for task in board.tasks if task.state not in {"completed", "cancelled"}]
    # A runtime need not report every task's end, so after its "completed" only a failure shows that work is left.
    has_gaps = not is_complete or any(task.state in {"failed", "blocked"} for task in undone)
    goal.unfinished_tasks = [task.title for task in undone] if has_gaps and goal.mode == Goal.Mode.SWARM else []
