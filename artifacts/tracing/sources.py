"""A source as the tracer holds it: its text, and each number in it with the units that it may have."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from artifacts.tracing import numbers, passages
from artifacts.tracing.claims import Excerpt, SourceKind
from artifacts.tracing.numbers import Number
from artifacts.tracing.passages import Passage, Table
from artifacts.tracing.vocabulary import words_of
from yaoyao.core.markdown import unmarked
from yaoyao.core.text import one_line

if TYPE_CHECKING:
    from artifacts.tracing.large_tables import LargeTable

MAX_CELLS_OF_A_SMALL_TABLE = 500
CONTEXT_CHARS = 160
MAX_LABELS_SHOWN = 3
Words = frozenset[str]
_ADDRESS = re.compile(r"https?://[^\s)|,\"<>\x80-\U0010ffff]+")
_DECIMAL_COMMA = re.compile(r"\d\.\d{3},\d|(?<![\d,.])\d+,\d\d?(?![\d,.])")
_LABEL = re.compile(r"\s*(?:[QHW]|FY|CW)\d{1,2}\s*", re.IGNORECASE)
"""A cell such as Q2 names a period, and states no figure."""
_LINK = re.compile(r"\]\([^\s)]*\)?|[\[\]]")


@dataclass(eq=False)
class Source:
    name: str
    text: str
    kind: SourceKind = "file"
    separator: str | None = None
    """The cell separator, if the source is a CSV file or a workbook."""
    has_sheets: bool = False
    page_starts: Sequence[int] = ()
    addresses: Sequence[str] = ()
    """For a web page, the requested URL and each URL that it redirected to."""
    large_tables: Sequence["LargeTable"] = ()
    """These tables are searched in their database, and are not part of `text`."""
    read_whole: Callable[[], str] | None = None
    """Returns the text including the large tables, for finding quotations."""
    row_counts: Sequence[int] = ()
    file: str = ""
    version: int = 0
    problem: str = ""
    """Why the source could not be read."""
    # The following fields describe sources that the server calculated.
    method: str = ""
    inputs: list[Excerpt] = field(default_factory=list)
    rests_on: frozenset["Source"] = frozenset()
    unit: frozenset[float] | None = None
    """The scales of a calculation's operands."""
    is_a_count: bool = False
    is_returned: bool = False
    """A query returned these rows, so each cell counts however many there are."""

    @property
    def whole_text(self) -> str:
        return self.read_whole() if self.read_whole else self.text

    @property
    def origins(self) -> frozenset["Source"]:
        return self.rests_on or frozenset([self])

    @cached_property
    def scales(self) -> frozenset[float]:
        """The scales that the source states for its bare numbers."""
        if self.unit is not None:
            return self.unit
        stated = numbers.stated_in_prose(self.text).union(*(table.scales for table in self.large_tables))
        return stated.union(*(table.scales for table in self.tables), *(one.scales for one in self.rests_on))

    @cached_property
    def passages(self) -> list[Passage]:
        return passages.split(self.text, self.separator, has_sheets=self.has_sheets)

    @cached_property
    def tables(self) -> list[Table]:
        return list(dict.fromkeys(passage.table for passage in self.passages if passage.table))

    def values(self) -> Iterator["Value"]:
        text = _ADDRESS.sub(lambda found: " " * len(found[0]), numbers.narrow(self.text))
        decimal_comma = self.separator != "," and bool(_DECIMAL_COMMA.search(text))
        large = {table for table in self.tables if sum(map(len, table.rows)) > MAX_CELLS_OF_A_SMALL_TABLE}
        for passage in self.passages:
            table = passage.table
            if self.method and table and passage.row == 0:
                continue  # The column names are not evidence, because the query's author chose them.
            if table and _LABEL.fullmatch(text, passage.start, passage.end):
                continue
            found = numbers.find(text, passage.start, passage.end, decimal_comma=decimal_comma)
            # In a PDF, a table's row is a line that is mostly numbers.
            is_tabular = sum(one.end - one.start for one in found) * 4 > passage.end - passage.start
            is_a_row = len(found) > 1 and text[passage.end - 1] not in ".。"
            is_cell = self.kind not in {"file", "page", "message"} or (is_tabular and bool(table or is_a_row))
            needs_its_row = table in large and not self.is_returned and is_tabular
            for number in found:
                yield from (Value(self, passage, one, is_cell, needs_its_row) for one in number.readings())

    def excerpt(self, start: int, end: int, passage: Passage | None = None, named: Words = frozenset()) -> Excerpt:
        around: dict[str, object]
        table = passage and passage.table
        if passage and table and passage.end - passage.start < CONTEXT_CHARS:
            around = {"cells": _cell_with_its_labels(table, passage, named), "sheet": table.sheet}
        else:
            first, last = (passage.start, passage.end) if passage else (start, end)
            before, after = (
                self.text[max(first, start - CONTEXT_CHARS) : start],
                self.text[end : min(last, end + CONTEXT_CHARS)],
            )
            around = {
                "before": "…" * (first < start - CONTEXT_CHARS) + as_in_an_excerpt(before).lstrip("”"),
                "after": as_in_an_excerpt(after) + "…" * (last > end + CONTEXT_CHARS),
            }
        origin = next(iter(self.origins)) if self.kind == "query" and len(self.origins) == 1 else self
        return Excerpt(
            kind=self.kind,
            source=self.name,
            text=as_in_an_excerpt(self.text[start:end]),
            page=bisect_right(self.page_starts, start),
            method=self.method,
            inputs=self.inputs,
            origins=sorted(one.name for one in self.origins),
            file=origin.file,
            version=origin.version,
            **around,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    """One reading of one number in a source."""

    source: Source
    passage: Passage
    number: Number
    is_cell: bool
    """The number has no words around it, so its unit may be stated elsewhere."""
    needs_its_row: bool = False

    @property
    def stated_scales(self) -> frozenset[float]:
        """The scales stated closest to this value: by its column, its row, its table or its source."""
        if not (table := self.passage.table):
            return self.source.scales
        own = table.column_scales[self.passage.column] or numbers.stated_scales(table.row_label(self.passage.row))
        return own or table.scales or self.source.scales

    @property
    def is_a_year(self) -> bool:
        return bool(re.fullmatch(r"(?:19|20)\d\d", self.source.text[self.number.start : self.number.end]))

    @property
    def words(self) -> frozenset[str]:
        """The words that describe this value: its row and column labels, or the words around it."""
        if table := self.passage.table:
            return table.row_words(self.passage.row) | table.column_words[self.passage.column]
        start, end = self.number.start - CONTEXT_CHARS, self.number.end + CONTEXT_CHARS
        return words_of(self.source.text[max(start, self.passage.start) : min(end, self.passage.end)])

    @property
    def currency(self) -> str:
        table = self.passage.table
        return self.number.currency or (table.column_currencies[self.passage.column] if table and self.is_cell else "")

    @property
    def may_be_a_percentage(self) -> bool:
        """Whether a number with no percent sign may be a percentage.

        It is not one if its table marks percentages and has not marked this number.
        """
        if not (self.is_cell and self.number.is_bare) or self.source.is_a_count:
            return False
        if not (table := self.passage.table) or self.source.method:
            return True
        labels = table.column_labels[self.passage.column] + table.row_label(self.passage.row)
        return "%" in labels or self.number.digits < 1 or not table.marks_its_percentages

    def excerpt(self, named: Words = frozenset()) -> Excerpt:
        return self.source.excerpt(self.number.start, self.number.end, self.passage, named)


def _cell_with_its_labels(table: Table, cell: Passage, named: Words) -> list[tuple[str, str]]:
    """Returns the cell, its row's first cell and the cells that the claim names, each with its heading.

    Whoever receives the evidence must not see the row's other cells.
    """
    row = table.cells(cell.row)
    first, *others = [at for at, text in enumerate(row[: cell.column]) if text] or [cell.column]
    labels = [first, *(at for at in others if (own := words_of(row[at])) and own <= named)]
    columns = list(dict.fromkeys([*labels[:MAX_LABELS_SHOWN], cell.column]))
    headings = table.column_labels if cell.row >= table.header_rows else [""] * len(row)
    return [
        (one_line(as_in_an_excerpt(headings[at]), 80), one_line(as_in_an_excerpt(row[at]), CONTEXT_CHARS))
        for at in columns
    ]


def as_in_an_excerpt(text: str) -> str:
    return re.sub(r"\s+", " ", _LINK.sub("", unmarked(text)).replace("<br>", " "))
