"""Gathering what the judge needs to know."""

from artifacts.documents import Document
from artifacts.models import Artifact
from teams.goals.findings import PATCH_PATH, FileFact, Inspection
from teams.goals.judge import Delivery
from teams.goals.models import Assignment, Goal
from teams.goals.reach import Reach, digest_of
from yaoyao.core.text import fold


def open_files(work: Goal | Assignment) -> list[Document]:
    return [Document(artifact) for artifact in (work.files() if isinstance(work, Goal) else work.own_files())]


def inspect(work: Goal | Assignment, documents: list[Document] | None = None, reach: Reach | None = None) -> Inspection:
    """Read the files and run the checks. Never call this inside a transaction."""
    reach = reach or Reach(work)
    inspection = Inspection.of(work.criteria, open_files(work) if documents is None else documents, reach)
    return inspection.model_copy(update={"tree": digest_of(reach.tree)}) if reach.used_tree else inspection


def file_ids(work: Goal | Assignment) -> set[str]:
    return {str(file_id) for file_id in work.files().values_list("id", flat=True)}


def is_current(inspection: Inspection, work: Goal | Assignment) -> bool:
    has_same_tree = not inspection.tree or inspection.tree == digest_of(work.tree())
    return has_same_tree and inspection.still_holds(work.criteria, file_ids(work))


def delivery(goal: Goal, inspection: Inspection) -> Delivery:
    unsettled = goal.assignments.exclude(status__in=Assignment.SETTLED)
    unreviewed = unsettled.filter(status=Assignment.Status.REVIEW, turns__artifacts__deleted=False).distinct()
    files = _deliverables(goal, inspection)
    confirmed = any(item.by == "person" and item.holds_for(inspection) for item in goal.evidence)
    return Delivery(
        files=files,
        findings=goal.findings,
        obstacle=inspection.obstacle,
        expects_code=goal.expects == Goal.Expects.CODE or goal.code_was_promised,
        refused=goal.refused_files,
        unreviewed=[assignment.title for assignment in unreviewed],
        unsettled=[assignment.title for assignment in unsettled],
        criteria_are_untried=goal.has_news and (goal.is_deployed or goal.execution_ended_at is not None),
        has_unread_message=bool(goal.unread_message),
        repeats_last_delivery=not confirmed and repeats_last_delivery(goal, files),
    )


def repeats_last_delivery(goal: Goal, files: list[FileFact]) -> bool:
    """Whether the goal was completed before, and none of these files has new content since."""
    last = goal.verdicts.filter(status=Goal.Status.COMPLETED).last()
    if last is None:
        return False
    earlier = Artifact.objects.filter(tree=goal.topic_id, created_at__lte=last.created_at, turn__goal=goal)
    then = {*earlier.newest().values_list("path", "sha256"), *last.artifacts.values_list("path", "sha256")}
    return all((file.path, file.sha256) in then for file in files)


def same_title(first: str, second: str) -> bool:
    return fold(first).split() == fold(second).split()


def _deliverables(goal: Goal, inspection: Inspection) -> list[FileFact]:
    """The files that the lead named, and any that a criterion rests on. With none named, all of them."""
    if not goal.named_deliverables:
        return inspection.valid_files
    wanted = {PATCH_PATH, *goal.named_deliverables, *(item.path for item in goal.evidence)}
    wanted.update(path for outcome in inspection.outcomes if outcome for path in outcome.paths)
    return [file for file in inspection.valid_files if file.path in wanted]
