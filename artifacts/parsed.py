"""A file that has been parsed into a small database, from which its text and its tables are read."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from pydantic import TypeAdapter

from artifacts import parsing
from artifacts.formats import Damaged, NoTextLayer
from artifacts.formats import text as formats
from artifacts.parsing import Outline
from yaoyao.process import heartbeat
from yaoyao.process.isolation import Crashed, isolated

MAX_BYTES_PARSED_IN_PROCESS = 200_000
"""The largest CSV that is parsed in this process. A larger one would block every other thread."""
_OUTLINE = TypeAdapter(Outline)


@dataclass(frozen=True)
class Parsed:
    path: str
    location: str
    """The path of the parsed database, which is valid until the context manager that returned it exits."""

    def outline(self) -> Outline:
        with self._connect() as database:
            return _OUTLINE.validate_json(database.execute("SELECT json FROM _outline").fetchone()[0])

    def text(self, length: int | None = None) -> str:
        """Returns the file's text, up to `length` characters."""
        pieces = -1 if length is None else length // parsing.PIECE_CHARS + 1
        with self._connect() as database:
            text = "".join(piece for (piece,) in database.execute("SELECT piece FROM _text LIMIT ?", [pieces]))
        if text.isspace() and self.outline().scanned_pages:
            raise NoTextLayer(path=self.path)
        return text[:length]

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{Path(self.location).as_uri()}?immutable=1", uri=True))


@contextmanager
def of_file(path: str, file: IO[bytes]) -> Iterator[Parsed]:
    with copied(file) as location, of_location(path, location) as parsed:
        yield parsed


@contextmanager
def of_location(path: str, source: str, encoding: str = "") -> Iterator[Parsed]:
    """Parses a file. `path` is its name in the tree, and `source` is its location on disk."""
    with NamedTemporaryFile() as target:
        is_small = Path(source).stat().st_size <= MAX_BYTES_PARSED_IN_PROCESS
        if is_small and formats.suffix_of(path) not in formats.READERS:
            parsing.parse(path, source, target.name, encoding)
        else:
            try:
                isolated(parsing.parse_in_time, path, source, target.name, encoding)
            except Crashed:
                raise Damaged(path=path, kind=formats.suffix_of(path)) from None
        heartbeat.beat()
        yield Parsed(path, target.name)


def opening_text(path: str, file: IO[bytes], length: int) -> str:
    """Returns up to `length` characters from the start of a file that is not stored."""
    if formats.suffix_of(path) not in formats.READERS:
        return formats.read_opening(path, file, length).text
    with of_file(path, file) as parsed:
        return parsed.text(length)


@contextmanager
def copied(file: IO[bytes]) -> Iterator[str]:
    """Copies the file to a temporary file, and yields the copy's path."""
    with NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        yield copy.name
