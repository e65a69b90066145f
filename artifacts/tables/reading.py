"""The rows in the text of a CSV or TSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import islice

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable
from artifacts.formats.content import Sheet, ends_of
from artifacts.formats.text import WORKBOOK_SUFFIXES
from artifacts.tables.layout import BATCH_ROWS, SAMPLE_ROWS

SUFFIXES = frozenset({".csv", ".tsv", *WORKBOOK_SUFFIXES})
SEPARATORS = "\t;,|"

csv.field_size_limit(2**30)


def sheet_in(path: str, text: str) -> Sheet:
    """Returns the text as a sheet. The sheet's `shown` is filled in as its rows are read."""
    sheet = Sheet("", (), [], separator_of(text))

    def rows() -> Iterator[Sequence[str]]:
        split = split_rows(path, text, sheet.separator or "")
        while batch := list(islice(split, BATCH_ROWS)):
            sheet.shown = ends_of([*sheet.shown, *filter(any, batch)])
            yield from batch

    sheet.rows = rows()
    return sheet


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def split_rows(path: str, text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(StringIO(text), delimiter=separator or "\0", skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        message = _("{path} has a stray or unclosed quote by line {line} ({why})")
        raise Unreadable(message.format(path=path, line=reader.line_num, why=error)) from None


def separator_of(text: str) -> str:
    """Returns the separator that gives most rows the same width, or "" for a single column."""
    if declared := re.match(rf"sep=([{SEPARATORS}])", text):
        return declared[1]
    opening = text[:200_000]
    widths = {separator: _widths(opening, separator) for separator in SEPARATORS}

    def evenness(separator: str) -> int:
        return max((rows for width, rows in widths[separator].items() if width > 1), default=0)

    best = max(SEPARATORS, key=evenness)
    return best if evenness(best) > 1 or widths[best].total() == evenness(best) else ""


def _widths(text: str, separator: str) -> Counter[int]:
    widths: Counter[int] = Counter()
    with suppress(Unreadable):
        for row in islice(split_rows("", text, separator), SAMPLE_ROWS):
            if any(map(str.strip, row)):
                widths[len(row)] += 1
    return widths
