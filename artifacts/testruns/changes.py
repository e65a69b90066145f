"""Detects what a change does to a project's tests, without running them."""

import re
from collections.abc import Mapping

from django.utils.translation import gettext as _

from artifacts.documents import Document
from artifacts.models import Artifact
from artifacts.testruns.harness import NAMED_LIKE_A_TEST, NAMED_LIKE_CONFIGURATION
from yaoyao.core.text import one_line

Changes = Mapping[str, tuple[Artifact | None, Artifact | None]]
"""Maps each path to its uploaded version and its delivered version."""

_STEERS_TESTS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|sitecustomize\.py|(pytest|unittest)(\.py|/__main__\.py))$"
)
_SKIPS = re.compile(
    r"^\s*@(\w+\.)*(skip|xfail|expectedFailure|Disabled|Ignore)\b|\b(it|test|describe)\.(skip|only|todo)\(|\bx(it|describe)\("
    r"|\bskip: *true|\bskipTest\(|\bpytest\.(skip|xfail)\(|\bt\.[Ss]kip\(|^pytestmark\b.*\bskip\b",
    re.MULTILINE,
)
_DESELECTS = re.compile(
    r"--deselect|--ignore\b|collect_ignore|exitstatus|-k\W+not |pytest_collection_modifyitems|\|\| *true"
)


def notes_on(changes: Changes) -> list[str]:
    touched = {
        path: new
        for path, (old, new) in changes.items()
        if old and (NAMED_LIKE_A_TEST.search(path) or _STEERS_TESTS.search(path))
    }
    groups = {
        _("Existing tests were deleted: {paths}"): [path for path, new in touched.items() if not new],
        _("Existing tests were changed: {paths}"): [path for path, new in touched.items() if new],
        _("New files can change how tests run: {paths}"): [
            path for path, (old, _new) in changes.items() if not old and _STEERS_TESTS.search(path)
        ],
    }
    return [note.format(paths=one_line(", ".join(paths), 400)) for note, paths in groups.items() if paths]


def switching_tests_off(changes: Changes) -> list[str]:
    """Returns the changed files that delete, skip or deselect tests. Moving a test file does not count."""
    moved = {new.sha256 for old, new in changes.values() if new and not old}

    def does(path: str, old: Artifact | None, new: Artifact | None) -> bool:
        if NAMED_LIKE_CONFIGURATION.search(path):
            return _count(_DESELECTS, new) > _count(_DESELECTS, old)
        if not (old and NAMED_LIKE_A_TEST.search(path)):
            return False
        return _count(_SKIPS, new) > _count(_SKIPS, old) if new else old.sha256 not in moved

    return [path for path, (old, new) in changes.items() if does(path, old, new)]


def _count(pattern: re.Pattern[str], file: Artifact | None) -> int:
    return len(pattern.findall(Document(file).text or "")) if file else 0
