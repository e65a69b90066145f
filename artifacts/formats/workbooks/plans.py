"""What a workbook is to hold, before it is written. Rows and columns count from 0."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property

from django.utils.translation import gettext as _

from artifacts.formats.workbooks import formulas
from artifacts.formats.workbooks.addresses import MAX_COLUMNS, MAX_ROWS, Range, range_at
from artifacts.tables.values import MAX_DIGITS
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import NOT_IN_XML, one_line

MAX_CELL_CHARS = 32_767
_WRITTEN_NUMBER = re.compile(
    r"(?P<minus>-?)(?P<currency>[$€£¥]?)(?P<whole>0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?P<fraction>\.\d+)?(?P<percent>%?)",
    re.ASCII,
)
_DATE = re.compile(r"(?:19|2\d)\d\d-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?", re.ASCII)
_NOT_AN_AMOUNT = re.compile(r"(?:\b|_)(?:id|no|year|code|number|zip)\b|年份?$|号$|码$", re.IGNORECASE)

Value = str | float | date | None


@dataclass(frozen=True, slots=True)
class Cell:
    value: Value = None
    format: str = ""
    formula: str = ""
    """The formula as it is stored. Only this field makes a formula: a value that begins with = is text."""
    is_bold: bool = False


@dataclass(frozen=True)
class Change:
    """A change to one cell or a range. Anything that it does not specify stays as it is."""

    at: str
    value: str | None = None
    formula: str = ""
    format: str = ""
    is_bold: bool = False

    @cached_property
    def area(self) -> Range:
        if not (area := range_at(self.at)):
            raise Invalid(_("“{text}” is no cell or range, such as B2 or B2:D9.").format(text=one_line(self.at, 40)))
        limits.enforce("max_query_rows", area.size, _("Too many cells in one range"))
        return area

    def applied(self, old: Cell, row: int, column: int) -> Cell:
        """Returns the cell with this change applied.

        A formula is given for the range's first cell, and is filled into the others as a spreadsheet does.
        """
        new, unquoted = old, re.sub(r'"[^"]*"|\\.|\[[^\[\]]*\]', "", self.format)
        if re.search(r'["\[\]]', unquoted) or unquoted.count(";") > 3 or NOT_IN_XML.search(self.format):
            raise Invalid(_("“{text}” is no number format, such as #,##0.00 or 0.0%.").format(text=self.format))
        if self.formula:
            new = replace(
                old,
                value=None,
                formula=formulas.moved(formulas.as_stored(self.formula), row - self.area.top, column - self.area.left),
            )
        elif self.value is not None:
            written = as_written(self.value)
            new = replace(written, format=old.format or written.format, is_bold=old.is_bold)
        return replace(new, format=self.format or new.format, is_bold=self.is_bold or new.is_bold)


@dataclass(frozen=True)
class Chart:
    kind: str
    title: str
    columns: list[int]
    """The column of the labels, followed by the columns of the series."""


@dataclass
class Sheet:
    name: str
    rows: list[list[Cell]]
    """The first row is the header."""
    changes: Sequence[Change] = ()
    charts: list[Chart] = field(default_factory=list)

    def with_changes(self) -> list[list[Cell]]:
        rows = [list(row) for row in self.rows]
        for change in self.changes:
            for row, column in change.area.cells():
                rows += ([] for _missing in range(row + 1 - len(rows)))
                rows[row] += [Cell()] * (column + 1 - len(rows[row]))
                rows[row][column] = change.applied(rows[row][column], row, column)
        if len(rows) > MAX_ROWS or max(map(len, rows), default=0) > MAX_COLUMNS:
            raise Invalid(
                _("The sheet {sheet} has more rows or columns than a spreadsheet holds.").format(sheet=self.name)
            )
        return rows


def expect_a_free_name(name: str, taken: Iterable[str]) -> None:
    if not re.fullmatch(r"(?!')[^\[\]:*?/\\\x00-\x1f]{1,31}(?<!')", name) or name.lower() in map(str.lower, taken):
        message = _("“{name}” cannot name a sheet. Give each its own name of up to 31 characters, without []:*?/\\.")
        raise Invalid(message.format(name=one_line(name, 40)))


def as_written(text: str) -> Cell:
    """Parses text as a number or a date, with a format that shows it as it was typed. Anything else stays text."""
    number = _WRITTEN_NUMBER.fullmatch(text)
    if (
        not number
        or len(re.sub(r"\D", "", text).strip("0")) > MAX_DIGITS
        or len(number["whole"].replace(",", "")) > MAX_DIGITS
    ):
        return _text_or_date(text)
    digits = f"{number['minus']}{number['whole'].replace(',', '')}{number['fraction'] or ''}"
    pattern = ("#,##0" if "," in text else "0") + re.sub(r"\d", "0", number["fraction"] or "") + number["percent"]
    code = f'"{number["currency"]}"{pattern}' if number["currency"] else pattern
    return Cell(float(digits + "e-2" * bool(number["percent"])), code)


def rows_of_text(rows: Iterable[Sequence[str]]) -> list[list[Cell]]:
    """Converts rows of text to cells. The header stays text, because a heading such as 2024 is a name."""
    return [[as_written(cell) if index else _text(cell) for cell in row] for index, row in enumerate(rows)]


def rows_of_an_answer(
    names: Sequence[str], rows: Sequence[Sequence[str | float | None]], units: Mapping[str, str]
) -> list[list[Cell]]:
    """Converts a query's result to cells.

    Each column keeps the unit of the source column with the same name. A query gives 7.5 for a percentage that a sheet
    holds as 0.075.
    """
    columns = []
    for place, name in enumerate(names):
        values, unit = [row[place] for row in rows], units.get(name, "")
        numbers = {one for one in values if isinstance(one, int | float)}
        code = "0.0%" if unit == "%" else f'"{unit}"' * bool(unit) + _usual_format(name, numbers)
        numbered = (one / 100 if unit == "%" and isinstance(one, int | float) else one for one in values)
        columns.append(
            [_text(name), *(_text_or_date(one) if isinstance(one, str) else Cell(one, code) for one in numbered)]
        )
    return list(map(list, zip(*columns, strict=True)))


def _usual_format(name: str, numbers: set[int | float]) -> str:
    if all(isinstance(one, int) for one in numbers):
        return "0" if _NOT_AN_AMOUNT.search(name) or all(1900 <= one <= 2100 for one in numbers) else "#,##0"
    if all(round(one, 2) == one for one in numbers) or min(abs(one) for one in numbers if one) >= 1:
        return "#,##0.00"
    return "#,##0.0000" if all(abs(one) >= 0.001 for one in numbers if one) else "General"


def _text_or_date(text: str) -> Cell:
    if found := _DATE.fullmatch(text):
        with suppress(ValueError):
            return Cell(datetime.fromisoformat(text), "yyyy-mm-dd" + " hh:mm" * bool(found[1]) + ":ss" * bool(found[2]))
    return _text(text)


def _text(text: str) -> Cell:
    if len(text) > MAX_CELL_CHARS:
        raise Invalid(_("This text is longer than a spreadsheet's cell holds: {text}").format(text=one_line(text, 40)))
    return Cell(NOT_IN_XML.sub("", text) or None)
