"""What the server's checks found in certain file versions."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Protocol

from artifacts.checks import Check, Outcome, running
from artifacts.documents import Document
from artifacts.formats import patches
from artifacts.formats.text import SOURCE_SUFFIXES
from artifacts.paths import PATCH_PATH
from artifacts.scripts import build_scripts
from teams.reviews.models import Criterion
from yaoyao.core.strict_models import StrictModel

MEANT_TO_BE_EMPTY = {"__init__.py", "__init__.pyi", "py.typed", ".gitkeep", ".keep", ".nojekyll"}


class FileFact(StrictModel):
    id: str
    path: str
    sha256: str
    is_valid: bool
    is_source: bool
    is_build_script: bool = False


class Inspection(StrictModel):
    """These checks, run on these file versions. It is made outside any transaction."""

    files: list[FileFact]
    checks: list[Check | None]
    outcomes: list[Outcome | None]
    tree: str = ""
    """A digest of the topic's other files too, if a command or the patch depended on them."""
    notes: list[str] = []
    regressions: dict[str, str] = {}
    """By accepted assignment, how its checks fail on these files."""
    test_changes: list[str] = []
    """The person's tests and runner files whose changes need a person's approval."""
    test_diff: str = ""
    has_claims: bool = False
    tracing: str | None = None
    """The id of what the tracer found. None if the files have no claims, or the goal has no sources."""

    @classmethod
    def of(
        cls,
        criteria: Sequence[Criterion],
        documents: Sequence[Document],
        around: running.Surroundings,
        named: Collection[str] = (),
    ) -> "Inspection":
        """`named` are the paths that were handed in. Standards are not held against the working files beside them."""
        has_a_patch = any(document.path == PATCH_PATH for document in documents)
        scripts = set() if has_a_patch else build_scripts(documents, (criterion.text for criterion in criteria))
        files = [
            FileFact(
                id=str(document.artifact.id),
                path=document.path,
                sha256=document.artifact.sha256,
                is_valid=not document.problem,
                is_source=document.artifact.suffix in SOURCE_SUFFIXES,
                is_build_script=document.path in scripts,
            )
            for document in documents
        ]
        wanted = [criterion.rule for criterion in criteria]
        outcomes = [
            running.run(check, documents, around) if check and not check.if_present else None for check in wanted
        ]
        paths = {file.path for file in cls(files=files, checks=wanted, outcomes=outcomes).deliverables(named)}
        # The patch delivers every file that it changes, whether or not that file was named.
        paths.update(*(patches.touched(one.text or "") for one in documents if one.path == PATCH_PATH))
        delivered = [document for document in documents if document.path in paths]
        for place, check in enumerate(wanted):
            if check and check.if_present:
                outcomes[place] = running.run(check, delivered, around)
        return cls(files=files, checks=wanted, outcomes=outcomes)

    def still_holds(self, criteria: Sequence[Criterion], file_ids: set[str]) -> bool:
        return self.checks == [criterion.rule for criterion in criteria] and self.file_ids == file_ids

    def deliverables(self, named: Collection[str]) -> list[FileFact]:
        """The valid files that were named, and any that a check rests on. With none named, all but build scripts.

        Files that are meant to be empty come along with them, but are no delivery by themselves.
        """
        wanted = {PATCH_PATH, *named, *(path for outcome in self.outcomes if outcome for path in outcome.paths)}
        chosen = [file for file in self.valid_files if (file.path in wanted or not named) and not file.is_build_script]
        empty = (
            file for file in self.files if not file.is_valid and PurePosixPath(file.path).name in MEANT_TO_BE_EMPTY
        )
        return chosen and [*chosen, *(file.model_copy(update={"is_source": False}) for file in empty)]

    @property
    def file_ids(self) -> set[str]:
        return {file.id for file in self.files}

    @property
    def valid_files(self) -> list[FileFact]:
        return [file for file in self.files if file.is_valid]

    @property
    def failures(self) -> list[str]:
        return [outcome.detail for outcome in self.outcomes if outcome and outcome.found_a_fault]

    @property
    def obstacle(self) -> str:
        """Why a check could not start, or ""."""
        return next((outcome.detail for outcome in self.outcomes if outcome and not outcome.could_start), "")


class Version(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def sha256(self) -> str: ...


def digest_of(files: Iterable[Version]) -> str:
    """A hash of the files' paths and contents. It does not depend on who wrote the files, or when."""
    return hashlib.sha256(json.dumps(sorted((file.path, file.sha256) for file in files)).encode()).hexdigest()
