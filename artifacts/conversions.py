"""Converts the text that an agent writes to a path into the bytes to store."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

from django.utils.translation import gettext as _

from artifacts.formats import blocks
from artifacts.formats.text import BINARY_SUFFIXES, READERS, NotText, suffix_of, tidy
from artifacts.formats.workbooks import plans
from artifacts.tables.reading import as_csv, separator_of, split_rows
from yaoyao.core.errors import Invalid
from yaoyao.core.text import storable
from yaoyao.process.isolation import isolated, start_clock

FROM_MARKDOWN = frozenset({".docx", ".pdf", ".pptx"})

_FENCED = re.compile(r"\s*```\w*\n(.*?)\n?```\s*", re.DOTALL)
_RULED = re.compile(r"^\|[-:| ]*-[-:| ]*$", re.MULTILINE)
# A spreadsheet's separator depends on the user's locale, so any of these characters may end a cell.
_CELL_ENDS = r",;\t\r\n"
# A sign begins a formula too, unless only a number, a range or a short unit follows it.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![-\d\s.,:%$€£¥()]*(?:(?<=\d)[eE][+-]?\d+|(?<=[\d ])[^\W\d_]{1,4}|°[CF]?)?$))")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def from_text(path: str, text: str, picture_at: Callable[[str], bytes], template: bytes | None = None) -> bytes:
    match suffix_of(path):
        case suffix if suffix in FROM_MARKDOWN:
            arguments = [blocks.parse(text, picture_at), *([] if suffix == ".pdf" else [template])]
            return bytes(in_a_child(f"{READERS[suffix]}.writing", "write", *arguments))
        case ".xlsx":
            return workbook([plans.Sheet("Sheet1", plans.rows_of_text(rows_in(path, text)))])
        case ".csv" | ".tsv":
            text = without_formulas(path, _unfenced(text))
        case suffix if suffix in BINARY_SUFFIXES:
            message = _(
                "Text would not open as {suffix}. Write Markdown to .docx, .pdf or .pptx, and CSV to .xlsx or .csv."
            )
            raise NotText(message.format(suffix=suffix))
    return storable(text).encode()


def workbook(sheets: Sequence[plans.Sheet]) -> bytes:
    content: bytes = in_a_child("workbooks.writing", "write", sheets)
    return content


def in_a_child(module: str, function: str, *arguments: Any, **options: Any) -> Any:
    """Call a function of `artifacts.formats`. The server itself then never loads its library."""
    return isolated(_call, f"artifacts.formats.{module}", function, arguments, options)


def _call(module: str, function: str, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    start_clock(times=12)
    return getattr(import_module(module), function)(*arguments, **options)


def rows_in(path: str, text: str) -> Iterable[Sequence[str]]:
    """Returns the rows of CSV text or of a Markdown table."""
    text = _unfenced(tidy(text))
    if not _RULED.search(text):
        return split_rows(path, text, separator_of(text))
    found = blocks.parse(text, lambda _path: b"").blocks
    if [block.kind for block in found] != ["table"]:
        raise Invalid(_("A sheet takes one table, with no text around it. Give only the table, or CSV."))
    return [list(map(blocks.plain, row)) for row in found[0].rows]


def _unfenced(text: str) -> str:
    return f"{fenced[1]}\n" if (fenced := _FENCED.fullmatch(text)) else text


def without_formulas(path: str, text: str, before: str = "") -> str:
    """Puts an apostrophe before each cell that a spreadsheet would run as a formula.

    Cells that are already in `before` are left unchanged.
    """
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
    return suffix_of(path) not in BINARY_SUFFIXES - {*FROM_MARKDOWN, ".xlsx"}


def from_rows(path: str, names: Sequence[str], rows: Sequence[Sequence[Any]], units: Mapping[str, str]) -> bytes:
    if suffix_of(path) == ".xlsx":
        return workbook([plans.Sheet("Sheet1", plans.rows_of_an_answer(names, rows, units))])
    # A CSV has no types, so an apostrophe keeps text from being a formula. The BOM tells Excel that it is UTF-8.
    return as_csv([_inert(value) for value in row] for row in [names, *rows]).encode("utf-8-sig")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_STARTS_A_FORMULA) else value
