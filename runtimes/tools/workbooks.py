"""The tools that make a workbook with formulas and charts, and that change one."""

from statistics import median
from typing import Annotated, Self

from django.core.files.base import ContentFile
from pydantic import BeforeValidator, Field, model_validator

from artifacts import conversions, paths
from artifacts.documents import Document
from artifacts.formats import design
from artifacts.formats.text import EDITABLE_WORKBOOKS, suffix_of
from artifacts.formats.workbooks import plans
from artifacts.formats.workbooks.addresses import letters_of, range_at
from artifacts.storage import store
from artifacts.tables import charts
from runtimes.tools import tables, untraced
from runtimes.tools.base import Call, Title, Tool
from runtimes.tools.writing import expect_it_counts
from teams.turns.actions import files
from yaoyao.core.errors import Invalid
from yaoyao.core.strict_models import ListOf, StrictModel
from yaoyao.core.text import clipped, fold
from yaoyao.events.receipts import Result

MAX_SHEETS = 30
MAX_CELLS_SHOWN = 500
LONGEST_FORMAT = 120
_NOT_CALCULATED = (
    "It has formulas that the server cannot calculate, so all keep their old values until a spreadsheet program "
    "opens it. Tell the person."
)

Format = Annotated[str, Field(max_length=LONGEST_FORMAT, description="Excel's, such as #,##0.00 or 0.0%")]
Typed = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in {int, float} else value)]


class Cells(StrictModel):
    at: Annotated[str, Field(description="B2, or a range such as D2:D40")]
    value: Annotated[Typed | None, Field(description="As typed: text, 19.90, 7.5% or 2024-01-31. Never a formula")] = (
        None
    )
    formula: Annotated[str, Field(description="For the first cell; it is filled into the rest of the range")] = ""
    format: Format = ""
    bold: bool = False

    @property
    def change(self) -> plans.Change:
        return plans.Change(self.at, self.value, self.formula, self.format, self.bold)


class Column(StrictModel):
    name: str
    formula: Annotated[str, Field(description="For row 2, such as =B2*C2; it is filled down")] = ""
    format: Format = ""
    total: Annotated[bool, Field(description="Add its sum in a row below")] = False


class Chart(StrictModel):
    kind: charts.Kind = "bar"
    title: Title | None = None
    columns: Annotated[
        ListOf[str], Field(min_length=2, max_length=11, description="Names: the labels, then each series")
    ]


class Sheet(StrictModel):
    name: str
    source: Annotated[str, Field(description="A table's file, for `sql`")] = ""
    sql: str = ""
    join: tables.Joined = []
    csv: Annotated[str, Field(description="Instead of a query: the header and the rows")] = ""
    columns: Annotated[ListOf[Column], Field(max_length=100, description="Formats for its columns, and new ones")] = []
    cells: Annotated[ListOf[Cells], Field(max_length=500)] = []
    charts: Annotated[ListOf[Chart], Field(max_length=6)] = []

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.source) != bool(self.sql) or (self.sql and self.csv) or not (self.sql or self.csv or self.cells):
            raise ValueError("give a sheet source and sql, or csv")
        return self

    def plan(self, rows: list[list[plans.Cell]]) -> plans.Sheet:
        rows = rows or [[]]
        names, last = [fold(str(cell.value)) for cell in rows[0]], len(rows)
        changes, sums = list[plans.Change](), list[plans.Change]()

        def place_of(name: str) -> int:
            if fold(name) not in names:
                raise Invalid(f"The sheet {self.name} has no column “{name}”. It has: {', '.join(names)}.")
            return names.index(fold(name))

        for column in self.columns if last > 1 else []:
            if column.formula and fold(column.name) not in names:
                names.append(fold(column.name))
                rows[0].append(plans.Cell(column.name))
            place = place_of(column.name)
            if "%" in column.format and not column.formula:
                _expect_fractions(column.name, [cell for row in rows[1:] for cell in row[place : place + 1]])
            area = f"{letters_of(place)}2:{letters_of(place)}{last}"
            code = column.format or "".join(cell.format for cell in rows[1][place : place + 1]) * (not column.formula)
            changes.append(plans.Change(area, formula=column.formula, format=column.format))
            sums += [plans.Change(f"{letters_of(place)}{last + 1}", formula=f"SUM({area})", format=code)] * column.total
        if sums:
            label = "合计" if design.is_chinese(self.name + "".join(names)) else "Total"
            row = f"A{last + 1}:{letters_of(len(names) - 1)}{last + 1}"
            changes += [plans.Change(f"A{last + 1}", label), *sums, plans.Change(row, is_bold=True)]
        drawn = [plans.Chart(one.kind, one.title or "", list(map(place_of, one.columns))) for one in self.charts]
        if drawn and last < 2:
            raise Invalid(f"The sheet {self.name} has no rows to draw.")
        return plans.Sheet(self.name, rows, [*changes, *(one.change for one in self.cells)], drawn)


class WriteWorkbook(Tool):
    """Create an .xlsx with several sheets, live formulas and charts. Each sheet has its header in row 1 from column A,
    and takes its rows from a query or from CSV. The server calculates the formulas, and refuses any that fails."""

    tool_name = "write_workbook"
    may_end_turn = True

    path: str
    sheets: Annotated[ListOf[Sheet], Field(min_length=1, max_length=MAX_SHEETS)]

    def run(self, call: Call) -> Result:
        if suffix_of(path := paths.normalise(self.path)) != ".xlsx":
            raise Invalid("`path` is the file to write, and must end in .xlsx.")
        planned, notes = [], list[str]()
        for sheet in self.sheets:
            if sheet.sql:
                answer = tables.whole_answer(call, [sheet.source, *sheet.join], sheet.sql)
                tables.tell_of_guesses(call, sheet.source, answer)
                notes += answer.notes
                planned.append(sheet.plan(plans.rows_of_an_answer(answer.columns, answer.rows, answer.units)))
            else:
                planned.append(sheet.plan(plans.rows_of_text(conversions.rows_in(path, sheet.csv))))
        notes += _formulas_given_as_text(planned)
        blob = store(ContentFile(conversions.workbook(planned)))
        facts = {"path": path, "rows": {one.name: len(one.rows) - 1 for one in planned}}
        facts |= {"notes": list(dict.fromkeys(notes))} if notes else {}
        facts |= untraced.in_file(call, path, blob)
        return call.commit(lambda turn: {**facts, "version": files.write_file(turn, path, blob).version})


class ReadCells(Tool):
    """Show a range of an xlsx workbook with each cell's address and formula."""

    tool_name = "read_cells"
    changes_data = False

    path: str
    sheet: str = ""
    at: str = "A1:Z40"

    def run(self, call: Call) -> Result:
        document = _workbook(call, self.path)
        if not (area := range_at(self.at)):
            raise Invalid("`at` must be a range such as A1:F20.")
        arguments = (document.path, document.content(), self.sheet, area, MAX_CELLS_SHOWN + 1)
        cells = conversions.in_a_child("workbooks.editing", "cells_in", *arguments)
        text = clipped("\n".join(cells[:MAX_CELLS_SHOWN]), call.window.read_bytes)
        return {
            "cells": text,
            **({"cut": "There are more. Ask for a smaller range."} if text != "\n".join(cells) else {}),
        }


class EditWorkbook(Tool):
    """Set cells of an existing xlsx workbook, and calculate it anew. All else in it stays, charts and macros too.
    It cannot add a chart or insert rows."""

    tool_name = "edit_workbook"
    may_end_turn = True

    path: str
    sheet: str
    add_sheet: bool = False
    save_as: Annotated[str, Field(description="For a copy, and leaves `path` as it is")] = ""
    cells: Annotated[ListOf[Cells], Field(min_length=1, max_length=2000)]

    def run(self, call: Call) -> Result:
        document = _workbook(call, self.path)
        expect_it_counts(document.artifact)
        path, changes = document.path, [one.change for one in self.cells]
        options = {"is_new": self.add_sheet, "old_errors": document.outline.formula_errors}
        content, is_calculated = conversions.in_a_child(
            "workbooks.editing", "changed", path, document.content(), self.sheet, changes, **options
        )
        blob, seen = store(ContentFile(content)), [*call.turn.seen_files, str(document.artifact.id)]
        if suffix_of(path := paths.normalise(self.save_as or path)) != document.artifact.suffix:
            raise Invalid(f"`saveAs` must end in {document.artifact.suffix}.")
        facts = {
            "path": path,
            **({} if is_calculated else {"notes": [_NOT_CALCULATED]}),
            **untraced.in_file(call, path, blob),
        }
        return call.commit(lambda turn: {**facts, "version": files.write_file(turn, path, blob, seen=seen).version})


def _workbook(call: Call, path: str) -> Document:
    document = call.open(path)
    if document.artifact.suffix not in EDITABLE_WORKBOOKS:
        raise Invalid(f"{document.path} is not an .xlsx or .xlsm file. Query it, and write a new workbook.")
    # This call refuses a workbook that is locked, damaged or too large.
    document.tables()
    return document


def _expect_fractions(name: str, cells: list[plans.Cell]) -> None:
    sizes = [abs(cell.value) for cell in cells if isinstance(cell.value, int | float) and "%" not in cell.format]
    if sizes and median(sizes) > 2:
        raise Invalid(
            f"A percent format would show {median(sizes):g} in {name} as {median(sizes):.0%}. Divide by 100.0 first. "
            "If you mean that, give the format under `cells`."
        )


def _formulas_given_as_text(sheets: list[plans.Sheet]) -> list[str]:
    has_one = any(str(cell.value).startswith("=") for sheet in sheets for row in sheet.rows for cell in row)
    return ["Cells that begin with = were written as text. Only `formula` makes a live one."] * has_one
