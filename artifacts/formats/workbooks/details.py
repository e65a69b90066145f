"""What a person sees in a sheet besides its values. python-calamine returns only the values."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from zipfile import ZipFile

from django.utils.translation import gettext as _

from artifacts.formats import Locked
from artifacts.formats.packages import Element, without_namespaces
from artifacts.formats.workbooks.addresses import MAX_ROWS, Range, address_of
from artifacts.formats.workbooks.number_formats import NumberFormat, number_format
from yaoyao.core.limits import limits

BYTES_FOR_A_CELL = 16


@dataclass
class Details:
    formats: defaultdict[int, dict[int, NumberFormat]] = field(default_factory=lambda: defaultdict(dict))
    """The cells' number formats, by column and then by row."""
    texts: dict[tuple[int, int], str] = field(default_factory=dict)
    """The text of cells that would otherwise read as empty: errors, and formulas that have no value."""
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    merges: list[Range] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)


def expect_room(path: str, rows: int, columns: int) -> None:
    """Enforces the size limit on a sheet.

    A sheet is read as a full grid, although its empty cells take no room in the file.
    """
    what = _("{path} unpacks to too many bytes").format(path=path)
    limits.enforce("max_unpacked_bytes", rows * columns * BYTES_FOR_A_CELL, what)


def of_xls(path: str, data: bytes) -> Iterator[tuple[str, Details]]:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, verbosity=-1
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Locked(path=path) from None
        raise
    codes = {key: one.format_str or "" for key, one in book.format_map.items()}
    formats = [number_format(codes.get(style.format_key, "")) for style in book.xf_list]
    for sheet in book:
        expect_room(path, sheet.nrows, sheet.ncols)
        details = Details(
            hidden_rows=[row for row, about in sheet.rowinfo_map.items() if about.hidden],
            hidden_columns=[column for column, about in sheet.colinfo_map.items() if about.hidden],
            merges=[Range(top, left, bottom - 1, right - 1) for top, bottom, left, right in sheet.merged_cells],
            comments={xlrd.cellname(*place): one.text for place, one in sheet.cell_note_map.items()},
        )
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    details.texts[row, column] = xlrd.error_text_from_code[cell.value]
                elif cell.ctype == xlrd.XL_CELL_NUMBER and formats[cell.xf_index]:
                    details.formats[column][row] = formats[cell.xf_index]
        yield sheet.name, details


def of_ods(path: str, archive: ZipFile) -> Iterator[tuple[str, Details]]:
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise Locked(path=path)
    for table in without_namespaces(archive.read("content.xml")).iterfind("body/spreadsheet/table"):
        details, row, column = Details(), 0, 0
        for one in table.iter("table-column"):
            details.hidden_columns += [column] * (one.get("visibility", "visible") != "visible")
            column += int(one.get("number-columns-repeated", 1))
        for line in table.iter("table-row"):
            rows, column = range(row, min(row + int(line.get("number-rows-repeated", 1)), MAX_ROWS)), 0
            for cell in line:
                columns = range(column, column := column + int(cell.get("number-columns-repeated", 1)))
                if len(cell):
                    expect_room(path, rows.stop, columns.stop)
                    _note_ods_cell(details, cell, rows, columns)
            if line.get("visibility", "visible") != "visible" and line.find("*/p") is not None:
                details.hidden_rows += rows
            row = rows.stop
        yield table.get("name"), details


def _note_ods_cell(details: Details, cell: Element, rows: range, columns: range) -> None:
    """Records the details of an ODS cell. An ODS file stores each cell's text as it is displayed."""
    shown = "".join(cell.xpath("p//text()"))
    height, width = (int(cell.get(f"number-{what}-spanned", 1)) for what in ("rows", "columns"))
    if height * width > 1:
        details.merges.append(Range(rows[0], columns[0], rows[0] + height - 1, columns[0] + width - 1))
    if said := " ".join(cell.xpath("annotation/p//text()")):
        details.comments[address_of(rows[0], columns[0])] = said
    if cell.get("value-type") == "error":
        details.texts.update({(row, column): shown for row in rows for column in columns})
    elif cell.get("value") and (its_format := number_format(_code_like(shown, float(cell.get("value"))))):
        for column in columns:
            details.formats[column].update(dict.fromkeys(rows, its_format))


def _code_like(shown: str, value: float) -> str:
    """Returns a number format that displays `value` as `shown`."""
    if not (found := re.fullmatch(r"([^\d]*)(\d[\d.,\s]*?)(\s*[^\d]*)", shown.replace("-", "").strip("()"))):
        return ""
    before, digits, after = found.groups()
    whole = len(str(int(abs(value) * (100 if "%" in after else 1))))
    if digits.isdecimal():
        pattern = "0" * len(digits) if len(digits) > whole and digits[0] == "0" else "0"
    else:
        places = len(re.split(r"\D", digits)[-1]) if len(re.sub(r"\D", "", digits)) - whole > 0 else 0
        is_grouped = len(re.findall(r"\D", digits)) > bool(places)
        pattern = ("#,##0" if is_grouped else "0") + "." * bool(places) + "0" * places
    return f'"{before}"{pattern}' + ("%" if "%" in after else f'"{after}"')
