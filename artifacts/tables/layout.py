"""Which rows of a sheet are its header and its data, and which are titles, units and remarks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from artifacts.formats import Unreadable
from artifacts.formats.content import Note, note
from artifacts.tables.values import is_figure, with_point
from yaoyao.core.text import fold, one_line
from yaoyao.process import heartbeat

SAMPLE_ROWS = 60
BATCH_ROWS = 5000
LAST_ROWS = 8
"""The number of final rows that are searched for remarks below a table."""
MAX_NOTES_OF_A_KIND = 4

Row = Sequence[str]
Batch = tuple[Sequence[int], list[Sequence[str]]]
"""Some rows' numbers, and their cells column by column."""

_NOT_A_ROW = re.compile(r"```\w*|sep=.?")
_REMARK = re.compile(r"[:：]|^\*|[.。]$")
_ABOVE = gettext_noop("Row {row} stands above the header, left out: {cells}")
_BELOW = gettext_noop("Row {row} stands below the table, left out: {cells}")
_BESIDE = gettext_noop("Row {row} has cells beside the table, left out: {cells}")
_UNITS = gettext_noop("Row {row} gives units, left out: {cells}")
_REPEATED = gettext_noop("Row {row} repeats the header, left out: {cells}")
_HEADLESS = gettext_noop("Row {row} looks like data, so the table is taken to have no header: {cells}")
_DOUBTFUL_HEADER = gettext_noop("Row {row} is taken as the header, though it has figures: {cells}")
_HEADING = gettext_noop("Row {row} has only one cell and may be a heading, but counts as data: {cells}")
MORE_ROWS = gettext_noop("There are more rows like row {row}.")


@dataclass(slots=True)
class Line:
    number: int
    cells: list[str]
    """The row's cells, stripped of spaces and without trailing empty cells."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Table:
    def __init__(self, path: str, rows: Iterable[Row], separator: str | None = None) -> None:
        self.path, self.separator = path, separator
        self.notes: list[Note] = []
        """What was left out or assumed. It is complete once the rows have been read."""
        self._noted = Counter[str]()
        self._rest = ((number, row) for number, row in enumerate(rows, 1) if any(row))
        sample = list(islice(_lines(self._rest), SAMPLE_ROWS))
        start = _header_place(sample) if sample else 0
        above, header, data = sample[:start], sample[start : start + 1], sample[start + 1 :]
        width = max(len(line.cells) for line in [*header, *([] if separator else data)]) if header else 0
        if separator and data:
            width = max(width, _usual_width(data))
        names = self.header = header[0].cells if header else []
        looks_like_data = data and _is_data(header[0], data[0]) and not _names_columns(header[0])
        if looks_like_data and _rises(header[0]):
            self.note(_DOUBTFUL_HEADER, header[0].number, names)
        elif looks_like_data:
            self.note(_HEADLESS, header[0].number, names)
            names, self.header, data = [], [], [*header, *data]
        elif above and _groups_columns(above[-1], header[0]):
            names = _under_groups(above.pop().cells, names)
        elif len(data) > 1 and _groups_columns(header[0], data[0]) and _has_figure(data[1]):
            names = _under_groups(names, data.pop(0).cells)
        self.columns = _names(names, width)
        for line in above:
            self.note(_ABOVE, line.number, line.cells)
        if _holds_units(data):
            self.note(_UNITS, data[0].number, data.pop(0).cells)
        self._first: list[tuple[int, Row]] = [(line.number, line.cells) for line in data]

    def batches(self) -> Iterator[Batch]:
        """Yields the data rows, including any totals, in batches. The rows can be read only once."""
        waiting = self._first
        while following := list(islice(self._rest, BATCH_ROWS)):
            heartbeat.beat()
            waiting += following
            if ready := waiting[:-LAST_ROWS]:
                yield self._at_once(ready) or self._row_by_row(_lines(ready))
            waiting = waiting[-LAST_ROWS:]
        yield self._row_by_row(self._without_remarks(list(_lines(waiting))))

    def note(self, template: str, row: int, cells: Row) -> None:
        self._noted[template] += 1
        if self._noted[template] <= MAX_NOTES_OF_A_KIND:
            self.notes.append(note(template, row=row, cells=one_line(", ".join(filter(None, cells)), 60)))
        elif self._noted[template] == MAX_NOTES_OF_A_KIND + 1:
            last = next(one for one in reversed(self.notes) if one.template == template)
            self.notes.append(note(MORE_ROWS, row=last.values["row"]))

    def _at_once(self, numbered: list[tuple[int, Row]]) -> Batch | None:
        """The fast path for a batch of regular rows, as most of a large table is.

        Returns None if the rows need to be examined one by one.
        """
        numbers, rows = zip(*numbered, strict=True)
        if len(self.columns) < 2 or set(map(len, rows)) != {len(self.columns)}:
            return None
        columns: list[Row] = [list(map(str.strip, column)) for column in zip(*rows, strict=True)]
        is_plain = all(columns[0]) and any(map(all, columns[1:])) and "".join(self.header[:1]) not in columns[0]
        return (numbers, columns) if is_plain else None

    def _row_by_row(self, lines: Iterable[Line]) -> Batch:
        width, numbers, rows = len(self.columns), [], []
        for line in lines:
            if len(line.cells) > width and self.separator:
                message = _("{path} has {n} cells in row {row}, but {width} columns. Quote cells that hold “{mark}”")
                raise Unreadable(
                    message.format(path=self.path, n=len(line.cells), row=line.number, width=width, mark=self.separator)
                )
            if len(line.cells) > width:
                self.note(_BESIDE, line.number, line.cells[width:])
            if width > 1 and line.cells == self.header:
                self.note(_REPEATED, line.number, line.cells)
            elif any(line.cells[:width]):
                if width > 2 and line.filled == 1 and not _has_figure(line):
                    self.note(_HEADING, line.number, line.cells)
                numbers.append(line.number)
                rows.append(line.cells[:width] + [""] * (width - len(line.cells)))
        return numbers, list(zip(*rows, strict=True))

    def _without_remarks(self, lines: list[Line]) -> list[Line]:
        """Removes the remarks at the end of a table, such as “Source: ERP” below an empty row."""
        first = len(lines)
        for at in range(len(lines) - 1, max(0, len(lines) - LAST_ROWS), -1):
            if lines[at].filled > 1 or len(self.columns) < 2 or _has_figure(lines[at]):
                break
            first = (
                at if lines[at].number > lines[at - 1].number + 1 or _REMARK.search("".join(lines[at].cells)) else first
            )
        for line in lines[first:]:
            self.note(_BELOW, line.number, line.cells)
        return lines[:first]


def _lines(numbered: Iterable[tuple[int, Row]]) -> Iterator[Line]:
    for number, row in numbered:
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and _NOT_A_ROW.fullmatch(cells[0])):
            yield Line(number, cells)


def _is_data(first: Line, second: Line) -> bool:
    """Whether the first row is data, because it has figures in exactly the same columns as the next row."""

    def kinds(line: Line) -> list[tuple[bool, bool]]:
        return [(is_figure(cell), with_point(cell) is None) for cell in line.cells]

    return first.number == 1 and kinds(first) == kinds(second) and _has_figure(first)


def _numbers_in(line: Line) -> list[float]:
    return [value for value in map(with_point, line.cells) if isinstance(value, int | float)]


def _names_columns(line: Line) -> bool:
    """Whether the row's figures are only years, months or dates, and so may be column names."""
    return all(re.fullmatch(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])?", str(number)) for number in _numbers_in(line))


def _rises(line: Line) -> bool:
    """Whether the row's numbers increase, as sizes or steps that name columns do."""
    numbers = _numbers_in(line)
    return len(numbers) > 2 - (numbers[:1] == [1]) and all(a < b for a, b in pairwise(numbers))


def _groups_columns(upper: Line, lower: Line) -> bool:
    """Whether the two rows form one header, in which a cell of the upper row spans several cells of the lower."""
    if upper.number + 1 != lower.number or _has_figure(lower) or not any(upper.cells[1:]):
        return False
    pairs = list(zip_longest(upper.cells, lower.cells, fillvalue=""))
    spans_columns = any(below and not above for above, below in pairs[1:])
    spans_rows = pairs[0][0] and pairs[0][1] in {"", pairs[0][0]}
    return spans_columns and bool(spans_rows or len(set(lower.cells) - {""}) < lower.filled)


def _under_groups(upper: list[str], lower: list[str]) -> list[str]:
    names, group = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        is_its_own = above and below in {"", above}
        group = "" if is_its_own else above or group
        names.append(above if is_its_own else f"{group} {below}".strip())
    return names


def _usual_width(lines: list[Line]) -> int:
    widths = Counter(len(line.cells) for line in lines if len(line.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _header_place(sample: list[Line]) -> int:
    """Returns the header's index.

    The header is the first row that fills the table's width, unless that row is data under a header with gaps.
    """
    width = _usual_width(sample)
    if width == 1:
        return int(len(sample) > 2 and sample[1].number > sample[0].number + 1 == sample[2].number - 2)
    width = min(width, max(line.filled for line in sample))
    place = next(place for place, line in enumerate(sample) if line.filled >= width)
    # "Exported,2024-01-31" is as wide as a table of two columns, but an empty row sets it apart from the header.
    for later in range(place + 1, min(len(sample) - 1, 10)):
        is_apart = sample[later].number > sample[later - 1].number + 1
        is_a_table = (
            later > place + 2 and not _has_figure(sample[place]) and all(map(_has_figure, sample[place + 1 : later]))
        )
        if (
            is_apart
            and not is_a_table
            and width == 2
            and _has_figure(sample[later + 1])
            and not _has_figure(sample[later])
        ):
            return later
    if (above_its_rows := _header_above(sample, place)) is not None:
        return above_its_rows
    if place and sample[place - 1].number + 1 == sample[place].number:
        above = sample[place - 1]
        lacks_only_the_first = not above.cells[0] and above.filled == width - 1
        lacks_only_the_last = above.filled == width - 1 > 1 and not any(map(_has_figure, sample))
        if lacks_only_the_first or lacks_only_the_last or (_has_figure(sample[place]) and above.filled * 2 > width):
            return place - 1
    return place


def _header_above(sample: list[Line], place: int) -> int | None:
    """Returns the index of a header above `place`, if there is one.

    This applies when the row at `place` is data, and is fuller than its header only because a column has no name.
    """
    if not _has_figure(sample[place]) or _names_columns(sample[place]):
        return None
    for at in reversed(range(place)):
        if sample[at].number + 1 != sample[at + 1].number or sample[at].filled < 2:
            break
        if not _has_figure(sample[at]):
            return at
    return None


def _has_figure(line: Line) -> bool:
    return any(map(is_figure, line.cells))


def _holds_units(data: list[Line]) -> bool:
    """Whether the first row holds units: it has only words, and only above columns of figures."""
    if len(data) < 3 or _has_figure(data[0]) or data[0].filled == len(data[1].cells):
        return False
    over = [place for place, cell in enumerate(data[0].cells) if cell.strip("-")]
    return all(is_figure(cell) for line in data[1:] for place in over for cell in line.cells[place : place + 1] if cell)


def _names(cells: list[str], width: int) -> list[str]:
    names, seen = [], Counter[str]()
    for place, cell in enumerate(cells + [""] * (width - len(cells)), 1):
        name = " ".join(cell.split()) or f"column {place}"
        seen[fold(name)] += 1
        names.append(name if seen[fold(name)] == 1 else f"{name} ({place})")
    return names
