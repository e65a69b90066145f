"""Gathering what the judge needs to know."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from artifacts.documents import Document
from artifacts.models import Artifact
from artifacts.paths import matches
from teams.goals.check_context import CheckContext
from teams.goals.judge import Delivery
from teams.goals.models import Assignment, Goal
from teams.reviews.claims import ruled_in
from teams.reviews.inspections import FileFact, Inspection, digest_of


def open_files(work: Goal | Assignment) -> list[Document]:
    return [Document(artifact) for artifact in (work.files() if isinstance(work, Goal) else work.own_files())]


def inspect(
    work: Goal | Assignment,
    documents: list[Document] | None = None,
    context: CheckContext | None = None,
    named: Collection[str] = (),
) -> Inspection:
    """Read the files and run the checks. Never call this inside a transaction."""
    context = context or CheckContext(work)
    if documents is None:
        documents = open_files(work)
        documents += _kept_by(work, documents) if isinstance(work, Assignment) else []
    inspection = Inspection.of(work.criteria, documents, context, named)
    return inspection.model_copy(update={"tree": digest_of(context.tree)}) if context.used_tree else inspection


def _kept_by(assignment: Assignment, own: list[Document]) -> list[Document]:
    """The files of an earlier run that the assignment's checks name, and that the assignment has left unchanged."""
    globs = {one.rule.path for one in assignment.criteria if one.rule and one.rule.path}
    unmatched = [glob for glob in globs if not any(matches(document.path, glob) for document in own)]
    if not unmatched or assignment.phase:
        return []
    earlier = assignment.goal.strategy.files_of_earlier_runs(assignment.goal)
    return [Document(file) for file in earlier if any(matches(file.path, glob) for glob in unmatched)]


def file_ids(work: Goal | Assignment) -> set[str]:
    return {str(file_id) for file_id in work.files().values_list("id", flat=True)}


def is_current(inspection: Inspection, work: Goal | Assignment) -> bool:
    has_same_tree = not inspection.tree or inspection.tree == digest_of(work.tree())
    return has_same_tree and inspection.still_holds(work.criteria, file_ids(work))


def delivery(goal: Goal, inspection: Inspection) -> Delivery:
    unsettled = goal.assignments.exclude(status__in=Assignment.SETTLED)
    unreviewed = unsettled.filter(status=Assignment.Status.REVIEW, turns__artifacts__deleted=False).distinct()
    files = inspection.deliverables(goal.named_deliverables)
    return Delivery(
        files=files,
        findings=goal.findings_in(inspection),
        obstacle=inspection.obstacle,
        expects_code=goal.expects == Goal.Expects.CODE or goal.code_was_promised,
        refused=goal.refused_files,
        regressions=regressions(goal, inspection),
        unreviewed=[assignment.title for assignment in unreviewed],
        unsettled=[assignment.title for assignment in unsettled],
        unfinished=goal.unfinished_tasks,
        criteria_are_untried=goal.is_only_judged or (goal.has_news and not goal.strategy.works_in_its_chat),
        has_unread_message=bool(goal.unread_message),
        repeats_last_delivery=repeats_last_delivery(goal, files),
        test_changes=inspection.test_changes,
        test_diff=inspection.test_diff,
        claims=ruled_in(goal.id, inspection.tracing, files),
        may_return_claims=goal.is_executing and not (goal.returned_claims or goal.is_only_judged),
        is_reviewed=goal.review,
        review_problem=goal.review_problem if goal.strategy.gives_the_verdict else _("The Manager reviews it."),
    )


def regressions(goal: Goal, inspection: Inspection) -> list[str]:
    """The regressions of the assignments that are still accepted."""
    if not inspection.regressions:
        return []
    accepted = goal.assignments.filter(id__in=inspection.regressions, status=Assignment.Status.ACCEPTED)
    return [inspection.regressions[str(one.id)] for one in accepted]


def repeats_last_delivery(goal: Goal, files: list[FileFact]) -> bool:
    """Whether an earlier run completed the goal, and none of these files has new content since."""
    last = goal.verdicts.filter(status=Goal.Status.COMPLETED).last()
    if last is None or last.generation == goal.generation:
        return False
    earlier = Artifact.objects.filter(tree=goal.topic_id, created_at__lte=last.created_at, turn__goal=goal)
    then = {*earlier.newest().values_list("path", "sha256"), *last.artifacts.values_list("path", "sha256")}
    return all((file.path, file.sha256) in then for file in files)
