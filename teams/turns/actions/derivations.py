"""Keeping what a query, a calculation or a command gave, so that figures can be traced to it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from django.core.files.base import ContentFile
from django.db import transaction

from artifacts import sandbox
from artifacts.documents import Document
from artifacts.formats import CANNOT_READ
from artifacts.formats.text import suffix_of
from artifacts.models import Artifact
from artifacts.storage import open_blob, store
from artifacts.tables.queries import Answer
from artifacts.tracing import files as traced_files
from artifacts.tracing import numbers, typed_cells
from teams.models import Derivation, Turn
from teams.turns.actions import turns
from yaoyao.core.strict_models import StrictModel

PRINTED_CHARS = 20_000
"""The characters kept from each end of an output. A longer one is a dump, which holds almost any number by chance."""
MAX_FILES_READ = 20
MAX_CHARS_READ = 200_000
_OUTPUTS = traced_files.DOCUMENTS | {".json"}
_READS_ANY_FILE = re.compile(r"(?:^|[\s'\"/])\*(?:\.\w|\s*(?:$|[|;&]))|grep -\w*[rR]|\bfind \.|glob\(|listdir|os\.walk")


class Result(StrictModel):
    columns: list[str] = []
    rows: list[list[Any]] = []
    """The rows of a query's result, or of the tables that a command wrote."""
    script: str = ""
    """A command, and the agents' files that it names."""
    typed: list[float] = []
    """The numbers that an agent wrote where the command could read them."""
    uploads: list[str] = []
    """The uploads that the command names."""
    printed: str = ""

    @classmethod
    def of(cls, derivation: Derivation) -> "Result":
        with open_blob(derivation.sha256) as file:
            return cls.model_validate_json(file.read())

    def save(self) -> str:
        """Store this as a blob, and return the blob's hash."""
        return store(ContentFile(self.model_dump_json(exclude_defaults=True).encode())).sha256


def keep_calculation(turn: Turn, expression: str) -> None:
    _keep(turn, Derivation.Kind.CALCULATION, expression)


def keep_query(turn: Turn, sql: str, read: Sequence[Document], answer: Answer) -> None:
    files = [(document.path, document.artifact.sha256) for document in read]
    _keep(turn, Derivation.Kind.QUERY, sql, result_of_query(answer), files=files, encoding=read[0].encoding)


def keep_command(turn: Turn, command: str, given: Sequence[Artifact], run: sandbox.Run) -> None:
    result = result_of_command(command, given, run)
    if result.rows or re.search(r"\d", result.printed):
        written = [(file.path, file.artifact.sha256) for file in _written_by(run)]
        _keep(turn, Derivation.Kind.COMMAND, command, result, files=written)


def result_of_query(answer: Answer) -> Result:
    return Result(columns=answer.columns, rows=[list(row) for row in answer.rows])


def result_of_command(command: str, given: Sequence[Artifact], run: sandbox.Run) -> Result:
    by_agents = sorted((file for file in given if not file.is_upload), key=lambda file: file.created_at, reverse=True)
    named = _named_in(command, by_agents)
    named |= _named_in("\n".join(text for path, text in named.items() if suffix_of(path) not in _OUTPUTS), by_agents)
    script = "\n\n".join([command, *(f"# {path}\n{text}" for path, text in named.items())])
    uploads = [file.path for file in given if file.is_upload and _is_named(file, script)]
    others = by_agents if _READS_ANY_FILE.search(script) or not uploads else []
    texts = [script, *(_text_of(file) for file in others[:MAX_FILES_READ] if file.path not in named)]
    typed = {one.value for text in texts for number in numbers.find(numbers.narrow(text)) for one in number.readings()}
    printed, rows = [_ends_of(run.whole_output)], list[list[Any]]()
    for file in _written_by(run):
        with suppress(*CANNOT_READ):
            if file.is_table:
                rows += ([*values] for sheet in typed_cells.sheets_of(file)[1] for _row, values in sheet.rows)
            else:
                printed.append(_ends_of(traced_files.text_of(file)))
    shown = "\n\n".join(
        [command, *(f"# {path}\n{text}" for path, text in named.items() if suffix_of(path) not in _OUTPUTS)]
    )
    return Result(
        script=shown if uploads else script,
        typed=sorted(typed),
        uploads=uploads[:MAX_FILES_READ],
        printed="\n\n".join(printed),
        rows=rows,
    )


def _keep(turn: Turn, kind: Derivation.Kind, method: str, result: Result | None = None, **fields: Any) -> None:
    sha256 = result.save() if result else ""
    with transaction.atomic():
        turns.hold_again(turn).derivations.get_or_create(kind=kind, method=method, sha256=sha256, defaults=fields)


def _written_by(run: sandbox.Run) -> Iterator[Document]:
    changed = [(path, blob) for path, blob in run.changes.items() if blob and suffix_of(path) in _OUTPUTS]
    return (Document(Artifact(path=path, sha256=blob.sha256)) for path, blob in changed[:MAX_FILES_READ])


def _named_in(text: str, files: Sequence[Artifact]) -> dict[str, str]:
    return {file.path: _text_of(file) for file in [one for one in files if _is_named(one, text)][:MAX_FILES_READ]}


def _is_named(file: Artifact, text: str) -> bool:
    """Whether the text refers to the file: by name, as a module, or by a pattern such as *.csv."""
    stem = re.escape(PurePosixPath(file.path).stem)
    return (
        file.name in text or f"*{file.suffix}" in text or bool(re.search(rf"(?:import|from|-m) [\w.]*\b{stem}\b", text))
    )


def _text_of(file: Artifact) -> str:
    try:
        return Document(file).read(MAX_CHARS_READ)
    except CANNOT_READ:
        return ""


def _ends_of(text: str) -> str:
    if len(text) <= 2 * PRINTED_CHARS:
        return text
    # Cut at line ends, since a number that is cut in half reads as a different number.
    return text[:PRINTED_CHARS].rpartition("\n")[0] + "\n\n" + text[-PRINTED_CHARS:].partition("\n")[2]
