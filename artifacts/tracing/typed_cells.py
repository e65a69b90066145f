"""Tracing a table: the cells that its author typed, and the constants in its formulas."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from artifacts import conversions
from artifacts.formats.text import EDITABLE_WORKBOOKS, WORKBOOK_SUFFIXES, suffix_of
from artifacts.formats.workbooks.addresses import MAX_ROWS, Range, address_of, range_at
from artifacts.tracing import constants, files, passages
from artifacts.tracing.claims import Claim
from artifacts.tracing.passages import Passage, Table
from artifacts.tracing.tracer import Tracer

MAX_FORMULAS_THAT_COUNT = 500
"""With more formulas, only those that sum up a range count as evidence: the rest match almost any number by chance."""
Place = tuple[int, int]
Key = tuple[str | float, str | float]


@dataclass
class Sheet:
    table: Table
    """The sheet as it is displayed, without its empty rows."""
    rows: list[tuple[int, Sequence[str]]]
    """For each row of that table, its index in the sheet and its exact values."""
    formulas: dict[Place, str] = field(default_factory=dict)

    def cells(self) -> Iterator[tuple[int, Place, Key]]:
        """Yields each cell with a digit or a formula, as its row in the table, its place in the sheet and its key."""
        for shown, (row, values) in enumerate(self.rows[: len(self.table.rows)]):
            label = _plain(next(filter(None, values), ""))
            for column, value in enumerate(values[: len(self.table.rows[shown])]):
                if (formula := self.formulas.get((row, column))) or (not value.isalpha() and value):
                    yield shown, (row, column), (label, f"={formula}" if formula else _plain(value))

    def passage(self, shown: int, column: int) -> Passage:
        return Passage(*self.table.rows[shown][column], self.table, shown, column)


class KnownCells:
    """The cells that no agent typed, because they are the user's own or were saved by a query or a command."""

    def __init__(self) -> None:
        self.keys: Counter[Key] = Counter()

    def add_rows(self, rows: Iterable[Sequence[Any]], without: Container[object] = ()) -> None:
        filled = ([_plain(cell) for cell in row if cell not in {None, ""}] for row in rows)
        self.keys |= Counter((cells[0], cell) for cells in filled for cell in cells if cell not in without)

    def add_sheets(self, sheets: Iterable[Sheet]) -> None:
        self.keys |= Counter(key for sheet in sheets for _shown, _place, key in sheet.cells())

    def __contains__(self, key: Key) -> bool:
        # A query gives 7.5 for the cell 7.5%, and a workbook holds it as 0.075.
        return key in self.keys or (isinstance(key[1], float) and (key[0], _plain(key[1] * 100)) in self.keys)

    def has_all_numbers_of(self, sheets: Iterable[Sheet]) -> bool:
        """Whether every number in the sheets is known, and no row occurs more often than it did in a result."""
        cells = (key for sheet in sheets for shown, _place, key in sheet.cells() if shown)
        keys = Counter(key for key in cells if re.search(r"\d", str(key[1])))
        return bool(keys) and all(key in self and count <= max(1, self.keys[key]) for key, count in keys.items())


def sheets_of(file: files.File) -> tuple[str, list[Sheet]]:
    """Returns the file's text and its sheets. Raises one of CANNOT_READ."""
    text, suffix = file.read(), suffix_of(file.path)
    tables = passages.separated_tables(
        text, files.separator_in(file.path, text) or "", has_sheets=suffix in WORKBOOK_SUFFIXES
    )
    exact = (
        conversions.in_a_child("workbooks.editing", "contents", file.path, file.content())
        if suffix in EDITABLE_WORKBOOKS
        else {}
    )
    return text, [
        Sheet(
            table,
            *exact.get(table.sheet.removesuffix(" (hidden)"))
            or ([*enumerate(map(table.cells, range(len(table.rows))))], {}),
        )
        for table in tables
    ]


def trace(tracer: Tracer, path: str, text: str, sheets: list[Sheet], known: KnownCells) -> list[Claim]:
    """Traces a table's cells. Formulas that depend only on traced cells become evidence for other documents."""
    typed: dict[int, tuple[str, Place]] = {}
    chosen, formulas = [], []
    for sheet in sheets:
        for shown, place, key in sheet.cells():
            cell = sheet.passage(shown, place[1])
            if place in sheet.formulas:
                formulas.append(_Formula(sheet, place, cell, is_the_persons=key in known))
            elif key not in known:
                chosen.append(cell)
                typed.update(dict.fromkeys(range(cell.start, cell.end), (sheet.table.sheet, place)))
    claims = tracer.trace(text, chosen)
    untraced = _Cells(typed[claim.start] for claim in claims if claim.status != "traced")
    claims += _with_typed_constants(tracer, text, formulas, untraced)
    _add_as_evidence(tracer, path, _resting_on_none_of(untraced, formulas))
    return sorted(claims, key=lambda claim: claim.start)


@dataclass
class _Formula:
    sheet: Sheet
    place: Place
    cell: Passage
    is_the_persons: bool

    @property
    def text(self) -> str:
        return self.sheet.formulas[self.place]

    def ranges(self) -> Iterator[tuple[str, Range]]:
        for name, cells in constants.REFERENCE.findall(self.text):
            whole_columns = cells.replace(":", "1:") + str(MAX_ROWS)
            if area := range_at(cells) or range_at(whole_columns):
                yield name.strip("'").replace("''", "'") or self.sheet.table.sheet, area


class _Cells:
    def __init__(self, cells: Iterable[tuple[str, Place]]) -> None:
        self.rows: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
        for sheet, place in cells:
            self.add(sheet, place)

    def add(self, sheet: str, place: Place) -> None:
        self.rows[sheet.lower(), place[1]].add(place[0])

    def any_in(self, sheet: str, area: Range) -> bool:
        columns = (
            rows for (name, at), rows in self.rows.items() if name == sheet.lower() and area.left <= at <= area.right
        )
        return any(not rows.isdisjoint(range(area.top, min(area.bottom, max(rows)) + 1)) for rows in columns)


def _with_typed_constants(tracer: Tracer, text: str, formulas: list[_Formula], untraced: _Cells) -> Iterator[Claim]:
    """Yields one claim for each formula with an untraced constant, however far the formula is filled down."""
    constant_of: dict[str, str] = {}
    for formula in (one for one in formulas if not one.is_the_persons):
        shape = constants.REFERENCE.sub("A1", formula.text)
        if is_first := shape not in constant_of:
            constant_of[shape] = tracer.evidence.untraced_in(constants.of_formula(shape))
        if constant := constant_of[shape]:
            untraced.add(formula.sheet.table.sheet, formula.place)
            if is_first:
                start, end = formula.cell.start, formula.cell.end
                sentence = f"{formula.sheet.table.sheet}!{address_of(*formula.place)}: ={formula.text}"
                facts: dict[str, Any] = {
                    "text": text[start:end],
                    "start": start,
                    "end": end,
                    "sentence": sentence[:500],
                }
                yield Claim(kind="figure", status="untraced", problem="typed_constant", about=constant, **facts)


def _resting_on_none_of(untraced: _Cells, formulas: list[_Formula]) -> list[_Formula]:
    sound = formulas
    while untraced.rows:
        before, sound = sound, []
        for formula in before:
            ranges = [(formula.sheet.table.sheet, Range(*formula.place, *formula.place)), *formula.ranges()]
            # A formula with no cell address uses a defined name, which may refer to any cell.
            if len(ranges) == 1 or any(untraced.any_in(*one) for one in ranges):
                untraced.add(formula.sheet.table.sheet, formula.place)
            else:
                sound.append(formula)
        if len(sound) == len(before):
            break
    return sound


def _add_as_evidence(tracer: Tracer, path: str, formulas: list[_Formula]) -> None:
    if len(formulas) > MAX_FORMULAS_THAT_COUNT:
        formulas = [one for one in formulas if ":" in one.text][-MAX_FORMULAS_THAT_COUNT:]
    for formula in (one for one in formulas if constants.REFERENCE.search(one.text)):
        table, shown, column = formula.sheet.table, formula.cell.row, formula.cell.column
        rows = [["", table.column_labels[column]], [table.row_label(shown), formula.sheet.rows[shown][1][column]]]
        tracer.evidence.add_formula(formula.text, f"{path}, {table.sheet}!{address_of(*formula.place)}", rows)


def _plain(cell: Any) -> str | float:
    """Normalises a cell, so that a number compares equal however it is stored."""
    try:
        return float(f"{float(str(cell).removesuffix('%')):.12g}")
    except ValueError:
        return str(cell).strip().removeprefix("'")
