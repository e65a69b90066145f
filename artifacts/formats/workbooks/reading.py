"""A workbook's sheets: as text that shows what a person sees, and as rows to calculate with."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import zip_longest
from typing import IO, Any

from django.utils.translation import gettext_noop
from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from artifacts.formats import Locked, drawings, opening
from artifacts.formats.content import Content, Note, Sheet, ends_of, listed, note
from artifacts.formats.packages import OLD_OFFICE_FILE, Package, is_locked
from artifacts.formats.workbooks import formulas, xlsb, xlsx
from artifacts.formats.workbooks.addresses import address_of, letters_of, range_at
from artifacts.formats.workbooks.details import Details, of_ods, of_xls
from artifacts.formats.workbooks.number_formats import general
from artifacts.formats.zips import open_zip
from artifacts.tables.reading import as_csv

BATCH_ROWS = 5000
_YEAR = re.compile(r"(?:19|20)\d\d")

Grid = list[Sequence[Any]]


def read(path: str, file: IO[bytes]) -> Content:
    with opening(path, "Excel"):
        try:
            return _Reader(path, file.read()).read()
        except PasswordError:
            raise Locked(path=path) from None


class _Reader:
    """Detects the workbook's format from its content, because exports often have the wrong suffix."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data, self.content = path, data, Content()
        self.package: Package | None = None
        self.details: dict[str, Details] = {}
        self.marked: dict[str, str] = {}
        self.grids: dict[str, Grid] = {}

    def read(self) -> Content:
        self._find_details()
        book, texts = CalamineWorkbook.from_filelike(BytesIO(self.data)), {}
        for about in book.sheets_metadata:
            is_hidden, details = about.visible != SheetVisibleEnum.Visible, self.details.pop(about.name, Details())
            pieces = texts[about.name] = [f"## {about.name}{' (hidden)' * is_hidden}\n"]
            if about.typ == SheetTypeEnum.WorkSheet:
                rows = book.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
                self._add_sheet(Sheet(about.name, [], [], is_hidden=is_hidden), rows, details, pieces)
        for name, part in xlsx.sheet_parts(self.package).items() if self.package else []:
            texts[name] += (f"\n{one}\n" for one in self._drawings(part))
        self.content.text = "".join(piece for pieces in texts.values() if len(pieces) > 1 for piece in pieces)
        return self.content

    def _find_details(self) -> None:
        if self.data.startswith(OLD_OFFICE_FILE) and not is_locked(self.data):
            self.details = dict(of_xls(self.path, self.data))
        elif b"vnd.oasis.opendocument" in self.data[:200]:
            self.details = dict(of_ods(self.path, open_zip(self.path, BytesIO(self.data))))
        elif (package := Package(self.path, BytesIO(self.data))).main.endswith(".bin"):
            self.details = dict(xlsb.details_of(self.path, package))
        elif self._scan(package):
            self._calculate()

    def _scan(self, package: Package) -> bool:
        """Reads the sheets' details, and returns whether the workbook has formulas whose values cannot be trusted."""
        self.package, self.marked, has_formulas = package, dict(xlsx.texts_with_marks(package)), False
        for name, part in xlsx.sheet_parts(package).items():
            xml = xlsx.sheet_xml(package, part)
            self.details[name] = xlsx.details_of(self.path, package, part, xml)
            has_formulas = has_formulas or "</f>" in xml
        lacks_values = any(text[:1] == "=" for one in self.details.values() for text in one.texts.values())
        return lacks_values or (has_formulas and xlsx.asks_to_be_calculated(package))

    def _calculate(self) -> None:
        with suppress(formulas.FormulaError):
            result = formulas.calculated(self.data)
            if not result.unknown_functions:
                self.data = result.data
                self._scan(Package(self.path, BytesIO(self.data)))
                return
        message = gettext_noop(
            "Its formulas have no reliable values, and could not be calculated here. "
            "Open and save it in a spreadsheet program."
        )
        self.content.notes.append(note(message))

    def _add_sheet(self, sheet: Sheet, rows: list[Any], details: Details, pieces: list[str]) -> None:
        for (row, column), text in details.texts.items():
            rows += ([] for _missing in range(row + 1 - len(rows)))
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = text
            self.content.formula_errors += [f"{sheet.name}!{address_of(row, column)} {text}"] * (text[:1] != "=")
        shown: Grid = []
        for start in range(0, len(rows), BATCH_ROWS):
            seen, rows[start : start + BATCH_ROWS] = self._as_text(rows[start : start + BATCH_ROWS], start, details)
            pieces += filter(None, [as_csv(filled := list(filter(any, seen)))])
            shown = ends_of([*shown, *filled])
        pieces += (f"[Comment on {place}: {' '.join(said.split())}]\n" for place, said in details.comments.items())
        sheet.rows, sheet.shown = rows, shown
        sheet.notes = [*_fill_merged(rows, details), *_hidden(rows, details)]
        self.grids[sheet.name] = rows
        self.content.sheets.append(sheet)

    def _as_text(self, rows: list[list[Any]], start: int, details: Details) -> tuple[Grid, Grid]:
        """Returns the rows as two grids of text: as they are displayed, and with their exact values."""
        shown, exact = [], []
        for place, values in enumerate(zip_longest(*rows, fillvalue="")):
            texts = _in_general(values)
            texts = [self.marked.get(text, text) for text in texts] if self.marked else texts
            seen, formats = texts.copy(), details.formats.get(place, {})
            for at, its_format in enumerate(map(formats.get, range(start, start + len(rows)))) if formats else ():
                if its_format and type(value := values[at]) in {float, int}:
                    seen[at] = its_format.shown(value)
                    if its_format.adds_meaning:
                        texts[at] = its_format.exact(float(value))
            shown.append(seen)
            exact.append(texts)
        return list(zip(*shown, strict=True)), list(zip(*exact, strict=True)) or [()] * len(rows)

    def _drawings(self, sheet: str) -> Iterator[str]:
        assert self.package
        for part in self.package.targets(sheet, "drawing"):
            related = self.package.relationships(part)
            for anchor in self.package.xml(part):
                yield from drawings.described(anchor, self.package, related, self.content, self._cells)
                yield from filter(None, ("".join(line.xpath(".//t/text()")) for line in anchor.iter("p")))

    def _cells(self, reference: str) -> list[Any]:
        name, _mark, area = reference.rpartition("!")
        if not (cells := range_at(area)):
            return []
        rows = self.grids.get(name.strip("'").replace("''", "'"), [])[cells.top : cells.bottom + 1]
        return [cell for row in rows[: drawings.MAX_POINTS] for cell in row[cells.left : cells.right + 1]]


def _in_general(values: Sequence[Any]) -> list[str]:
    """Formats a column in the General format, with fast paths for columns of one type or of few distinct values."""
    if (types := set(map(type, values))) == {str}:
        return list(values)
    if len(types) == 1 and len(distinct := set(values)) * 2 < len(values):
        return list(map({value: general(value) for value in distinct}.__getitem__, values))
    return [one if type(one) is str else f"{one:.15g}" if type(one) is float else general(one) for one in values]


def _fill_merged(rows: Grid, details: Details) -> Iterator[Note]:
    """Copies a merged label into each of its rows. A merged amount is not copied, or sums would count it again."""
    amounts = []
    for top, left, bottom, _right in details.merges:
        text = rows[top][left] if top < min(bottom, len(rows)) and left < len(rows[top]) else ""
        if re.fullmatch(r"\D{0,3}-?[\d.]+%?", text) and not (text[0].isalpha() or not left or _YEAR.fullmatch(text)):
            amounts.append(address_of(top, left))
        elif text:
            for row in range(top + 1, min(bottom + 1, len(rows))):
                rows[row] = (*rows[row][:left], text, *rows[row][left + 1 :])
    if amounts:
        yield note(
            gettext_noop("A number in merged cells counts once, in its first row: {cells}."), cells=listed(amounts)
        )


def _hidden(rows: Grid, details: Details) -> Iterator[Note]:
    if hidden := [row + 1 for row in details.hidden_rows if row < len(rows) and any(rows[row])]:
        message = gettext_noop("Hidden or filtered rows count as data. There are {count}: {rows}.")
        yield note(message, count=len(hidden), rows=listed(hidden))
    width = max(map(len, rows), default=0)
    if columns := [letters_of(column) for column in details.hidden_columns if column < width]:
        yield note(gettext_noop("These hidden columns are read too: {columns}."), columns=listed(columns))
