"""Putting a sheet's table into a database, with a record of what was left out or guessed."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from django.utils.translation import gettext, gettext_noop

from artifacts.formats.content import SHOWN_COLUMNS, Note, Sheet
from artifacts.tables import totals
from artifacts.tables.cells import Cells
from artifacts.tables.layout import MORE_ROWS, Table
from artifacts.tables.totals import Kind
from artifacts.tables.values import Column
from yaoyao.core.punctuation import quoted as quoted_list
from yaoyao.core.text import one_line

SAMPLE_ROWS = 5
MAX_COLUMNS = 2000
"""SQLite's own limit."""
_TOTALS = {
    Kind.TOTAL: gettext_noop("Row {row} is a total, left out: {cells}"),
    Kind.AVERAGE: gettext_noop("Row {row} is an average, left out: {cells}"),
    Kind.WRONG_TOTAL: gettext_noop(
        "Row {row} is labelled as a total and left out, but is not the sum of its rows: {cells}"
    ),
    Kind.AFTER_THE_TOTAL: gettext_noop("Row {row} stands below the total, but counts as data: {cells}"),
    Kind.DOUBTFUL: gettext_noop("Row {row} may be a total, but counts as data: {cells}"),
}
_VALUE = "nullif(?, '')"
_TOO_WIDE = gettext_noop("Only its first {count} columns can be queried.")


@dataclass
class LoadedColumn:
    name: str
    guesses: list[Note]
    unit: str
    quantity: str
    """A sample cell, if the column is text that looks like quantities."""


@dataclass
class LoadedTable:
    name: str
    """The table's name in its database. The rows that were left out as totals are in the table `<name>_totals`."""
    sheet: str
    is_hidden: bool
    header: list[str]
    shown: list[list[str]]
    columns: list[LoadedColumn] = field(default_factory=list)
    row_count: int = 0
    total_count: int = 0
    sample: list[list[str]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def in_short(self) -> list[str]:
        """Returns the notes for a person. The first lists the labels of the rows that were not counted as data."""
        left_out = [note for note in self.notes if "left out: " in note.template]
        labels = [
            one_line(_label(note.values["cells"]), 24) for note in sorted(left_out, key=lambda one: one.values["row"])
        ]
        is_cut = any(note.template == MORE_ROWS for note in self.notes)
        summary = gettext("Rows not counted as data: {rows}").format(
            rows=quoted_list(dict.fromkeys(labels)) + "…" * is_cut
        )
        return [summary] * bool(labels) + [
            str(one) for one in self.all_notes if one not in left_out and one.template != MORE_ROWS
        ]

    @property
    def all_notes(self) -> list[Note]:
        return [*self.notes, *(guess for column in self.columns for guess in column.guesses)]


def load(database: sqlite3.Connection, name: str, path: str, sheet: Sheet) -> LoadedTable | None:
    """Loads a sheet into the database, or returns None if it is empty.

    This takes several passes, because a column's last cell can change what its first cell means.
    """
    table = Table(path, sheet.rows, sheet.separator)
    if not table.columns:
        return None
    cells = Cells((numbers, columns[:MAX_COLUMNS]) for numbers, columns in table.batches())
    sheet.rows, names = (), table.columns[:MAX_COLUMNS]
    # A table often begins in the second column.
    while len(names) > 1 and re.fullmatch(r"column \d+", names[0]) and cells.drop_first_column_if_empty():
        names = names[1:]
    found = totals.find(cells, sheet.separator)
    for index, kind in sorted(found.items()):
        table.note(_TOTALS[kind], cells.row_numbers[index], cells.row(index))
    left_out = {index for index, kind in found.items() if kind.is_left_out}

    columns = [Column(one, sheet.separator) for one in names]
    for batch in cells.batches(without=left_out):
        for column, its_cells in zip(columns, batch, strict=True):
            column.see(its_cells)
    insert = _create(database, name, columns)
    for batch in cells.batches(without=left_out):
        values = (column.read(its_cells) for column, its_cells in zip(columns, batch, strict=True))
        database.executemany(insert, zip(*values, strict=True))
    rows = ([*map(_of_a_total, columns, cells.row(index))] for index in sorted(left_out))
    database.executemany(_create(database, f"{name}_totals", columns), rows)

    first = [index for index in range(min(len(cells), 4 * SAMPLE_ROWS)) if index not in left_out][:SAMPLE_ROWS]
    too_wide = [Note(_TOO_WIDE, {"count": MAX_COLUMNS})] * (len(table.columns) > MAX_COLUMNS)
    return LoadedTable(
        name,
        sheet.name,
        sheet.is_hidden,
        _short(table.header, 200),
        [_short(row, 200) for row in sheet.shown],
        [LoadedColumn(one.name, [*one.guesses()], one.unit, one.quantity) for one in columns],
        len(cells) - len(left_out),
        len(left_out),
        [_short(cells.row(index), 60) for index in first],
        [*sheet.notes, *table.notes, *too_wide],
    )


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _create(database: sqlite3.Connection, name: str, columns: list[Column]) -> str:
    """Creates the table, and returns the statement that inserts a row."""
    typed = (f"{quoted(one.name)} {_affinity(one)}" for one in columns)
    database.execute(f"CREATE TABLE {name} ({', '.join(typed)})")
    return f"INSERT INTO {name} VALUES ({', '.join([_VALUE] * len(columns))})"


def _affinity(column: Column) -> str:
    """Returns the column's SQLite type. A column with decimals is REAL, so that 100.00 / 8 is not truncated to 12."""
    if column.kind != "number":
        return "TEXT"
    return "REAL" if column.has_fractions else "INTEGER"


def _of_a_total(column: Column, cell: str) -> object:
    """Converts a cell of a total row. The row's label may be in a numeric column, and then stays text."""
    value = column.readings[0](cell) if column.kind != "text" else None
    return cell if value is None else value


def _short(row: Sequence[str], length: int) -> list[str]:
    return [one_line(cell, length) for cell in row[:SHOWN_COLUMNS]]


def _label(cells: str) -> str:
    """The cells before a row's first number, so that "North, Subtotal" is not taken for all of the North."""
    first, *others = cells.split(", ")
    return " ".join([first, *takewhile(lambda cell: not any(map(str.isdigit, cell)), others)])
