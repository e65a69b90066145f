"""The bytes to store for text that an agent writes to a path."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date

from django.utils.translation import gettext as _

from artifacts.formats.text import BINARY_SUFFIXES, NotText, suffix_of, tidy
from artifacts.tables.reading import separator_of, split_rows
from artifacts.tables.values import MAX_DIGITS, PLAIN_NUMBER, with_point
from yaoyao.core.text import storable

_DATE = re.compile(r"(?:19|2\d)\d\d-\d\d-\d\d")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3}){1,3}(?:\.\d{1,3})?")
# Which separator a spreadsheet goes by depends on its reader's country, so any of these may end a cell.
_CELL_ENDS = r",;\t\r\n"
# A sign begins a formula too, unless only a number, a range or a short unit follows it.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![-\d\s.,:%$€£¥()]*(?:(?<=\d)[eE][+-]?\d+|(?<=[\d ])[^\W\d_]{1,4}|°[CF]?)?$))")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def from_text(path: str, text: str, picture_at: Callable[[str], bytes]) -> bytes:
    match suffix_of(path):
        case ".docx":
            from artifacts.formats import word_writer

            return word_writer.write(text, picture_at)
        case ".xlsx":
            text = tidy(text)
            return from_rows(path, (list(map(_typed, row)) for row in split_rows(path, text, separator_of(text))))
        case ".csv" | ".tsv":
            text = without_formulas(path, text)
        case suffix if suffix in BINARY_SUFFIXES:
            message = _("Text would not open as {suffix}. Write Markdown to .docx or .md, and CSV to .xlsx or .csv.")
            raise NotText(message.format(suffix=suffix))
    return storable(text).encode()


def without_formulas(path: str, text: str, before: str = "") -> str:
    """A table with an apostrophe before each cell that a spreadsheet would run. Those that it had `before` stay."""
    if suffix_of(path) not in {".csv", ".tsv"}:
        return text
    cells = re.compile(rf'(?:^\ufeff?|(?<=[{_CELL_ENDS}])) *(?:"((?:[^"]|"")*)"?|([^{_CELL_ENDS}]*))')
    known = {cell[0] for cell in cells.finditer(before)}

    def inert(cell: re.Match[str]) -> str:
        group = 1 if cell[1] is not None else 2
        if cell[0] in known or not _FORMULA.match(cell[group]):
            return cell[0]
        at = cell.start(group) - cell.start()
        return f"{cell[0][:at]}'{cell[0][at:]}"

    return cells.sub(inert, text)


def takes_text(path: str) -> bool:
    return suffix_of(path) not in BINARY_SUFFIXES - {".docx", ".xlsx"}


def from_rows(path: str, rows: Iterable[Sequence[object]]) -> bytes:
    from artifacts.formats import excel

    if suffix_of(path) == ".xlsx":
        return excel.write([_dated(value) for value in row] for row in rows)
    # A CSV has no types, so an apostrophe keeps text from being a formula. The first mark tells Excel that it is UTF-8.
    return excel.as_csv([_inert(value) for value in row] for row in rows).encode("utf-8-sig")


def _dated(value: object) -> object:
    with suppress(ValueError):
        return date.fromisoformat(value) if isinstance(value, str) and _DATE.fullmatch(value) else value
    return value


def _typed(cell: str) -> object:
    is_number = (PLAIN_NUMBER.fullmatch(cell) and len(cell.strip("-0.")) <= MAX_DIGITS + 1) or _GROUPED.fullmatch(cell)
    return with_point(cell) if is_number else cell or None


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_STARTS_A_FORMULA) else value
