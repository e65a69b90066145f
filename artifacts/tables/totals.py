"""Finding the rows that add up other rows, by their arithmetic and their labels. A sum must not count them again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate, chain, islice

from artifacts.tables.cells import Cells
from artifacts.tables.values import Reading, as_floats, is_figure, number_readings

SMALL_TABLE_ROWS = 2000
"""In a larger table, a row is examined only if it has a label or a gap, or is far larger than the rest."""
SAMPLE_ROWS = 50
MAX_SUBTOTALS_ADDED = 60
ROUNDING = 0.002
"""The fraction by which a labelled total may differ from the sum of its rows, whose figures may have been rounded."""

_HINTS = ("total", "sum", "gesamt", "average", "avg", "mean", "overall", "计", "計", "总", "平均", "均值")
_TOTAL = r"\b(?:(?:sub-? ?)?totals?|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|overall)\b"
_TOTAL += r"|[小合总總共累]\s*[计計]|总和|汇总"
_AVERAGE = r"\b(?:average|avg|mean)\b|平均|均值"
_EVERYTHING = re.compile(r"(?:all|net|combined|whole)\b|全[国部省市年]|所有", re.IGNORECASE)
_END = r"\s*(?:[(（].{1,10}[)）])?\s*[:：]?"
_SPEAKS_OF_A_TOTAL, _SPEAKS_OF_AN_AVERAGE = re.compile(_TOTAL, re.IGNORECASE), re.compile(_AVERAGE, re.IGNORECASE)
_ALWAYS_A_TOTAL = re.compile(rf"(?:sub-? ?total|grand total|[小合总總]\s*[计計]){_END}", re.IGNORECASE)
# Anywhere but at the end, "Total" may be a name.
_ONLY_THE_WORD = re.compile(rf"(?:{_TOTAL}){_END}", re.IGNORECASE)
_ENDS_WITH_THE_WORD = re.compile(rf".*(?:{_TOTAL}){_END}|(?:sub-? ?)?total (?:for |- ).*", re.IGNORECASE)


class Kind(Enum):
    TOTAL = auto()
    AVERAGE = auto()
    WRONG_TOTAL = auto()
    """The row is labelled as a total, but its figures are not the sums of the rows."""
    DOUBTFUL = auto()
    AFTER_THE_TOTAL = auto()

    @property
    def is_left_out(self) -> bool:
        return self not in {Kind.DOUBTFUL, Kind.AFTER_THE_TOTAL}


@dataclass(frozen=True)
class _Mark:
    """The running sums where a group of rows begins or ends."""

    rows: int
    sums: list[float]


def find(cells: Cells, separator: str | None) -> dict[int, Kind]:
    """Returns the kind of each total row, by the row's index."""
    if len(cells) < 2:
        return {}
    search, last = _Search(cells, separator), len(cells) - 1
    found = dict(search.run(trusts_figures=True))
    if found.get(last, Kind.DOUBTFUL) is Kind.DOUBTFUL and search.found_by_figures - {0}:
        # A table with subtotals ends with a total. This one does not, so a row may be the sum of others by chance.
        found = dict(search.run(trusts_figures=False))
    if len(totals := [index for index, kind in found.items() if kind is Kind.TOTAL]) == 1 and totals[0] >= max(
        last - 3, 3
    ):
        found = dict.fromkeys(range(totals[0] + 1, last + 1), Kind.AFTER_THE_TOTAL) | found
    return found


class _Search:
    def __init__(self, cells: Cells, separator: str | None) -> None:
        self.cells, self.labels = cells, dict[int, str]()
        for index, cell in cells.holding(_HINTS):
            if len(cell) < 80 and (_SPEAKS_OF_A_TOTAL.search(cell) or _SPEAKS_OF_AN_AVERAGE.search(cell)):
                self.labels.setdefault(index, cell)
        self.sample = list(zip(*map(cells.row, range(min(len(cells), SAMPLE_ROWS))), strict=True))
        filled = (filter(None, chain.from_iterable(cells.column(place))) for place in range(len(self.sample)))
        readings = (_reading(list(islice(column, SAMPLE_ROWS)), separator) for column in filled)
        self.amounts = {place: reading for place, reading in enumerate(readings) if reading}
        names = [place for place, column in enumerate(self.sample) if place not in self.amounts and any(column)]
        self.gaps = {index for place in {0, *names[:2]} for index in cells.with_gaps(place)}

    def run(self, *, trusts_figures: bool) -> Iterator[tuple[int, Kind]]:
        self.trusts_figures, self.found_by_figures = trusts_figures, set[int]()
        if not (suspects := self._suspects()):
            return
        self.values = [
            [*chain.from_iterable(as_floats(some, reading) for some in self.cells.column(place))]
            for place, reading in self.amounts.items()
        ]
        running = [[0.0, *accumulate(column)] for column in self.values]
        removed, totals = [0.0] * len(running), 0
        marks = [_Mark(0, removed)]
        for index in suspects:
            here = _Mark(index - totals, [sums[index] - less for sums, less in zip(running, removed, strict=True)])
            is_marked = index in self.labels or index in self.gaps
            kind = self._judge(index, here, [marks[0], *marks[-(MAX_SUBTOTALS_ADDED if is_marked else 1) :]])
            if kind is None:
                continue
            if kind is not Kind.DOUBTFUL:
                removed, totals = [a + b for a, b in zip(removed, self._figures(index), strict=True)], totals + 1
                marks.append(here)
            if index or kind is not Kind.DOUBTFUL:
                yield index, kind
        if 0 in suspects and not (totals and marks[1].rows == 0):
            # Statistical tables put their total first.
            rest = [sums[-1] - less - sums[1] for sums, less in zip(running, removed, strict=True)]
            if kind := self._judge(0, _Mark(len(self.cells) - totals - 1, rest), marks[:1]):
                yield 0, kind

    def _suspects(self) -> list[int]:
        if len(self.cells) <= SMALL_TABLE_ROWS:
            return list(range(len(self.cells)))
        return sorted({*self.labels, *self.gaps, *filter(self._is_outsized, (0, len(self.cells) - 1))})

    def _is_outsized(self, index: int) -> bool:
        row = self.cells.row(index)
        return any(
            abs(as_floats([row[place]], reading)[0]) > 20 * max(map(abs, as_floats(self.sample[place][1:], reading)))
            for place, reading in self.amounts.items()
        )

    def _figures(self, index: int) -> list[float]:
        return [column[index] for column in self.values]

    def _judge(self, index: int, here: _Mark, starts: list[_Mark]) -> Kind | None:
        label, figures = self.labels.get(index, ""), self._figures(index)
        groups = [
            (here.rows - start.rows, [a - b for a, b in zip(here.sums, start.sums, strict=True)])
            for start in starts
            if here.rows > start.rows
        ]
        if _SPEAKS_OF_A_TOTAL.search(label):
            return self._judge_labelled(index, label, groups)
        if label and any(rows > 1 and _agree(figures, [one / rows for one in sums], 0.01) for rows, sums in groups):
            return Kind.AVERAGE
        matches = [(rows, agreeing) for rows, sums in groups if rows > 1 and (agreeing := _agree(figures, sums, 1e-9))]
        return self._judge_unlabelled(index, *matches[0]) if matches else None

    def _judge_unlabelled(self, index: int, rows: int, agreeing: list[float]) -> Kind | None:
        """Classifies a row that has no label for a total, but whose figures are the sums of `rows` rows."""
        before, row = self.cells.row(max(index - 1, 0)), self.cells.row(index)
        names = {place: cell for place, cell in enumerate(row) if cell and place not in self.amounts}
        only_repeats_its_group = index and all(
            before[place] == cell and not is_figure(cell) for place, cell in names.items()
        )
        if (index in self.gaps and (only_repeats_its_group or not names)) or any(
            map(_EVERYTHING.match, names.values())
        ):
            return Kind.TOTAL
        # Orders of 1, 2 and 3 of one product add up in every column.
        if names and all(self.sample[place].count(cell) > (index < SAMPLE_ROWS) for place, cell in names.items()):
            return None
        # The more digits the figures have, the less likely they are to match by chance.
        digits = sum(len(f"{abs(figure):.12g}".replace(".", "").strip("0")) for figure in agreeing)
        if self.trusts_figures and digits + (rows > 2) > 4:
            self.found_by_figures.add(index)
            return Kind.TOTAL
        return Kind.DOUBTFUL if rows > 2 else None

    def _judge_labelled(self, index: int, label: str, groups: list[tuple[int, list[float]]]) -> Kind | None:
        figures, ends_with_it = self._figures(index), _ENDS_WITH_THE_WORD.fullmatch(label)
        if any((rows > 1 or ends_with_it) and _agree(figures, sums, ROUNDING) for rows, sums in groups):
            return Kind.TOTAL
        row = self.cells.row(index)
        is_first_cell = label in islice(filter(None, row), 1 + row[0].isdecimal())
        is_last = index == len(self.cells) - 1 and _ONLY_THE_WORD.fullmatch(label) and is_first_cell
        if is_last or _ALWAYS_A_TOTAL.fullmatch(label) or (ends_with_it and index in self.gaps and is_first_cell):
            return Kind.WRONG_TOTAL if index and any(figures) else Kind.TOTAL
        return Kind.DOUBTFUL if label in row[:2] or is_first_cell else None


def _reading(filled: list[str], separator: str | None) -> Reading | None:
    """Returns the function that parses a column's numbers, or None if the column is not mostly numbers."""
    options = number_readings(separator)
    counts = {read: sum(read(cell) is not None for cell in filled) for read in options}
    return best if counts[best := max(options, key=counts.__getitem__)] * 2 > len(filled) else None


def _agree(figures: list[float], sums: list[float], tolerance: float) -> list[float]:
    """Returns the figures that equal their sums, if enough do to make the row a total.

    Prices and rates do not add up, so not all figures need to match. But a rank of 3 below 1 and 2 proves nothing.
    """
    filled = [(figure, total) for figure, total in zip(figures, sums, strict=True) if figure]
    agreeing = [figure for figure, total in filled if abs(figure - total) <= tolerance * abs(figure)]
    is_enough = len(agreeing) == len(filled) or (len(agreeing) * 3 >= len(filled) and max(map(abs, agreeing)) >= 10)
    return agreeing if is_enough else []
