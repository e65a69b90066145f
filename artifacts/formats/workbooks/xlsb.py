"""The details of an xlsb file's sheets. Its parts are series of records, as Microsoft's [MS-XLSB] describes them."""

from collections.abc import Iterator
from struct import unpack_from

from artifacts.formats.packages import Package
from artifacts.formats.workbooks.addresses import Range
from artifacts.formats.workbooks.details import Details, expect_room
from artifacts.formats.workbooks.number_formats import BUILT_IN, NumberFormat, number_format

_ROW, _FORMAT, _STYLE, _COLUMNS, _SHEET, _MERGE, _CELL_STYLES = 0, 44, 47, 60, 156, 176, 617
_CELLS, _ERRORS = range(2, 12), {3, 11}
_ERROR_TEXTS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}


def details_of(path: str, package: Package) -> Iterator[tuple[str, Details]]:
    related, formats = package.relationships(package.main), _formats(package)
    for kind, record in _records(package.read(package.main)):
        if kind == _SHEET and record[8:12] != b"\xff" * 4:
            link = _string(record, 8)
            yield _string(record, 12 + 2 * len(link)), _sheet(path, package.read(related[link].target), formats)


def _sheet(path: str, data: bytes, formats: list[NumberFormat | None]) -> Details:
    details, row, height, width = Details(), 0, 0, 0
    for kind, record in _records(data):
        if kind == _ROW:
            row = unpack_from("<I", record)[0]
            details.hidden_rows += [row] * bool(record[11] & 0x10)
        elif kind in _CELLS:
            column, style = unpack_from("<IH", record)
            height, width = max(height, row + 1), max(width, column + 1)
            if kind in _ERRORS:
                details.texts[row, column] = _ERROR_TEXTS.get(record[8], "#N/A")
            elif style < len(formats) and (its_format := formats[style]):
                details.formats[column][row] = its_format
        elif kind == _COLUMNS and record[16] & 1:
            first, last = unpack_from("<HxxH", record)
            details.hidden_columns += range(first, last + 1)
        elif kind == _MERGE:
            top, bottom, left, right = unpack_from("<4I", record)
            details.merges.append(Range(top, left, bottom, right))
    expect_room(path, height, width)
    return details


def _formats(package: Package) -> list[NumberFormat | None]:
    """Returns the number format of each style that a cell can have."""
    codes, formats = dict(BUILT_IN), list[NumberFormat | None]()
    for part in package.targets(package.main, "styles"):
        for kind, record in _records(package.read(part)):
            if kind == _FORMAT:
                codes[unpack_from("<H", record)[0]] = _string(record, 2)
            elif kind == _CELL_STYLES:
                formats = []  # The styles before this record are the named styles.
            elif kind == _STYLE:
                formats.append(number_format(codes.get(unpack_from("<H", record, 2)[0], "")))
    return formats


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _number(data, at)
        size, at = _number(data, at)
        yield kind, data[at : (at := at + size)]


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Reads a variable-length integer, and returns it with its end offset.

    Each byte holds seven bits, and its eighth bit says that another byte follows.
    """
    number = 0
    for place in range(4):
        number |= (data[at + place] & 0x7F) << 7 * place
        if data[at + place] < 0x80:
            break
    return number, at + place + 1


def _string(record: bytes, at: int) -> str:
    return record[at + 4 : at + 4 + 2 * unpack_from("<I", record, at)[0]].decode("utf-16-le")
