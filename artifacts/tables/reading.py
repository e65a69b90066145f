"""The tables in a CSV, TSV or xlsx file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import IO

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable
from artifacts.formats import text as formats
from artifacts.tables.layout import SAMPLE_ROWS, Row, Table

SUFFIXES = frozenset({".csv", ".tsv", ".xlsx"})
SEPARATORS = "\t;,|"

csv.field_size_limit(2**30)


def tables_in(path: str, file: IO[bytes]) -> Iterator[Table]:
    """Each can be read once, and before the next is taken."""
    if formats.suffix_of(path) not in SUFFIXES:
        raise Unreadable(_("{path} is not a CSV, TSV or xlsx table").format(path=path))
    if formats.suffix_of(path) == ".xlsx":
        from artifacts.formats import excel

        tables = (Table(path, name, rows) for name, rows in excel.sheets(path, file))
        yield from (table for table in tables if table.columns)
    elif (table := table_in_text(path, "".join(formats.read(path, file)))).columns:
        yield table


def table_in_text(path: str, text: str) -> Table:
    separator = separator_of(text)
    return Table(path, "", split_rows(path, text, separator), separator)


def split_rows(path: str, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(StringIO(text), delimiter=separator or "\0", skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        message = _("{path} has a stray or unclosed quote by line {line} ({why})")
        raise Unreadable(message.format(path=path, line=reader.line_num, why=error)) from None


def separator_of(text: str) -> str:
    """The one that gives most rows the same width, or "" for a single column."""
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
