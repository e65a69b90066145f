"""Which files of a tree its .gitignore files leave out."""

from collections.abc import Collection, Mapping
from functools import cache, partial
from pathlib import PurePosixPath
from typing import BinaryIO

from pathspec import GitIgnoreSpec

from yaoyao.process.isolation import isolated, start_clock

NAME = ".gitignore"
ALREADY_FILTERED = b"ignored files left out"
"""The comment of a zip that is to be imported whole."""
# fmt: off
ALWAYS = frozenset({
    ".DS_Store", ".git", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".venv", "__MACOSX", "__pycache__",
    "node_modules",
})
# fmt: on


class Ignores:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.specs: dict[PurePosixPath, GitIgnoreSpec] = {}
        self._hides_folder = cache(partial(self.hides, is_folder=True))
        for path, content in files.items():
            self.add(path, content)

    def add(self, path: str, content: bytes) -> None:
        lines = content.decode("utf-8-sig", "replace").splitlines()
        self.specs[PurePosixPath(path).parent] = GitIgnoreSpec.from_lines(filter(_is_valid, lines))

    def hides(self, path: str, *, is_folder: bool = False) -> bool:
        """Whether the path is ignored.

        As in git, the nearest .gitignore wins, and nothing in an ignored folder can be re-included.
        """
        folder = path.rstrip("/").rpartition("/")[0]
        return (bool(folder) and self._hides_folder(folder)) or self._hides_itself(PurePosixPath(path), is_folder)

    def _hides_itself(self, path: PurePosixPath, is_folder: bool) -> bool:
        for folder in path.parents:
            if spec := self.specs.get(folder):
                is_hidden = spec.check_file(f"{path.relative_to(folder)}{'/' * is_folder}").include
                if is_hidden is not None:
                    return is_hidden or path.name == ".git"
        return path.name in ALWAYS


def hidden_among(paths: Collection[str], ignore_files: Mapping[str, bytes]) -> set[str]:
    """Returns the ignored paths.

    Patterns are matched in a child process, because one with many stars can backtrack forever.
    """
    if paths and ignore_files:
        return isolated(_hidden_in_time, list(paths), ignore_files)
    return set(filter(Ignores({}).hides, paths))


def tracked_in(git_index: BinaryIO) -> set[str]:
    """Returns the paths in a repository's index. An unreadable index counts as empty."""
    from dulwich.index import read_index

    try:
        paths = {entry.name.decode(errors="replace") for entry in read_index(git_index)}
    except Exception:
        return set()
    return {path for path in paths if ".git" not in path.split("/")}


def is_ignore_file(path: str) -> bool:
    return PurePosixPath(path).name == NAME


def _hidden_in_time(paths: list[str], ignore_files: Mapping[str, bytes]) -> set[str]:
    start_clock(times=3)
    return set(filter(Ignores(ignore_files).hides, paths))


def _is_valid(line: str) -> bool:
    """Whether a pattern can be parsed. git skips a broken pattern."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except Exception:
        return False
