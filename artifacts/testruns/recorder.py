"""Records what unittest and pytest run.

The sandbox loads this module into each Python process as `sitecustomize`. It runs on the user's Python, so it uses only
the standard library. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

REPORT = "/tmp/.test-report"
ROOT = "/work/"
EXAMPLE = " >>> "
# This variable is set while tests run. A run that a test starts is not recorded, because its failures may be intended.
NESTED = "YAOYAO_TESTS_ARE_RUNNING"

_results: dict[str, str] = {}
_files: set[str] = set()
_broken: set[str] = set()


def _write(**entry: object) -> None:
    import json

    with open(REPORT, "a") as report:  # noqa: PTH123
        report.write(json.dumps(entry) + "\n")


def _begin(runner: str) -> bool:
    if NESTED in os.environ:
        return False
    os.environ[NESTED] = "1"
    for collected in (_results, _files, _broken):
        collected.clear()
    _write(event="begin", runner=runner)
    return True


def _end(planned: int, runner_files: Iterable[object]) -> None:
    os.environ.pop(NESTED, None)
    main = getattr(sys.modules["__main__"], "__file__", "")
    _write(
        event="end",
        results=_results,
        stopped_short=len(_results) < planned,
        test_files=_in_the_project(_files),
        runner_files=_in_the_project([main, *runner_files, *_patchers()]),
        broken_files=_in_the_project(_broken),
    )


def _in_the_project(paths: Iterable[object]) -> list[str]:
    whole = (os.path.abspath(str(path)) for path in paths if path)  # noqa: PTH100
    return sorted({path[len(ROOT) :] for path in whole if path.startswith(ROOT)})


def _patchers() -> Iterator[str]:
    """The files whose functions have replaced those of the test frameworks."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in {"unittest", "pytest", "_pytest"}:
            members = list(vars(module).values())
            members += [inner for one in members if type(one) is type for inner in vars(one).values()]
            functions = (one for one in members if type(one) is type(_patchers))
            yield from (one.__code__.co_filename for one in functions if not one.__code__.co_filename.startswith("<"))


def _record_unittest(runner: Any) -> None:
    run = runner.TextTestRunner.run

    def recorded_run(self: Any, suite: Any) -> Any:
        if not _begin("unittest"):
            return run(self, suite)
        make_result = self._makeResult
        self._makeResult = lambda: _noting_starts(make_result())
        result = run(self, suite)
        for status, entries in [
            ("skipped", result.skipped + result.expectedFailures),
            ("failed", result.failures + result.errors),
        ]:
            _results.update((name, status) for test, _why in entries for name in _names_of(test))
        _end(len(_results) + result.shouldStop, [])
        return result

    runner.TextTestRunner.run = recorded_run


def _noting_starts(result: Any) -> Any:
    start = result.startTest

    def start_test(test: Any) -> None:
        if type(test).__name__ == "_FailedTest":
            _broken.update(f"{root}{test._testMethodName.replace('.', '/')}.py" for root in (ROOT, f"{sys.path[0]}/"))
        else:
            _files.add(getattr(sys.modules.get(type(test).__module__), "__file__", ""))
            _results.update(dict.fromkeys(_names_of(test), "passed"))
        start(test)

    result.startTest = start_test
    return result


def _names_of(test: Any) -> list[str]:
    test = getattr(test, "test_case", test)  # A subtest counts for its test.
    if not hasattr(test, "_testMethodName") or type(test).__name__ == "_FailedTest":
        return [""]
    return _examples_in(test.id(), getattr(test, "_dt_test", None)) or [test.id()]


def _examples_in(name: str, doctest: Any) -> list[str]:
    """Names each doctest example as a test, by its source and output, because it shares a file with the code."""
    return [f"{name}{EXAMPLE}{one.source.strip()} → {one.want.strip()}." for one in doctest.examples] if doctest else []


def _record_pytest(config: Any) -> None:
    prepare = config.get_config

    def get_config(*arguments: Any, **options: Any) -> Any:
        made = prepare(*arguments, **options)
        if NESTED not in os.environ:
            made.pluginmanager.register(_PytestPlugin())
        return made

    config.get_config = get_config


class _PytestPlugin:
    def pytest_sessionstart(self, session: Any) -> None:
        self.root = str(session.config.rootdir)
        self.examples: dict[str, list[str]] = {}
        _begin("pytest")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            _broken.add(f"{self.root}/{report.nodeid}")
            _results[""] = "failed"

    def pytest_itemcollected(self, item: Any) -> None:
        self.examples[item.nodeid] = _examples_in(item.nodeid, getattr(item, "dtest", None))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if not (examples := self.examples.get(report.nodeid)):
            _files.add(f"{self.root}/{report.nodeid.partition('::')[0]}")
        for name in examples or [report.nodeid]:
            if _results.get(name) != "failed" and (report.when == "call" or not report.passed):
                _results[name] = report.outcome

    def pytest_sessionfinish(self, session: Any) -> None:
        modules = (
            one if type(one) is type(sys) else sys.modules.get(type(one).__module__)
            for one in session.config.pluginmanager.get_plugins()
        )
        files = [getattr(session.config, "inipath", ""), *(getattr(one, "__file__", "") for one in modules)]
        _end(len(getattr(session, "items", [])), files)


class _AfterImport:
    """An import hook that patches a test framework only once it is imported, so that other programs are unaffected."""

    hooks = {"unittest.runner": _record_unittest, "_pytest.config": _record_pytest}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in self.hooks else None
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                self.hooks[name](module)

            spec.loader.exec_module = exec_module
        return spec


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _AfterImport())
