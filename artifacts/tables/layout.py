"""Which rows of a sheet are its header and its data, and which are titles, units and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable
from artifacts.tables.values import is_figure
from yaoyao.core import pulse
from yaoyao.core.text import fold, one_line

SAMPLE_ROWS = 60
STRETCH_ROWS = 1000

Row = list[str]

_SUM_WORD = re.compile(r"[Tt](?:otal|OTAL)\b|[小合总]\s*计")
_SUM_ROW = re.compile(r"(?:sub-? ?total|grand total|[小合总]\s*计)\s*(?:[(（].{1,10}[)）])?[:：]?", re.IGNORECASE)
# Anywhere but at the end, "Total" may be a name.
_LAST_SUM_ROW = re.compile(r"(?:totals?|sum|summe|gesamt|总和|汇总|共计)\s*[:：]?", re.IGNORECASE)
_NOT_A_ROW = re.compile(r"```\w*|sep=.?")


@dataclass(slots=True)
class Line:
    number: int
    cells: Row
    """Stripped, and without empty cells at the end."""
    earlier: Sequence[Row] = ()
    """Rows just before it that are plainly data, as it then is itself."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Table:
    def __init__(self, path: str, sheet: str, rows: Iterable[Row], separator: str | None = None) -> None:
        self.path, self.sheet, self.separator = path, sheet, separator
        self.notes: list[str] = []
        """What was left out or assumed. It is complete once the rows have been read."""
        numbered = enumerate(rows, 1)
        sample = list(islice(_lines(numbered), SAMPLE_ROWS))
        start = _header_place(sample) if sample else 0
        header, data = sample[start : start + 1], sample[start + 1 :]
        width = max(len(line.cells) for line in [*header, *([] if separator else data)]) if header else 0
        if separator and data:
            width = max(width, _usual_width(data))
        self.columns = _names(header[0].cells, width) if header else []
        for line in sample[:start]:
            self._leave_out(line, _("stands above the header"))
        if _holds_units(data):
            self._leave_out(data.pop(0), _("gives units"))
        self._lines = chain(data, _in_stretches(numbered, width))

    def rows(self) -> Iterator[Row]:
        width = len(self.columns)
        for line in self._data():
            yield from line.earlier
            if len(line.cells) > width and self.separator:
                message = _("{path} has {n} cells in row {row}, but {width} columns. Quote cells that hold “{mark}”")
                raise Unreadable(
                    message.format(path=self.path, n=len(line.cells), row=line.number, width=width, mark=self.separator)
                )
            if len(line.cells) > width:
                self._leave_out(Line(line.number, line.cells[width:]), _("has cells beside the table"))
            yield line.cells[:width] + [""] * (width - len(line.cells))

    def _data(self) -> Iterator[Line]:
        before, held = None, next(self._lines, None)
        for line in self._lines:
            assert held
            if not _SUM_WORD.search(" ".join(held.cells[:2]) if held.cells[0] else _label(held)) or self._counts(held):
                yield held
            before, held = held, line
        if before and held and (_SUM_ROW.fullmatch(_label(held)) or _LAST_SUM_ROW.fullmatch(_label(held))):
            self._leave_out(held, _("is a total"))
        elif before and held and held.number > before.number + 1 and held.filled == 1 < len(self.columns):
            self._leave_out(held, _("stands below the table"))
        elif held and not (before and _SUM_WORD.search(" ".join(held.cells[:2])) and not self._counts(held)):
            yield held

    def _counts(self, line: Line) -> bool:
        """Whether a row that speaks of a total is data. "Total assets" may well be."""
        if _SUM_ROW.fullmatch(_label(line)):
            self._leave_out(line, _("is a total"))
            return False
        self._note(line, _("may be a total, but counts as data"))
        return True

    def _leave_out(self, line: Line, why: str) -> None:
        self._note(line, _("{why}, left out").format(why=why))

    def _note(self, line: Line, why: str) -> None:
        if len(self.notes) < 8:
            cells = one_line(", ".join(filter(None, line.cells)), 60)
            self.notes.append(_("Row {row} {why}: {cells}").format(row=line.number, why=why, cells=cells))


def _in_stretches(numbered: Iterator[tuple[int, Row]], width: int) -> Iterator[Line]:
    """Most of a large table needs no look at its single rows."""
    while stretch := list(islice(numbered, STRETCH_ROWS)):
        pulse.beat()
        rows = [row for _number, row in stretch]
        if _are_plainly_data(rows, width):
            yield Line(*stretch[-1], rows[:-1])
        else:
            yield from _lines(stretch)


def _are_plainly_data(rows: list[Row], width: int) -> bool:
    if width < 2 or set(map(len, rows)) != {width}:
        return False
    columns = list(zip(*rows, strict=True))
    may_be_a_total = _SUM_WORD.search(" ".join({*columns[0], *columns[1]})) or _LAST_SUM_ROW.fullmatch(rows[-1][0])
    is_stripped = all(tuple(map(str.strip, column)) == column for column in columns)
    return is_stripped and all(columns[0]) and all(rows[-1]) and not may_be_a_total


def _lines(numbered: Iterable[tuple[int, Row]]) -> Iterator[Line]:
    for number, row in numbered:
        if not number % STRETCH_ROWS:
            pulse.beat()
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and _NOT_A_ROW.fullmatch(cells[0])):
            yield Line(number, cells)


def _label(line: Line) -> str:
    return line.cells[0] or next(filter(None, line.cells))


def _usual_width(lines: list[Line]) -> int:
    widths = Counter(len(line.cells) for line in lines if len(line.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _header_place(sample: list[Line]) -> int:
    """The first row that is as full as the table is wide, unless that is data under a header with gaps."""
    width = _usual_width(sample)
    if width == 1:
        return int(len(sample) > 2 and sample[1].number > sample[0].number + 1 == sample[2].number - 2)
    width = min(width, max(line.filled for line in sample))
    place = next(place for place, line in enumerate(sample) if line.filled >= width)
    # "Exported,2024-01-31" is as wide as a table of two columns, but an empty row sets it apart from the header.
    for later in range(place + 1, min(len(sample) - 1, 10)):
        is_apart = sample[later].number > sample[later - 1].number + 1
        if is_apart and width == 2 and _has_figure(sample[later + 1]) and not _has_figure(sample[later]):
            return later
    if place and sample[place - 1].number + 1 == sample[place].number:
        above = sample[place - 1]
        lacks_only_the_first = not above.cells[0] and above.filled == width - 1
        lacks_only_the_last = above.filled == width - 1 > 1 and not any(map(_has_figure, sample))
        if lacks_only_the_first or lacks_only_the_last or (_has_figure(sample[place]) and above.filled * 2 > width):
            return place - 1
    return place


def _has_figure(line: Line) -> bool:
    return any(map(is_figure, line.cells))


def _holds_units(data: list[Line]) -> bool:
    """Words in the first row, and only over columns of figures."""
    if len(data) < 3 or _has_figure(data[0]) or data[0].filled == len(data[1].cells):
        return False
    over = [place for place, cell in enumerate(data[0].cells) if cell.strip("-")]
    return all(is_figure(cell) for line in data[1:] for place in over for cell in line.cells[place : place + 1] if cell)


def _names(cells: Row, width: int) -> list[str]:
    names, seen = [], Counter[str]()
    for place, cell in enumerate(cells + [""] * (width - len(cells)), 1):
        name = " ".join(cell.split()) or f"column {place}"
        seen[fold(name)] += 1
        names.append(name if seen[fold(name)] == 1 else f"{name} ({place})")
    return names
