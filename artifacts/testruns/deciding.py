"""Decides whether a command proves a change, which requires that the user's own tests still run and pass."""

from collections.abc import Callable, Iterable, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from artifacts.checks import Outcome
from artifacts.documents import Document
from artifacts.models import Artifact
from artifacts.testruns import harness
from artifacts.testruns.recorder import EXAMPLE
from artifacts.testruns.reports import UNNAMED, Tally, TestRun
from yaoyao.core.punctuation import listed
from yaoyao.core.text import one_line

MAX_NAMES_SHOWN = 8

_NO_RUN = TestRun()


def decide(
    command: str,
    uploads: Sequence[Artifact],
    delivered: Sequence[Artifact],
    run: Callable[[Sequence[Artifact]], TestRun],
) -> Outcome:
    """Decides whether the command proves the change.

    `run` runs the command on a set of files, and is called for the delivery, the upload and the deciding run.
    """
    after = run(delivered)
    if why := _fault(after, _NO_RUN):
        return _failed(command, why, after)
    before = run(uploads) if uploads else _NO_RUN
    upload, final = ({file.path: Document(file) for file in files} for files in (uploads, delivered))
    has_own_tests = before.ran or before.broken_files or harness.tests_that_could_not_run(upload, final, before, after)
    if not has_own_tests and (after.runner or not uploads):
        return _passed(_established(after, before))

    if before.runner and not (after.runner or after.output):
        return _failed(command, _("ran no test"), after)

    restored = harness.harness(command, upload, final, before, after)
    own = {path: file for path, file in final.items() if path not in restored}
    own.update((path, upload[path]) for path in restored & upload.keys())
    deciding = run([file.artifact for file in own.values()]) if restored else after
    why = _fault(deciding, before) or _unloaded(before, deciding, own)
    if not why and before.runner and not after.runner:
        detail = _("Your own tests pass, but after the changes to {paths}, `{command}` no longer reports any test")
        detail = detail.format(command=one_line(command, 80), paths=_some(sorted(restored)))
        return Outcome(passed=True, detail=detail, paths=[], test_changes=sorted(restored))
    if not why:
        return _passed(_established(after, before, deciding))

    new_tests = harness.test_files(final, after) - upload.keys()
    lost = _lost(deciding, before)
    if lost and not deciding.failed and all(EXAMPLE in name for name in lost):
        # Doctests are in the code itself, so they cannot be restored from the upload separately.
        restored |= harness.changed_paths(upload, final) & upload.keys()
    if needed := sorted(restored - new_tests):
        detail = _("`{command}` passes only with the changes to {paths}. With your own tests and runner, it {why}")
        names = {"command": one_line(command, 80), "paths": _some(needed), "why": why}
        return Outcome(passed=True, detail=detail.format(**names), paths=[], test_changes=needed)
    if new_tests:
        why = _("{why}, when it runs without the new tests").format(why=why)
    return _failed(command, why, deciding)


def summary(command: str, run: TestRun) -> str:
    """Summarises the run on the uploaded files, for the lead and the reviewer."""
    why = _fault(run, _NO_RUN)
    how = why or (_("passed {n} tests").format(n=run.passes) if run.runner else _("exited with 0"))
    return f"`{one_line(command, 80)}` {how}" + (f"\n{run.output[-1500:]}" if why else "")


def _fault(run: TestRun, before: TestRun) -> str:
    """What the command did wrong, as the end of a sentence about it, or ""."""
    if run.cut_off:
        return _("was cut off. {why}").format(why=run.cut_off)
    if named := [name for name in run.failed if name != UNNAMED]:
        return _("exited with {n}, and these tests failed: {names}").format(n=run.exit_code, names=_some(named))
    if run.exit_code:
        return _("exited with {n}").format(n=run.exit_code)
    if run.failed:
        return _("exited with 0, although its tests failed")
    if run.ended_early:
        return _("ended before its tests were through")
    if (run.runner or before.runner) and not run.passes:
        return _("ran no test")
    if lost := _lost(run, before):
        if lost == [UNNAMED]:
            return _("ran {now} tests, where it ran {then} before").format(now=run.ran, then=before.ran)
        return _("skipped or left out tests that ran before: {names}").format(names=_some(filter(None, lost)))
    return ""


def _lost(run: TestRun, before: TestRun) -> list[str]:
    """The tests that ran before, and do not pass now."""
    return [name for name, tally in before.tests.items() if _is_lost(name, tally, run, before)]


def _is_lost(name: str, then: Tally, run: TestRun, before: TestRun) -> bool:
    now = run.tests.get(name, Tally())
    if name == UNNAMED:
        return run.passes < then.ran if len(before.tests) == 1 else False
    if name.endswith("[]"):
        return bool(then.ran) and (not now.passed or now.skipped > then.skipped)
    return now.passed < then.ran


def _unloaded(before: TestRun, run: TestRun, tree: harness.Tree) -> str:
    """Reports the test files that failed to load before and still run no tests.

    Such a file has no earlier test names to compare.
    """
    loaded = harness.test_files(tree, run.model_copy(update={"test_files": []} if run.runner == "TAP" else {}))
    if silent := [path for path in before.broken_files if path in tree and path not in loaded]:
        return _("ran no test of {paths}").format(paths=_some(silent))
    return ""


def _established(after: TestRun, before: TestRun, deciding: TestRun | None = None) -> str:
    if not after.runner:
        return _("It exited with 0. The server cannot read this command's results, so it does not know what it tested")
    if deciding is None:
        message = ngettext(
            "{n} test passes. The team wrote it: the upload had none that ran",
            "{n} tests pass. The team wrote them: the upload had none that ran",
            after.passes,
        )
        return message.format(n=after.passes)
    counts = {"n": deciding.passes, "failed": len(before.failed), "new": max(0, after.passes - deciding.passes)}
    return _("Your own tests pass: {n} ran, {failed} failed before the work, and the team added {new}").format(**counts)


def _passed(detail: str) -> Outcome:
    return Outcome(passed=True, detail=detail, paths=[])


def _failed(command: str, why: str, run: TestRun) -> Outcome:
    return Outcome(passed=False, detail=f"`{one_line(command, 80)}` {why}\n{run.output}".strip(), paths=[])


def _some(names: Iterable[str]) -> str:
    shown = [one_line(name, 120) for name in names]
    if (hidden := len(shown) - MAX_NAMES_SHOWN) > 0:
        shown[MAX_NAMES_SHOWN:] = [_("and {count} more").format(count=hidden)]
    return listed(shown)
