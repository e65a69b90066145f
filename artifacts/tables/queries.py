"""Read-only SQL over one file's tables, in a database that holds nothing else. Call `run` isolated."""

import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from io import BytesIO
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable
from artifacts.tables.layout import Table
from artifacts.tables.reading import tables_in
from artifacts.tables.values import MAX_DIGITS, Column, Value
from yaoyao.core.errors import Invalid
from yaoyao.core.isolation import start_clock
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line

FIRST_TABLE = "t"
BATCH_ROWS = 5000

_TAKES_EVERY_COLUMN = re.compile(r"(?:select|distinct|all|[,./])\s*\*|--|natural|\"\"|``", re.IGNORECASE)
_VALUE = "nullif(?, '')"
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
                columns = _load(database, name, table, _columns_for(sql, table))
                schema.append(f"{_quoted(name)}({', '.join(map(_quoted, table.columns))})")
                notes += [*table.notes, *(note for column in columns for note in column.notes())]
            if not schema:
                raise Unreadable(_("{path} holds no table").format(path=path))
            _restrict(database, complaints)
            start_clock()
            cursor = database.execute(sql)
            rows = [tuple(map(_shown, row)) for row in islice(cursor, most + 1)]
        except sqlite3.Error as error:
            message = _("The query failed: {why}. Give one SELECT over {tables}.")
            why = next(_unknown_names(sql, schema), complaints[0]).rstrip(".") if complaints else error
            failure = message.format(why=why, tables=one_line("; ".join(schema), 1500))
            raise BadQuery(" ".join([failure, *(notes if complaints else [])])) from None
        if cursor.description is None:
            raise BadQuery(_("Give one SELECT, such as: SELECT count(*) FROM t"))
        if "/" in re.sub(r"'[^']*'|\"[^\"]*\"", "", sql) and not re.search(r"\d\.0\b|as real", sql, re.IGNORECASE):
            notes.append(_("Dividing one whole number by another drops the remainder. Multiply by 1.0 first."))
        names = [column[0] for column in cursor.description]
        return Answer(names, rows[:most], len(rows) > most, [*notes, *_unknown_names(sql, schema)])


def _columns_for(sql: str, table: Table) -> list[int]:
    """Reading cells is most of the work, so columns that the query cannot mean are left out."""
    is_all, words = _TAKES_EVERY_COLUMN.search(sql), sql.lower()
    return [place for place, name in enumerate(table.columns) if is_all or name.lower() in words] or [0]


def _load(database: sqlite3.Connection, name: str, table: Table, places: list[int]) -> list[Column]:
    """In two passes, since a column's last cell can change what its first one means."""
    columns = [Column(table.columns[place], table.separator) for place in places]
    rows, held = table.rows(), []
    while batch := list(islice(rows, BATCH_ROWS)):
        cells = [[row[place] for row in batch] for place in places]
        for column, its_cells in zip(columns, cells, strict=True):
            column.see(its_cells)
        # As one string, cells take a tenth of the memory. No file that is read as text holds a NUL.
        held.append(["\0".join(its_cells) for its_cells in cells])

    typed = (f"{_quoted(one.name)} {_affinity(one)}" for one in columns)
    database.execute(f"CREATE TABLE {_quoted(name)} ({', '.join(typed)})")
    insert = f"INSERT INTO {_quoted(name)} VALUES ({', '.join([_VALUE] * len(columns))})"
    for joined in held:
        values = (column.read(text.split("\0")) for column, text in zip(columns, joined, strict=True))
        database.executemany(insert, zip(*values, strict=True))
    return columns


def _affinity(column: Column) -> str:
    """As REAL, 100.00 / 8 is not 12."""
    if column.kind != "number":
        return "TEXT"
    return "REAL" if column.has_fractions else "INTEGER"


def _restrict(database: sqlite3.Connection, complaints: list[str]) -> None:
    database.commit()
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.max_body_bytes)
    for name, kind in {"sum": _Sum, "total": _Sum, "avg": _Average}.items():
        database.create_window_function(name, 1, partial(kind, complaints))
    database.set_authorizer(lambda action, *_what: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)


class _Sum:
    """SQLite's own lets rounding errors add up, and takes any text for a number."""

    def __init__(self, complaints: list[str]) -> None:
        self.complaints, self.count, self.is_whole = complaints, 0, True
        self.total = self.magnitude = Decimal(0)
        self.pending: list[Any] = []
        self.step = self.pending.append

    def inverse(self, value: Any) -> None:
        self._add([value], -1)

    def value(self) -> Any:
        self._add(self.pending, 1)
        self.pending.clear()
        if not self.count:
            return None
        # What lies beyond the digits that a float holds is only the error of writing decimals in binary.
        return (
            int(self.total) if self.is_whole else round(float(self.total), MAX_DIGITS - 1 - self.magnitude.adjusted())
        )

    def finalize(self) -> Any:
        return self.value()

    def _add(self, values: list[Any], sign: int) -> None:
        numbers = [value for value in values if value is not None]
        kinds = set(map(type, numbers))
        if kinds - {int, float}:
            message = _("it adds up a column that is text, as not all its cells are numbers in one unit")
            self.complaints.append(message)
            raise TypeError
        self.is_whole &= float not in kinds
        self.count += sign * len(numbers)
        self.total += sign * Decimal(math.fsum(numbers) if float in kinds else sum(numbers))
        self.magnitude += sign * Decimal(math.fsum(map(abs, numbers)))


class _Average(_Sum):
    def value(self) -> Any:
        total = super().value()
        return None if total is None else total / self.count


def _unknown_names(sql: str, schema: list[str]) -> Iterator[str]:
    """SQLite takes a misspelt name in double quotes for a string."""
    known = " ".join(schema).lower()
    for name in dict.fromkeys(sql.split('"')[1::2]):
        is_alias = f'as "{name.lower()}"' in sql.lower()
        if _quoted(name).lower() not in known and not is_alias:
            yield _("There is no column “{name}”, so it was taken as a string.").format(name=one_line(name, 60))


def _shown(value: Any) -> Value:
    if isinstance(value, float):
        if math.isinf(value):
            return str(value)
        return int(value) if value.is_integer() and abs(value) < 10**MAX_DIGITS else float(f"{value:.15g}")
    return value.hex() if isinstance(value, bytes) else value


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
