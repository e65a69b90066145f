"""Describes the sandbox's programs and packages for a prompt, so that a model wastes no calls on finding out."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from artifacts import sandbox
from artifacts.sandbox import packages
from yaoyao.core.limits import limits

MAX_PACKAGES_NAMED = 40
PROGRAMS = (
    *("python3", "python", "pytest", "node", "npm", "go", "cargo", "java", "ruby", "php", "perl"),
    *("gcc", "make", "git", "bash", "jq", "sqlite3", "rg"),
)


@dataclass(frozen=True)
class Inventory:
    programs: list[str]
    packages: list[str]
    seconds: int


def of(folders: Sequence[str], requirements: Sequence[str]) -> Inventory:
    search_path = ":".join([*(f"{folder}/bin" for folder in folders), *sandbox.SYSTEM_PATH])
    found = {name: Path(path).resolve() for name in PROGRAMS if (path := shutil.which(name, path=search_path))}
    # A symlink may point into a folder that is not mounted in the sandbox.
    seen = {name: path for name, path in found.items() if any(map(path.is_relative_to, [*sandbox.SYSTEM, *folders]))}
    programs = [f"{name} ({path.name})" if name == "python3" else name for name, path in seen.items()]
    named = [*requirements, *packages.installed_in(folders)]
    more = [f"and {len(named) - MAX_PACKAGES_NAMED} more"] * (len(named) > MAX_PACKAGES_NAMED)
    return Inventory(programs, [*named[:MAX_PACKAGES_NAMED], *more], limits.command_seconds)
