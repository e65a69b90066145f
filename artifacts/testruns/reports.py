"""Running a command, and reading which tests ran in it: from our recorder, JUnit XML, TAP or a summary line."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import ParseError

from artifacts import sandbox
from artifacts.models import Artifact
from artifacts.testruns import recorder
from yaoyao.core.strict_models import StrictModel, without_nuls

UNNAMED = ""
"""Stands for tests that are only counted, and for errors outside any test."""

_TAP_TEST = re.compile(r"^( *)(not )?ok\b(?: +\d+)?(?: +-)? *(.*?)(?: *(?<!\\)# *(skip|todo)\S*.*)?$", re.IGNORECASE)
_TAP_PLAN = re.compile(r"^1\.\.(\d+)", re.MULTILINE)
_UNITTEST_SUMMARY = re.compile(r"^Ran (\d+) tests? in [\d.]+s\n\n(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_PYTEST_SUMMARY = re.compile(r"^=* ?((?:\d+ [a-z]+(?:, )?)+|no tests ran) in [\d.]+s", re.MULTILINE)
_PARAMETERS = re.compile(r"\[.*\]$", re.DOTALL)


class Tally(StrictModel):
    """How often the tests of one name ended in each way."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def ran(self) -> int:
        return self.passed + self.failed


class TestRun(StrictModel):
    __test__ = False

    exit_code: int | None = None
    """None if a limit stopped the command."""
    output: str = ""
    cut_off: str = ""
    runner: str = ""
    """Empty if the command reported no tests in a form that the server reads."""
    tests: dict[str, Tally] = {}
    ended_early: bool = False
    test_files: list[str] = []
    runner_files: list[str] = []
    """The plugins, configuration and scripts that were seen to steer the run."""
    broken_files: list[str] = []
    """Test files that could not be loaded."""

    @property
    def failed(self) -> list[str]:
        return [name for name, tally in self.tests.items() if tally.failed]

    @property
    def passes(self) -> int:
        return sum(tally.passed for tally in self.tests.values())

    @property
    def ran(self) -> int:
        return sum(tally.ran for tally in self.tests.values())


@dataclass
class _Report:
    runner: str
    results: list[tuple[str, str, int]] = field(default_factory=list)
    """Each result is a test's name, its status, and how many times it had that status."""
    ended_early: bool = False
    files: dict[str, list[str]] = field(default_factory=dict)


def run_tests(command: str, files: Sequence[Artifact], environment: sandbox.Environment) -> TestRun:
    """Runs the command and reads its test results. Raises NoSandbox if the command cannot start."""
    run = sandbox.run_recorded(command, files, environment, Path(recorder.__file__), recorder.REPORT)
    recorded = run.reports.pop(recorder.REPORT, "")
    printed = run.reports.pop(sandbox.OUTPUT, "")
    found = [*_recorded(recorded), *_tap(printed)] or [*_junit([*run.reports.values(), printed])] or _counted(printed)

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in found:
        for name, status, times in report.results:
            # A test's parameters may come from the code under test, so its cases are counted under one name.
            counts[_PARAMETERS.sub("[]", name)][status] += times
    kinds = ("test_files", "runner_files", "broken_files")
    facts = {
        "runner": ", ".join(dict.fromkeys(report.runner for report in found)),
        "tests": {name: dict(count) for name, count in counts.items() if count.total()},
        "ended_early": any(report.ended_early for report in found),
        **{kind: sorted({path for report in found for path in report.files.get(kind, [])}) for kind in kinds},
    }
    return TestRun(exit_code=run.exit_code, output=run.output, cut_off=run.cut_off, **without_nuls(facts))


class _Entry(StrictModel):
    event: str
    runner: str = ""
    results: dict[str, str] = {}
    stopped_short: bool = False
    test_files: list[str] = []
    runner_files: list[str] = []
    broken_files: list[str] = []


def _recorded(lines: str) -> list[_Report]:
    reports: list[_Report] = []
    # The command could write to this file too, so a malformed entry leaves its run marked as unfinished.
    for line in lines.splitlines():
        with suppress(ValueError, RecursionError, StopIteration):
            entry = _Entry.model_validate(json.loads(line))
            if entry.event == "begin":
                reports.append(_Report(entry.runner[:20], ended_early=True))
                continue
            report = next(one for one in reports if not one.files)
            report.results = [(name, how, 1) for name, how in entry.results.items() if how in Tally.model_fields]
            report.ended_early = entry.stopped_short
            report.files = entry.model_dump(include={"test_files", "runner_files", "broken_files"})
    return reports


def _tap(output: str) -> list[_Report]:
    plans = [int(count) for count in _TAP_PLAN.findall(output)]
    if not (plans or "TAP version 1" in output):
        return []
    report, outermost = _Report("TAP"), 0
    for line in output.splitlines():
        if found := _TAP_TEST.match(line[:1000]):
            indent, failed, name, directive = found.groups()
            outermost += not indent
            status = "skipped" if directive else "failed" if failed else "passed"
            # Node reports a file under its own name when the file ran no test, or did not load.
            if name.startswith(recorder.ROOT):
                named = report.files.setdefault("broken_files" if failed else "test_files", [])
                named.append(name.removeprefix(recorder.ROOT))
                report.results.append((UNNAMED, status, int(bool(failed))))
            else:
                report.results.append((name, status, 1))
    report.ended_early = not plans or outermost < sum(plans) or "\nBail out!" in output
    return [report]


def _junit(texts: Iterable[str]) -> Iterator[_Report]:
    from defusedxml import ElementTree

    for text in texts:
        start, end = text.find("<testsuite"), text.rfind("</testsuite")
        with suppress(ParseError, ValueError):
            root = ElementTree.fromstring(text[start : text.index(">", end) + 1] if 0 <= start < end else "")
            report = _Report("JUnit XML", files={"test_files": []})
            for case in root.iter("testcase"):
                marks = {child.tag for child in case}
                status = "failed" if marks & {"failure", "error"} else "skipped" if "skipped" in marks else "passed"
                name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
                report.results.append((name, status, 1))
                report.files["test_files"] += filter(None, [case.get("file", "").removeprefix(recorder.ROOT)])
            yield report


def _counted(output: str) -> list[_Report]:
    """Reads test counts from summary lines, for a Python process that was started without the recorder."""
    reports = []
    for total, rest in _UNITTEST_SUMMARY.findall(output):
        parts = Counter({name: int(count) for name, count in re.findall(r"(\w[\w ]*)=(\d+)", rest)})
        failed, skipped = parts["failures"] + parts["errors"], parts["skipped"] + parts["expected failures"]
        reports.append(_summary("unittest", max(0, int(total) - failed - skipped), min(failed, int(total)), skipped))
    for summary in _PYTEST_SUMMARY.findall(output):
        parts = Counter({name: int(count) for count, name in re.findall(r"(\d+) (\w+)", summary)})
        failed = parts["failed"] + parts["error"] + parts["errors"]
        reports.append(_summary("pytest", parts["passed"], failed, parts["skipped"] + parts["xfailed"]))
    return reports


def _summary(runner: str, passed: int, failed: int, skipped: int) -> _Report:
    return _Report(runner, [(UNNAMED, "passed", passed), (UNNAMED, "failed", failed), (UNNAMED, "skipped", skipped)])
