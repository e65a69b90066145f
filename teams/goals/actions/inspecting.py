"""Inspecting a goal's files as a whole: its patch, its checks and those of its accepted assignments."""

from collections.abc import Collection, Iterator

from django.utils.translation import gettext as _

from artifacts import citations
from artifacts.checks import running
from artifacts.documents import Document
from artifacts.models import Artifact
from artifacts.parsing import needs_parsing
from artifacts.testruns import changes as test_changes
from artifacts.testruns.harness import NAMED_LIKE_A_TEST
from teams.goals import facts
from teams.goals.actions import patch, tracing
from teams.goals.check_context import CheckContext
from teams.goals.models import Assignment, Goal
from teams.models import Topic
from teams.reviews.inspections import FileFact, Inspection
from teams.reviews.models import Criterion
from yaoyao.core.db import reread
from yaoyao.core.punctuation import clauses, headed, listed, without_full_stop
from yaoyao.core.text import one_line

MAX_DIFF_CHARS = 6000
MAX_READINGS_NOTED, MAX_NOTES_ON_A_READING = 10, 8
SHORTEST_TELLING_LINE = 12


def inspect_goal(goal: Goal, named: Collection[str] | None = None) -> tuple[list[Document], Inspection]:
    """Bring the patch up to date, then read the files and run the checks. Never call this inside a transaction.

    `named` are the paths that are being handed in, if they are not yet the goal's `named_deliverables`.
    """
    context, uploads = CheckContext(goal), list(goal.uploads())
    has_source = any(file.suffix in patch.CODE_SUFFIXES for file in uploads)
    wants_patch = has_source or goal.expects == Goal.Expects.CODE or goal.strategy.always_builds_a_patch
    changes = patch.changes_between(uploads, context.tree) if wants_patch else {}
    built, notes = patch.refresh(goal, changes) if wants_patch else (None, [])
    documents = facts.open_files(goal)
    # Pages that a runtime says it has read count only once this server has opened them.
    if not goal.strategy.works_in_its_chat and any(one.rule and one.rule.sources_fetched for one in goal.criteria):
        tracing.open_pages(goal, [url for document in documents for url in citations.cited(document.text or "")])
    traces = tracing.trace_goal(goal, documents, is_code=bool(built))
    regressions = dict(_regressions(goal, documents, context))
    inspection = facts.inspect(goal, documents, context, goal.named_deliverables if named is None else named)

    to_approve = {path for outcome in inspection.outcomes if outcome for path in outcome.test_changes}
    if any(NAMED_LIKE_A_TEST.search(file.path) for file in uploads):
        to_approve.update(test_changes.switching_tests_off(changes))
    found = {
        "files": _without_untried_patches(goal, inspection, documents, built) if has_source else inspection.files,
        "regressions": regressions,
        "notes": [
            *notes,
            *test_changes.notes_on(changes),
            *_cancelled_text(goal, documents),
            *_packages(goal),
            *_readings(uploads),
            *traces.notes,
        ],
        "has_claims": traces.has_claims,
        "tracing": traces.tracing,
        "test_changes": sorted(to_approve),
        "test_diff": _diff(sorted(to_approve), patch.changes_between(uploads, context.tree)) if to_approve else "",
    }
    return documents, inspection.model_copy(update=found)


def _without_untried_patches(
    goal: Goal, inspection: Inspection, documents: list[Document], built: str | None
) -> list[FileFact]:
    """The inspected files, with an agent's hand-written patch not counted as source code.

    No test has run on what such a patch would do to the person's code.
    """
    # A runtime may deliver a patch. Its patch falls short only if a criterion has a command that should test the code.
    if goal.strategy.accepts_patches and not any(one.rule and one.rule.command for one in goal.criteria):
        return inspection.files
    by_hand = [one for one in documents if one.artifact.turn_id and one.artifact.suffix not in patch.CODE_SUFFIXES]
    untried = {one.path for one in by_hand if one.artifact.sha256 != built}
    return [file.model_copy(update={"is_source": False}) if file.path in untried else file for file in inspection.files]


def _regressions(goal: Goal, documents: list[Document], context: CheckContext) -> Iterator[tuple[str, str]]:
    """The checks that accepted assignments passed, run again on the final files."""
    final = {document.path: document for document in documents}
    for assignment in _still_binding(goal):
        then = assignment.inspection
        if then is None:
            continue
        is_untouched = all(
            file.path in final and final[file.path].artifact.sha256 == file.sha256 for file in then.files
        )
        failures = []
        for check, outcome in zip(then.checks, then.outcomes, strict=True):
            if check and outcome and outcome.passed and (check.command or not is_untouched):
                now = running.run(check, [final[path] for path in outcome.paths if path in final], context)
                failures += [now.detail] if now.found_a_fault else []
        if failures:
            message = _("“{title}” was accepted, but now {failures}")
            yield str(assignment.id), message.format(title=assignment.title, failures=clauses(failures))


def _still_binding(goal: Goal) -> list[Assignment]:
    """The accepted assignments whose checks still apply to the final files.

    A person who has seen a delivery and asks for a change may want something that an earlier check forbids.
    """
    accepted = goal.assignments.filter(status=Assignment.Status.ACCEPTED, phase="")
    asked_at = max((one.written_at for one in goal.criteria if one.kind == Criterion.Kind.REQUEST), default=None)
    seen = goal.verdicts.filter(created_at__lt=asked_at).last() if asked_at and goal.generation > 1 else None
    return list(accepted.filter(given_at__gt=seen.created_at) if seen else accepted)


def _cancelled_text(goal: Goal, documents: list[Document]) -> Iterator[str]:
    """Report text from cancelled work that a command, a program or a rewrite has copied into a final file."""
    versions = Artifact.objects.filter(tree=goal.topic_id, deleted=False)
    cancelled = versions.filter(turn__assignment__status=Assignment.Status.CANCELLED).select_related("turn__assignment")
    final = {document.path: document for document in documents}
    for stray in cancelled.newest():
        if (document := final.get(stray.path)) and document.artifact.version > stray.version:
            before = goal.counted_versions().filter(path=stray.path, version__lt=stray.version, deleted=False).last()
            if _lines_of(stray) & _lines_of(document.artifact) - _lines_of(before):
                assert stray.turn
                note = _("{path} keeps text from “{title}”, an assignment that was cancelled.")
                yield note.format(path=stray.path, title=stray.turn.assignment)


def _packages(goal: Goal) -> Iterator[str]:
    if any(one.rule and one.rule.command for one in goal.criteria) and (names := reread(Topic, goal.topic_id).packages):
        yield _("The commands ran with these packages installed: {names}.").format(names=one_line(listed(names), 400))


def _lines_of(file: Artifact | None) -> set[str]:
    lines = (line.strip() for line in (Document(file).text or "").splitlines()) if file else ()
    return {line for line in lines if len(line) >= SHORTEST_TELLING_LINE}


def _diff(paths: list[str], changes: dict[str, patch.Change]) -> str:
    whole = b"".join(patch.diff_of(path, changes[path]) for path in paths if path in changes).decode(errors="replace")
    lines = [line for line in whole.splitlines() if not line.startswith(("diff --git ", "index "))]
    shown = "\n".join(lines)
    mark = _("[The rest is in the patch.]")
    return shown if len(shown) <= MAX_DIFF_CHARS else f"{shown[:MAX_DIFF_CHARS]}\n{mark}"


def _readings(uploads: list[Artifact]) -> Iterator[str]:
    """Notes on what was omitted or guessed when the person's files were parsed, since the result depends on that.

    A repository's files are only data, so they get no notes.
    """
    parsed = [file for file in uploads if needs_parsing(file.path)]
    for file in [] if len(uploads) > 5 * MAX_READINGS_NOTED else parsed[:MAX_READINGS_NOTED]:
        if notes := [without_full_stop(note) for note in Document(file).how_it_was_read()]:
            notes[MAX_NOTES_ON_A_READING:] = [_("its preview has more")] * (len(notes) > MAX_NOTES_ON_A_READING)
            yield headed(_("How {path} was read").format(path=file.path), clauses(notes))
