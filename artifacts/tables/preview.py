"""The first rows of each table in a file, for the page."""

from itertools import islice
from typing import IO, Any

from artifacts.tables.layout import Table
from artifacts.tables.reading import tables_in
from yaoyao.core.text import one_line

MAX_ROWS = 100
MAX_COLUMNS = 40
MAX_SHEETS = 8


def first_rows(path: str, file: IO[bytes]) -> dict[str, Any]:
    sheets = [_sheet(table) for table in islice(tables_in(path, file), MAX_SHEETS + 1)]
    return {"sheets": sheets[:MAX_SHEETS], "is_cut": len(sheets) > MAX_SHEETS or any(one["is_cut"] for one in sheets)}


def _sheet(table: Table) -> dict[str, Any]:
    rows = [[one_line(cell, 80) for cell in row[:MAX_COLUMNS]] for row in islice(table.rows(), MAX_ROWS + 1)]
    return {
        "name": table.sheet,
        "columns": table.columns[:MAX_COLUMNS],
        "rows": rows[:MAX_ROWS],
        "notes": table.notes,
        "is_cut": len(rows) > MAX_ROWS or len(table.columns) > MAX_COLUMNS,
    }
