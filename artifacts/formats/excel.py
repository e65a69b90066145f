"""xlsx workbooks."""

import csv
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from io import BytesIO, StringIO
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZipFile

import openpyxl
from django.utils.translation import gettext as _
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from artifacts.formats import opening
from artifacts.formats.excel_gaps import Gaps
from artifacts.formats.zips import open_zip, timeless
from yaoyao.core import pulse
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits

MAX_CELL_CHARS = 32_767
MAX_COLUMNS = 16_384
MAX_ROWS = 1_048_576

_BOLD = Font(bold=True)


def sheets(path: str, file: IO[bytes]) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each sheet's name and rows. A formula reads as the value that was saved with it, or else as itself."""
    with opening(path, "Excel"):
        archive = open_zip(path, file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        yield sheet.title, _rows(path, sheet, archive)


def read(path: str, file: IO[bytes]) -> Iterator[str]:
    for name, rows in sheets(path, file):
        for index, row in enumerate(filter(any, rows)):
            yield ("" if index else f"## {name}\n") + as_csv([row])


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def write(rows: Iterable[Sequence[object]]) -> bytes:
    """The first row is the header. Text stays text, whatever it begins with."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    rows = iter(rows)
    sample = list(islice(rows, 100))
    widths: dict[int, int] = {}
    for row in sample:
        widths.update((place, max(widths.get(place, 8), _width(value))) for place, value in enumerate(row[:100], 1))
    for place, width in widths.items():
        sheet.column_dimensions[get_column_letter(place)].width = min(width + 2, 60)
    sheet.freeze_panes = "A2"
    for index, row in enumerate(chain(sample, rows)):
        pulse.beat()
        if len(row) > MAX_COLUMNS or any(len(str(value)) > MAX_CELL_CHARS for value in row):
            raise Invalid(_("Row {n} has more cells, or a longer one, than a spreadsheet holds.").format(n=index + 1))
        sheet.append([_cell(sheet, value, is_header=not index) for value in row])
    saved = BytesIO()
    book.save(saved)
    return timeless(saved)


def _rows(path: str, sheet: Any, archive: ZipFile) -> Iterator[list[str]]:
    with opening(path, "Excel"):
        gaps = Gaps(archive.open(sheet._worksheet_path))
        # Many programs declare a wrong size, and openpyxl would trust it.
        sheet.reset_dimensions()
        size = 0
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            pulse.beat()
            if number > MAX_ROWS:
                raise ValueError(_("it has over {n:,} rows").format(n=MAX_ROWS))
            row = gaps.filled(number, [_text(value) for value in values])
            # Empty and repeated cells take no room in the file.
            if (size := size + len(row) + sum(map(len, row))) > limits.max_unpacked_bytes:
                raise limits.exceeded("max_unpacked_bytes", _("{path} unpacks to too many bytes").format(path=path))
            yield row


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value)


def _cell(sheet: Any, value: object, *, is_header: bool) -> Any:
    if not isinstance(value, str):
        return value
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
    # openpyxl takes any text that begins with = for a formula.
    cell.data_type = "s"
    if is_header:
        cell.font = _BOLD
    return cell


def _width(value: object) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in str(value)[:60])
