"""Read-only SQL over parsed files, in a connection that has nothing else. Call `run` in a child process."""

import math
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable
from artifacts.formats.content import Note, listed
from artifacts.tables.loading import LoadedTable, quoted
from artifacts.tables.values import MAX_DIGITS, Value, quantity
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.process.isolation import start_clock

FIRST_TABLE = "t"
MAX_SOURCES = 8

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_COMPARES = re.compile(
    r"[<>]|\b(?:order\s+by|between|min|max|cast|abs|round)\b|\w\"?\s*[-+/]|[\w\"]\s*\*\s*(?!from)[\w\"(]", re.IGNORECASE
)


class BadQuery(Invalid):
    code = "bad_query"


@dataclass(frozen=True)
class Source:
    """A parsed file."""

    path: str
    database: str
    """Where its database is on this machine."""
    tables: list[LoadedTable]
    notes: list[Note]


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[tuple[Value, ...]]
    is_cut: bool
    notes: list[str]
    guesses: list[str] = field(default_factory=list)
    """The notes that a person should see too."""
    units: dict[str, str] = field(default_factory=dict)
    """The units of the columns that the query read, by column name."""


@dataclass
class _View:
    source: Source
    table: LoadedTable
    names: list[str]
    columns_read: set[str] = field(default_factory=set)
    is_read: bool = False


def run(sources: Sequence[Source], sql: str, most: int) -> Answer:
    with closing(sqlite3.connect("", uri=True)) as database:
        views, complaints = _attach(database, sources), list[str]()
        schema = [f"{quoted(view.names[0])}({', '.join(map(quoted, view.table.column_names))})" for view in views]
        _restrict(database, views, complaints)
        try:
            start_clock()
            cursor = database.execute(sql)
            rows = [tuple(map(_shown, row)) for row in islice(cursor, most + 1)]
        except sqlite3.Error as error:
            message = _("The query failed: {why}. Give one SELECT over {tables}.")
            why = next(_unknown_names(sql, views), complaints[0]).rstrip(".") if complaints else error
            failure = message.format(why=why, tables=one_line("; ".join(schema), 1500))
            notes = [*_guesses(views), *_advice(views, "max")] if complaints else []
            raise BadQuery(" ".join([failure, *notes])) from None
    if cursor.description is None:
        raise BadQuery(_("Give one SELECT, such as: SELECT count(*) FROM t"))
    guesses = list(dict.fromkeys(_guesses(views)))
    notes = [*guesses, *_advice(views, sql), *_unknown_names(sql, views)]
    read = (column for view in views for column in view.table.columns if column.name in view.columns_read)
    units = {column.name: column.unit for column in read if column.unit}
    return Answer([column[0] for column in cursor.description], rows[:most], len(rows) > most, notes, guesses, units)


def main_table(tables: Sequence[LoadedTable]) -> LoadedTable:
    """Returns the first visible table, unless that is only a cover sheet."""
    return min(tables, key=lambda table: (table.is_hidden, len(table.columns) < 2 or not table.row_count))


def _attach(database: sqlite3.Connection, sources: Sequence[Source]) -> list[_View]:
    views, taken = [], set[str]()
    for place, source in enumerate(sources):
        if not source.tables:
            raise Unreadable(_("{path} holds no table").format(path=source.path))
        database.execute(f"ATTACH ? AS file{place}", [f"{Path(source.database).as_uri()}?immutable=1"])
        stem, main = re.sub(r"\W+", "_", PurePosixPath(source.path).stem), main_table(source.tables)
        for table in sorted(source.tables, key=lambda table: table is not main):
            names = [FIRST_TABLE] * (table is main and not place)
            names += [stem] * (table is main and len(sources) > 1)
            names += [f"{stem}_{table.sheet}" if place else table.sheet] * bool(table.sheet)
            views.append(view := _View(source, table, []))
            for name in names:
                while name.lower() in taken or name.lower().startswith("sqlite_"):
                    name = f"_{name}"
                view.names.append(name)
                for end in {"", "_totals"} - {"_totals" if f"{name}_totals".lower() in taken else None}:
                    taken.add(f"{name}{end}".lower())
                    database.execute(
                        f"CREATE TEMP VIEW {quoted(name + end)} AS SELECT * FROM file{place}.{table.name}{end}"
                    )
    return views


def _guesses(views: list[_View]) -> Iterator[str]:
    """Yields the notes on what was guessed or left out in the tables and columns that the query read."""
    for view in (view for view in views if view.is_read):
        table, source = view.table, view.source
        place = " ".join(
            [*[source.path] * (views[0].source is not views[-1].source), *[table.sheet] * (len(source.tables) > 1)]
        )
        columns = (column for column in table.columns if column.name in view.columns_read)
        for note in [*source.notes, *table.notes, *(guess for column in columns for guess in column.guesses)]:
            yield f"{place}: {note}" if place else str(note)
        if table.is_hidden:
            yield _("The sheet {sheet} is hidden.").format(sheet=table.sheet)


def _advice(views: list[_View], sql: str) -> Iterator[str]:
    bare = re.sub(r"'[^']*'", "", sql)
    if views[0].is_read and len(sheets := views[0].source.tables) > 1:
        others = [quoted(view.names[0]) + " (hidden)" * view.table.is_hidden for view in views[1 : len(sheets)]]
        yield _("t is the sheet {sheet}. The others are {others}.").format(
            sheet=views[0].table.sheet, others=listed(others)
        )
    for view in (view for view in views if view.is_read):
        if view.table.total_count:
            yield _("The rows that were left out as totals are in {table}.").format(
                table=quoted(f"{view.names[0]}_totals")
            )
        for column in (column for column in view.table.columns if column.name in view.columns_read):
            if column.unit:
                yield _("{column} is in {unit}.").format(column=column.name, unit=column.unit)
            if column.quantity and _COMPARES.search(bare):
                message = _(
                    "{column} is text, such as “{cell}”, and is ordered and compared as text. "
                    "number({column}) gives each cell's number, without its unit."
                )
                yield message.format(column=column.name, cell=column.quantity)
    if "/" in re.sub(r'"[^"]*"', "", bare) and not re.search(r"\d\.0\b|as real", sql, re.IGNORECASE):
        yield _("Dividing one whole number by another drops the remainder. Multiply by 1.0 first.")


def _restrict(database: sqlite3.Connection, views: list[_View], complaints: list[str]) -> None:
    by_name = {name: view for view in views for name in view.names}

    def authorise(action: int, table: str | None, column: str | None, _file: str | None, within: str | None) -> int:
        if view := by_name.get(within or ""):
            view.is_read = True
        if action == sqlite3.SQLITE_READ and column and (view := by_name.get(table or "")):
            view.columns_read.add(column)
        return sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY

    database.commit()
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.max_body_bytes)
    database.create_function("number", 1, quantity, deterministic=True)
    for name, kind in {"sum": _Sum, "total": _Sum, "avg": _Average}.items():
        database.create_window_function(name, 1, partial(kind, complaints))
    database.set_authorizer(authorise)


class _Sum:
    """Replaces SQLite's SUM, which accumulates rounding errors and treats any text as a number."""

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
        # Digits beyond a float's precision are only the error of storing decimals in binary.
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


def _unknown_names(sql: str, views: list[_View]) -> Iterator[str]:
    """Yields a warning for each unknown name in double quotes, which SQLite silently treats as a string."""
    known = {name.lower() for view in views for name in [*view.names, *view.table.column_names]}
    for name in dict.fromkeys(name.replace('""', '"') for name in re.findall(r'"((?:[^"]|"")*)"', sql)):
        is_alias = f'as "{name.lower()}"' in sql.lower()
        if name.lower().removesuffix("_totals") not in known and name.lower() not in known and not is_alias:
            yield _("There is no column “{name}”, so it was taken as a string.").format(name=one_line(name, 60))


def _shown(value: Any) -> Value:
    if isinstance(value, float):
        if math.isinf(value):
            return str(value)
        return int(value) if value.is_integer() and abs(value) < 10**MAX_DIGITS else float(f"{value:.15g}")
    return value.hex() if isinstance(value, bytes) else value
