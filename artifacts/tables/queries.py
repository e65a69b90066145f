"""Read-only SQL over one file's tables, in a database that holds nothing else. Call `run` isolated."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache, partial
from io import BytesIO
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable
from artifacts.tables.layout import Table
from artifacts.tables.reading import tables_in
from artifacts.tables.values import Column, Value
from yaoyao.core.errors import Invalid
from yaoyao.core.isolation import start_clock
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line

FIRST_TABLE = "t"
BATCH_ROWS = 5000

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


class BadQuery(Invalid):
    code = "bad_query"


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[tuple[Value, ...]]
    is_cut: bool
    notes: list[str]


def run(path: str, data: bytes, sql: str, most: int) -> Answer:
    # With no name, SQLite keeps the database in a temporary file, and only a small cache in memory.
    with closing(sqlite3.connect("")) as database:
        complaints: list[str] = []
        notes: list[str] = []
        schema: list[str] = []
        try:
            for place, table in enumerate(tables_in(path, BytesIO(data))):
                name = table.sheet if place and table.sheet.lower() != FIRST_TABLE else FIRST_TABLE + "_" * place
                columns = _load(database, name, table)
                schema.append(f"{_quoted(name)}({', '.join(f'{_quoted(one.name)} {one.kind}' for one in columns)})")
                notes += [*table.notes, *(note for column in columns for note in column.notes())]
            if not schema:
                raise Unreadable(_("{path} holds no table").format(path=path))
            _restrict(database, complaints)
            start_clock()
            cursor = database.execute(sql)
            rows = [tuple(map(_shown, row)) for row in islice(cursor, most + 1)]
        except sqlite3.Error as error:
            message = _("The query failed: {why}. Give one SELECT over {tables}.")
            why = complaints[0] if complaints else error
            raise BadQuery(message.format(why=why, tables=one_line("; ".join(schema), 1500))) from None
        if cursor.description is None:
            raise BadQuery(_("Give one SELECT, such as: SELECT count(*) FROM t"))
        names = [column[0] for column in cursor.description]
        return Answer(names, rows[:most], len(rows) > most, [*notes, *_unknown_names(sql, schema)])


def _load(database: sqlite3.Connection, name: str, table: Table) -> list[Column]:
    """First as text, since a column's last cell can change what its first one means."""
    columns = [Column(one, table.separator) for one in table.columns]
    raw = [f"c{place}" for place in range(len(columns))]
    database.execute(f"CREATE TABLE ':raw' ({', '.join(raw)})")
    rows = table.rows()
    while batch := list(islice(rows, BATCH_ROWS)):
        database.executemany(f"INSERT INTO ':raw' VALUES ({', '.join('?' * len(raw))})", batch)
        for column, cells in zip(columns, zip(*batch, strict=True), strict=True):
            column.see(cells)
    for place, column in zip(raw, columns, strict=True):
        database.create_function(f"read_{place}", 1, lru_cache(maxsize=4096)(column.reading()))
    # With numeric affinity, `WHERE year = '2024'` finds the number.
    typed = (f"{_quoted(one.name)} {'NUMERIC' if one.kind == 'number' else 'TEXT'}" for one in columns)
    database.execute(f"CREATE TABLE {_quoted(name)} ({', '.join(typed)})")
    database.execute(f"INSERT INTO {_quoted(name)} SELECT {', '.join(f'read_{c}({c})' for c in raw)} FROM ':raw'")
    database.execute("DROP TABLE ':raw'")
    return columns


def _restrict(database: sqlite3.Connection, complaints: list[str]) -> None:
    database.commit()
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.max_body_bytes)
    for name, kind in {"sum": _Sum, "total": _Sum, "avg": _Average}.items():
        database.create_window_function(name, 1, partial(kind, complaints))
    database.set_authorizer(lambda action, *_what: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)


class _Sum:
    """SQLite's own lets rounding errors add up, and takes any text for a number."""

    def __init__(self, complaints: list[str]) -> None:
        self.complaints, self.total, self.count = complaints, Decimal(0), 0

    def step(self, value: Any, sign: int = 1) -> None:
        if isinstance(value, str | bytes):
            message = _("it adds up a column that is text, as not all its cells are numbers in one unit (“{cell}”)")
            self.complaints.append(message.format(cell=one_line(str(value), 40)))
            raise TypeError
        if value is not None:
            self.total += sign * Decimal(repr(value))
            self.count += sign

    def inverse(self, value: Any) -> None:
        self.step(value, -1)

    def value(self) -> Any:
        is_whole = self.total.as_tuple().exponent == 0
        return (int if is_whole else float)(self.total) if self.count else None

    def finalize(self) -> Any:
        return self.value()


class _Average(_Sum):
    def value(self) -> Any:
        return float(self.total / self.count) if self.count else None


def _unknown_names(sql: str, schema: list[str]) -> Iterator[str]:
    """SQLite takes a misspelt name in double quotes for a string."""
    known = " ".join(schema).lower()
    for name in dict.fromkeys(sql.split('"')[1::2]):
        is_alias = f'as "{name.lower()}"' in sql.lower()
        if _quoted(name).lower() not in known and not is_alias:
            yield _("There is no column “{name}”, so it was taken as a string.").format(name=one_line(name, 60))


def _shown(value: Any) -> Value:
    if isinstance(value, float):
        return float(f"{value:.15g}") if abs(value) != float("inf") else str(value)
    return value.hex() if isinstance(value, bytes) else value


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
