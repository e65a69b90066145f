"""Which files of a tree its .gitignore files leave out."""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from yaoyao.core.isolation import isolated, start_clock

NAME = ".gitignore"
# fmt: off
ALWAYS = frozenset({
    ".DS_Store", ".git", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".venv", "__MACOSX", "__pycache__",
    "node_modules",
})
# fmt: on


class Ignores:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.specs: dict[PurePosixPath, GitIgnoreSpec] = {}
        self._hides_itself = cache(self._hides_itself)  # type: ignore[method-assign]
        for path, content in files.items():
            self.add(path, content)

    def add(self, path: str, content: bytes) -> None:
        lines = content.decode("utf-8-sig", "replace").splitlines()
        self.specs[PurePosixPath(path).parent] = GitIgnoreSpec.from_lines(filter(_is_valid, lines))

    def hides(self, path: str, *, is_folder: bool = False) -> bool:
        """As in git, the nearest .gitignore wins, and nothing comes back out of an ignored folder."""
        whole = PurePosixPath(path)
        return any(self._hides_itself(part, is_folder or part != whole) for part in [*whole.parents[:-1], whole])

    def _hides_itself(self, path: PurePosixPath, is_folder: bool) -> bool:
        for folder in path.parents:
            if spec := self.specs.get(folder):
                is_hidden = spec.check_file(f"{path.relative_to(folder)}{'/' * is_folder}").include
                if is_hidden is not None:
                    return is_hidden or path.name == ".git"
        return path.name in ALWAYS


def hidden_among(paths: Collection[str], ignore_files: Mapping[str, bytes]) -> set[str]:
    """In a child process, since a pattern with many stars can backtrack for ever."""
    if paths and ignore_files:
        return isolated(_hidden_in_time, list(paths), ignore_files)
    return set(filter(Ignores({}).hides, paths))


def is_ignore_file(path: str) -> bool:
    return PurePosixPath(path).name == NAME


def _hidden_in_time(paths: list[str], ignore_files: Mapping[str, bytes]) -> set[str]:
    start_clock(times=3)
    return set(filter(Ignores(ignore_files).hides, paths))


def _is_valid(line: str) -> bool:
    """git passes over a broken pattern."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except Exception:
        return False
