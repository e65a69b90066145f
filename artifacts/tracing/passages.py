"""Dividing a text into sentences and table cells, each with its place in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile

from artifacts.tracing import numbers
from artifacts.tracing.vocabulary import words_of

MAX_HEADER_ROWS = 4
MAX_PASSAGE_CHARS = 1500
CAPTION_CHARS = MAX_LABEL_CHARS = 300
Span = tuple[int, int]

_PIPE_TABLE = re.compile(
    r"^(?:[ \t]{0,8}\|.*\|[ \t]{0,8}(?:\n|\Z))+|^[^|\n]*\|.*\n(?=[^|\n]*\|)(?=[^-\n]*-)[ :|-]+(?:\n[^|\n]*\|.*)+",
    re.MULTILINE,
)
_PIPE_CELL = re.compile(r"(?:\\.|[^|\n])+")
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_SHEET = re.compile(r"^## (.*)\n", re.MULTILINE)
_AMOUNT = re.compile(r"[^\w]{0,4}[\d.,' ]*\d[^\w]{0,3}(?:[a-z]{1,2}|[万亿]?元?)", re.IGNORECASE)
_YEAR = re.compile(r"\W*(?:19|20)\d\d(?![.,]?\d).*")
_MARKS = r"(?:\[\^?[\w,\s–-]{1,20}\](?![(:])|\(?\[[^\]\n]{1,200}\]\([^\s)]+\)\)?(?=\s*(?:\n|\Z|[A-Z]))|\^\d+|[(（]https?://\S+[)）])"
_ENDING = re.compile(
    rf"""(?P<skip>\]\([^\s)]*\)|https?://[!-~]*[\w/]|\[[^\[\]\n]{{1,200}}(?=\]\())
    |(?P<quote>(?:“[^“”\n]{{1,800}}”|「[^「」\n]{{1,800}}」|(?<![\w"])"[^"\n]{{1,800}}")
      (?P<closes>(?<=[.!?。！？].)(?:\ ?{_MARKS})*(?=\ [A-Z]))?)
    |(?:[。！？]|(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|No|vs|al|pp))(?<!\b(?:Mrs|Inc|Ltd|Fig|[Ee]xt|[Rr]ef|[Tt]el|[Vv]ol|e\.g|i\.e))
      [.!?](?=[\s\[*^]|\Z))[*_]{{0,2}}(?:\ ?{_MARKS})*(?!\ [a-z])
    |(?P<line>\n)""",
    re.VERBOSE,
)
_BEGINS_A_BLOCK = re.compile(r"\s*\n|\s*(?:[-*+•#>|\[]|\d+[.)、] )")


@dataclass(eq=False)
class Table:
    text: str
    rows: list[list[Span]]
    caption: str = ""
    """The text before the table, which often states its unit."""
    sheet: str = ""

    def __post_init__(self) -> None:
        # These are cached because every cell of a row asks for them.
        self.row_label = cache(self._row_label)
        self.row_words = cache(lambda row: words_of(self.row_label(row)))

    def cell(self, row: int, column: int) -> str:
        spans = self.rows[row]
        return self.text[slice(*spans[column])] if column < len(spans) else ""

    def cells(self, row: int) -> list[str]:
        return [self.text[start:end] for start, end in self.rows[row]]

    @cached_property
    def header_rows(self) -> int:
        """The number of rows before the first row that has an amount. It is at least one."""
        first = range(1, min(MAX_HEADER_ROWS + 1, len(self.rows)))
        return next((row for row in first if any(map(is_amount, self.cells(row)))), 1)

    @cached_property
    def column_labels(self) -> list[str]:
        width = max(map(len, self.rows), default=0)
        rows = [row for row in range(self.header_rows) if row not in self._title_rows]
        return [" ".join(filter(None, (self.cell(row, at) for row in rows)))[:MAX_LABEL_CHARS] for at in range(width)]

    @cached_property
    def _title_rows(self) -> list[int]:
        """The rows above the headings in which only the first cell is filled."""
        return list(takewhile(lambda row: not any(self.cells(row)[1:]), range(self.header_rows - 1)))

    @cached_property
    def title(self) -> str:
        return " ".join(self.cell(row, 0) for row in self._title_rows)

    @cached_property
    def column_words(self) -> list[frozenset[str]]:
        return list(map(words_of, self.column_labels))

    def _row_label(self, row: int) -> str:
        return " ".join(cell for cell in self.cells(row) if cell and not is_amount(cell))[:MAX_LABEL_CHARS]

    @cached_property
    def column_currencies(self) -> list[str]:
        return [numbers.stated_currency(label) or numbers.stated_currency(self.title) for label in self.column_labels]

    @cached_property
    def marks_its_percentages(self) -> bool:
        return any("%" in label for label in self.column_labels)

    @cached_property
    def column_scales(self) -> list[frozenset[float]]:
        return list(map(numbers.stated_scales, self.column_labels))

    @cached_property
    def has_exceptions(self) -> bool:
        """Whether the table's stated scale applies to only some of its numbers."""
        is_of_some_columns = any(self.column_scales) and not all(self.column_scales[1:]) and not self.column_scales[0]
        return is_of_some_columns or self.has_exceptions_in_words

    @cached_property
    def has_exceptions_in_words(self) -> bool:
        return bool(re.search("except|除", " ".join([self.caption, self.title, *self.column_labels])))

    @cached_property
    def scales(self) -> frozenset[float]:
        return numbers.stated_in_prose(self.caption).union(numbers.stated_scales(self.title), *self.column_scales)


@dataclass(frozen=True, slots=True)
class Passage:
    """A sentence, or one cell of a table."""

    start: int
    end: int
    table: Table | None = None
    row: int = 0
    column: int = 0

    @property
    def whole(self) -> Span:
        """The span of the sentence or, for a cell, of its whole row."""
        cells = self.table.rows[self.row] if self.table else [(self.start, self.end)]
        return cells[0][0], cells[-1][1]


def is_amount(cell: str) -> bool:
    return bool(_AMOUNT.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def split(text: str, separator: str | None = None, *, has_sheets: bool = False) -> list[Passage]:
    """Splits a text into passages.

    With a separator, the text is a CSV file or the sheets of a workbook. Otherwise it is Markdown or plain text.
    """
    if separator is not None:
        return [cell for table in separated_tables(text, separator, has_sheets=has_sheets) for cell in _cells(table)]
    found: list[Passage] = []
    done = 0
    for block in _PIPE_TABLE.finditer(text):
        found += _sentences(text, done, block.start())
        caption = text[max(done, block.start() - CAPTION_CHARS) : block.start()]
        found += _cells(Table(text, list(_pipe_rows(text, *block.span())), caption))
        done = block.end()
    return [*found, *_sentences(text, done, len(text))]


def separated_tables(text: str, separator: str, *, has_sheets: bool) -> Iterator[Table]:
    titles = list(_SHEET.finditer(text)) if has_sheets else []
    starts = [title.end() for title in titles] or [0]
    ends = [*(title.start() for title in titles[1:]), len(text)]
    for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
        rows = list(_separated_rows(text, start, end, separator))
        yield Table(text, rows, sheet=titles[place][1] if titles else "")


def _cells(table: Table) -> Iterator[Passage]:
    for row, spans in enumerate(table.rows):
        yield from (Passage(start, end, table, row, column) for column, (start, end) in enumerate(spans) if end > start)


def _pipe_rows(text: str, start: int, end: int) -> Iterator[list[Span]]:
    for line in re.compile(r"[^\n]+").finditer(text, start, end):
        if not _RULE.fullmatch(line[0]):
            cells = _PIPE_CELL.finditer(text, *_stripped(text, *line.span()))
            yield [_stripped(text, *cell.span()) for cell in cells] or [(line.start(), line.start())]


def _separated_rows(text: str, start: int, end: int, separator: str) -> Iterator[list[Span]]:
    mark = re.escape(separator or "\0")
    cells = re.compile(rf' *(?:"([^"]*(?:""[^"]*)*)" *|([^{mark}\n]*))(?:({mark})|\n|\Z)')
    row: list[Span] = []
    for cell in cells.finditer(text, start, end):
        row.append(_stripped(text, *cell.span(1 if cell[1] is not None else 2)))
        if not cell[3]:
            if any(last > first for first, last in row):
                yield row
            row = []


def _sentences(text: str, start: int, end: int) -> Iterator[Passage]:
    for mark in _ENDING.finditer(text, start, end):
        is_inside = mark["skip"] or (mark["quote"] and mark["closes"] is None)
        if not (is_inside or (mark["line"] and _runs_on(text, mark.start()))):
            yield from _pieces(text, start, mark.end())
            start = mark.end()
    yield from _pieces(text, start, end)


def _runs_on(text: str, at: int) -> bool:
    """Whether a line break is only the result of wrapping by the page or the editor."""
    line = text[max(0, at - 200) : at].rpartition("\n")[2]
    if not line.strip() or line.startswith("#") or _BEGINS_A_BLOCK.match(text[at + 1 : at + 20]):
        return False
    return text[at + 1 : at + 2].islower() or (len(line.encode()) > 70 and line[-1] not in ":：")


def _pieces(text: str, start: int, end: int) -> Iterator[Passage]:
    while end - start > MAX_PASSAGE_CHARS:
        cuts = (text.rfind(gap, start + 1, start + MAX_PASSAGE_CHARS) for gap in ("\n", "，", ", ", " "))
        cut = next((one for one in cuts if one > 0), start + MAX_PASSAGE_CHARS)
        yield Passage(*_stripped(text, start, cut))
        start = cut
    if text[start:end].strip():
        yield Passage(*_stripped(text, start, end))


def _stripped(text: str, start: int, end: int) -> Span:
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())
