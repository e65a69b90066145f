"""Parses a file into a small database of its text and tables. This module does not need Django's database."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

from artifacts.formats import text as formats
from artifacts.formats.content import Note, Picture
from artifacts.tables import loading, reading
from artifacts.tables.loading import LoadedTable
from yaoyao.process.isolation import start_clock

VERSION = 1
"""Increase this when a reader changes, so that stored files are parsed again."""
PIECE_CHARS = 100_000


@dataclass
class Outline:
    """Everything known about a parsed file apart from its text and rows. `Content` explains the fields."""

    notes: list[Note] = field(default_factory=list)
    tables: list[LoadedTable] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    page_starts: list[int] = field(default_factory=list)
    scanned_pages: list[int] = field(default_factory=list)
    page_breaks: int = 0
    words: int | None = None
    formula_errors: list[str] = field(default_factory=list)


def needs_parsing(path: str) -> bool:
    return formats.suffix_of(path) in {*formats.READERS, *reading.SUFFIXES}


def parse(path: str, source: str, target: str, encoding: str) -> None:
    """Parses the file at `source` into a new database at `target`."""
    with Path(source).open("rb") as file, closing(sqlite3.connect(target)) as database:
        content = formats.read(path, file, encoding)
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
            "CREATE TABLE _outline (json); CREATE TABLE _text (piece)"
        )
        if formats.suffix_of(path) in formats.READERS:
            pieces = ([content.text[at : at + PIECE_CHARS]] for at in range(0, len(content.text), PIECE_CHARS))
            database.executemany("INSERT INTO _text VALUES (?)", pieces)
        else:
            content.sheets = [reading.sheet_in(path, content.text)]
        content.text = ""
        tables = (loading.load(database, f"_sheet{place}", path, sheet) for place, sheet in enumerate(content.sheets))
        outline = Outline(
            content.notes,
            list(filter(None, tables)),
            content.pictures,
            content.page_starts,
            content.scanned_pages,
            content.page_breaks,
            content.words,
            content.formula_errors,
        )
        database.execute("INSERT INTO _outline VALUES (?)", [json.dumps(asdict(outline))])
        database.commit()


def parse_in_time(path: str, source: str, target: str, encoding: str) -> None:
    """Runs `parse` with a time limit. Call it only in a child process."""
    start_clock(times=12)
    parse(path, source, target, encoding)
