"""Separates the test harness (tests, their helpers, runner scripts and configuration) from the code under test.

The main evidence is what the runs were seen to use, then what the command starts. Conventional file names only add to
that.
"""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from artifacts.documents import Document
from artifacts.formats.text import SOURCE_SUFFIXES
from artifacts.testruns.reports import TestRun

Tree = Mapping[str, Document]

MAX_NAMES_SOUGHT = 300

NAMED_LIKE_A_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)/|(^|/)(test[_-][^/]*|tests?\.\w+)$"
    r"|([._-](test|spec)|Tests?)\.\w+$"
)
NAMED_LIKE_CONFIGURATION = re.compile(
    r"(^|/)(conftest\.py|(site|user)customize\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|noxfile\.py"
    r"|\.coveragerc|package\.json|\.npmrc|\.mocharc[^/]*|(jest|vitest|ava)\.config\.\w+|(GNU)?[Mm]akefile)$"
    r"|\.(dist|egg)-info/|(^|/)(node_modules/|[^/]*(expected|golden)[^/]*\.(txt|json|csv|out)$)"
)
_IMPORTS_A_FRAMEWORK = re.compile(r"""^(?:import|from) (?:unittest|pytest)\b|["']node:test["']""", re.MULTILINE)
_DECLARES_A_TEST = re.compile(r"\bdef test|\b(?:test|it)\(")
_INTERPRETER = re.compile(r"(python[\d.]*|node|(ba|da|z)?sh|ruby|perl|php|\.|source)$")
_USUAL_PROGRAM = re.compile(r"(__)?main(__)?|app|cli|index|server")
_RUNNERS_MODULES = {*sys.stdlib_module_names, "pytest", "_pytest", "pluggy", "iniconfig", "py", "coverage"}
_CALL_WITH_A_NAME = re.compile(r"""(?:\b(?:test|it|describe|suite)(?:\.\w+)?\(\s*)(["'`])(.{1,200}?)\1""")


def harness(command: str, upload: Tree, final: Tree, before: TestRun, after: TestRun) -> set[str]:
    """The paths, old and new, that the deciding run takes from the upload and not from the delivery."""
    changed = changed_paths(upload, final)
    tests = test_files(upload, before) | tests_that_could_not_run(upload, final, before, after)
    folders = _test_folders(upload, tests)
    seen = {*tests, *before.runner_files, *after.runner_files, *_scripts(command, upload)}
    seen.update(path for path in after.test_files if path not in upload)

    def belongs(path: str) -> bool:
        if path in seen or NAMED_LIKE_A_TEST.search(path) or NAMED_LIKE_CONFIGURATION.search(path):
            return True
        if any(folder in folders for folder in PurePosixPath(path).parents):
            return True
        return bool(_IMPORTS_A_FRAMEWORK.search(upload[path].text or "")) if path in upload else _shadows(path, upload)

    found = set(filter(belongs, changed))
    if before.runner:
        found |= _unused(changed - found, upload, final, tests)
    return found


def changed_paths(upload: Tree, final: Tree) -> set[str]:
    hashes = [{(path, file.artifact.sha256) for path, file in tree.items()} for tree in (upload, final)]
    return {path for path, _sha256 in hashes[0] ^ hashes[1]}


def test_files(tree: Tree, run: TestRun) -> set[str]:
    """Returns the test files that the run named.

    For a runner that names none, these are the files that declare the reported tests.
    """
    found = {path for path in [*run.test_files, *run.broken_files] if path in tree}
    if run.runner.startswith(("TAP", "JUnit")):
        names = {name.rpartition("::")[2] for name in run.tests}
        for path, file in tree.items():
            declared = _CALL_WITH_A_NAME.finditer(file.text or "") if _is_code(path) else ()
            if any(call[2] in names for call in declared):
                found.add(path)
    return found


def tests_that_could_not_run(upload: Tree, final: Tree, before: TestRun, after: TestRun) -> set[str]:
    """Returns the uploaded test files that only the delivery's run reveals.

    A bug such as a syntax error can stop the baseline run before any test.
    """
    known = set() if before.ran else test_files(final, after) & upload.keys()
    return {path for path in known if _DECLARES_A_TEST.search(upload[path].text or "")}


def _test_folders(upload: Tree, tests: set[str]) -> set[PurePosixPath]:
    """Returns the folders in which most of the code is tests. Their other files count as test helpers and data."""
    balance: Counter[PurePosixPath] = Counter()
    for path in upload:
        if _is_code(path) and PurePosixPath(path).stem != "__init__":
            for folder in PurePosixPath(path).parents[:-1]:
                balance[folder] += 1 if path in tests else -2
    return {folder for folder, lead in balance.items() if lead > 0}


def _scripts(command: str, upload: Tree) -> set[str]:
    """The runner scripts that the command starts, directly or through one another."""
    found: set[str] = set()
    recipes = ["Makefile"] * bool(re.search(r"\bmake\b", command))
    recipes += ["package.json"] * bool(re.search(r"\b(npm|yarn|pnpm)\b", command))
    texts = [command, *(upload[path].text or "" for path in recipes if path in upload)]
    while texts:
        for path, has_arguments in _started_by(texts.pop(), upload):
            if path not in found and _is_runner(path, has_arguments, upload):
                found.add(path)
                texts += [upload[path].text or ""] if _is_shell(path, upload) else []
    return found


def _started_by(script: str, upload: Tree) -> Iterator[tuple[str, bool]]:
    """Each file that a line of the script executes, and whether it is given arguments or piped."""
    for piece in re.split(r"&&|\|\||[;\n]|\":\s*\"", script):
        words: list[str] = []
        with suppress(ValueError):
            words = shlex.split(piece.strip().lstrip("@").rstrip('",'), comments=True)
        for at, word in enumerate(words):
            if "=" in word or word.startswith("-") or word in {"exec", "env"} or _INTERPRETER.match(_name(word)):
                continue
            module = word.replace(".", "/")
            candidates = [f"{module}.py", f"{module}/__main__.py"] if "-m" in words[:at] else [word.removeprefix("./")]
            yield from ((path, at + 1 < len(words)) for path in candidates if path in upload)
            break


def _is_runner(path: str, has_arguments: bool, upload: Tree) -> bool:
    """Whether the file is a test runner, rather than the program under test, as in `python3 cli.py --version`."""
    stem = PurePosixPath(path).stem.lower()
    if re.search("test|check|verif|valid|^ci$|lint", stem):
        return True
    others = {other for other in upload if other != path and _is_code(other)}
    if _is_shell(path, upload):
        return bool(others) and not has_arguments
    is_driver = any(_mentions(upload[path].text or "", other) for other in others)
    return is_driver and not has_arguments and not _USUAL_PROGRAM.fullmatch(stem)


def _shadows(path: str, upload: Tree) -> bool:
    """Whether a new file would be imported in place of a module of Python or of its test runners."""
    top = PurePosixPath(path.removeprefix("src/")).parts[0]
    is_known = any(old.removeprefix("src/").startswith(f"{top}/") for old in upload)
    return path.endswith(".py") and top.removesuffix(".py") in _RUNNERS_MODULES and not is_known


def _unused(changed: set[str], upload: Tree, final: Tree, tests: Iterable[str]) -> set[str]:
    """Returns new code outside the project's folders that nothing refers to. Only test discovery could load it."""
    folders = {folder for path in upload if _is_code(path) for folder in PurePosixPath(path).parents[:-1]}
    folders.discard(PurePosixPath("src"))
    unused = {
        path
        for path in changed
        if path not in upload and _is_code(path) and folders.isdisjoint(PurePosixPath(path).parents)
    }
    if not unused or len(unused) > MAX_NAMES_SOUGHT:
        return set()
    users = [*(upload[path] for path in tests), *(final[path] for path in final.keys() - unused if _is_code(path))]
    users = [one for one in users if one.path in upload or one.path in changed]
    while users and unused:
        text = users.pop().text or ""
        used = {path for path in unused if _mentions(text, path)}
        unused -= used
        users += (final[path] for path in used)
    return unused


def _mentions(text: str, path: str) -> bool:
    """Whether the text mentions the file by its own name or by its package's name."""
    parts = PurePosixPath(path.removeprefix("src/"))
    names = {parts.stem, *parts.parts[:-1][:1]} - {"__init__"}
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names if name in text)


def _is_code(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in {*SOURCE_SUFFIXES, ".cjs"}


def _is_shell(path: str, upload: Tree) -> bool:
    return path.endswith(".sh") or bool(re.match(r"#!.*sh\b", upload[path].text or ""))


def _name(word: str) -> str:
    return word.rpartition("/")[2]
