"""Reads and changes a workbook's cells in its own XML, so that the rest of the file is preserved.

Libraries that load and save a workbook drop its charts, pictures and pivot tables. Call these functions in a child
process.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import date, datetime
from io import BytesIO
from itertools import count, islice
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.utils.translation import gettext as _
from lxml import etree
from python_calamine import CalamineWorkbook, SheetTypeEnum

from artifacts.formats import opening
from artifacts.formats.content import listed
from artifacts.formats.packages import Element, Package, parse_xml, relationships_of
from artifacts.formats.workbooks import formulas, xlsx
from artifacts.formats.workbooks.addresses import Range, address_of, range_at
from artifacts.formats.workbooks.number_formats import BUILT_IN, general, number_format
from artifacts.formats.workbooks.plans import Cell, Change, expect_a_free_name
from yaoyao.core.errors import Invalid

NEW_COLUMN_WIDTH = 24
FIRST_OWN_FORMAT = 164
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_TYPES = "[Content_Types].xml"


def cells_in(path: str, data: bytes, sheet: str, area: Range, most: int) -> list[str]:
    """Each filled cell's address, its formula and its value."""
    with opening(path, "Excel"):
        editor = _Editor(path, data)
        name = editor.name_of(sheet)
        written = _Sheet(editor.part(editor.sheets[name])).formulas()
        rows = CalamineWorkbook.from_filelike(BytesIO(data)).get_sheet_by_name(name).to_python(skip_empty_area=False)

        def described() -> Iterator[str]:
            for row in range(area.top, min(area.bottom + 1, max([len(rows), *(row + 1 for row, _column in written)]))):
                values = rows[row] if row < len(rows) else []
                for column in range(area.left, area.right + 1):
                    value, formula = "".join(map(general, values[column : column + 1])), written.get((row, column))
                    if value or formula:
                        yield f"{address_of(row, column)}: " + (f"={formula} → {value}" if formula else value)

        return list(islice(described(), most))


def contents(path: str, data: bytes) -> dict[str, tuple[list[tuple[int, list[str]]], dict[tuple[int, int], str]]]:
    """Returns, by sheet, each non-empty row with its index and exact values, and the formulas by position."""
    with opening(path, "Excel"):
        editor, book, found = _Editor(path, data), CalamineWorkbook.from_filelike(BytesIO(data)), {}
        for name in (about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet):
            rows = ([*map(general, row)] for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False))
            part = editor.sheets[name]
            has_formulas = re.search(rb"</(?:\w+:)?f>", editor.package.read(part))
            written = _Sheet(editor.part(part)).formulas() if has_formulas else {}
            found[name] = ([(index, row) for index, row in enumerate(rows) if any(row)], written)
        return found


def changed(
    path: str, data: bytes, sheet: str, changes: Sequence[Change], *, is_new: bool, old_errors: list[str]
) -> tuple[bytes, bool]:
    """Returns the changed workbook, and whether its formulas were recalculated."""
    with opening(path, "Excel"):
        editor = _Editor(path, data)
        part = editor.add_sheet(sheet) if is_new else editor.sheets[editor.name_of(sheet)]
        target = _Sheet(editor.part(part))
        for change in changes:
            for row, column in change.area.cells():
                editor.put(target, change, row, column)
        editor.keep_up_tables(part, target)
    known = {error.rpartition(" ")[0] for error in old_errors}
    try:
        return _calculated(editor.saved(), known), True
    except formulas.FormulaError:
        if _can_be_calculated(data, known):
            raise
    # The workbook has formulas that only a spreadsheet program can calculate. They keep their values until such a
    # program opens it.
    editor.ask_for_calculation()
    return editor.saved(), False


def _calculated(data: bytes, known_errors: set[str]) -> bytes:
    result = formulas.calculated(data)
    result.expect_no_errors(known_errors)
    return result.data


def _can_be_calculated(data: bytes, known_errors: set[str]) -> bool:
    try:
        return bool(_calculated(data, known_errors))
    except formulas.FormulaError:
        return False


def _child(parent: Element, name: str, /, **attributes: str) -> Element:
    """Creates an element in the parent's namespace, without adding it to the parent."""
    return parent.makeelement(f"{{{etree.QName(parent).namespace}}}{name}", attributes)


class _Sheet:
    def __init__(self, root: Element) -> None:
        self.root, self.data = root, root.find("{*}sheetData")
        self.rows: dict[int, Element] = {}
        self.cells: dict[tuple[int, int], Element] = {}
        row = -1
        for line in self.data:
            row, column = int(line.get("r", row + 2)) - 1, -1
            self.rows[row] = line
            line.set("r", str(row + 1))
            for cell in line.iterfind("{*}c"):
                column = place.left if (place := range_at(cell.get("r", ""))) else column + 1
                self.cells[row, column] = cell
                cell.set("r", address_of(row, column))
        self._spell_out_shared_formulas()
        self.last_row = row
        self.typed: set[tuple[int, int]] = set()
        """The cells that have been given a value."""
        self.arrays = [range_at(one.get("ref", "")) for one in root.iter("{*}f") if one.get("t") == "array"]
        self.merges = [range_at(one.get("ref", "")) for one in root.iter("{*}mergeCell")]

    def formulas(self) -> dict[tuple[int, int], str]:
        found = ((place, cell.findtext("{*}f")) for place, cell in self.cells.items())
        return {place: formula.replace("_xlfn.", "") for place, formula in found if formula}

    def cell(self, row: int, column: int) -> Element:
        """Returns the cell, creating it if necessary.

        A new cell takes the style of the cell above it, unless that is in the first row. A new cell in the first row
        takes the style of the cell to its left.
        """
        if row not in self.rows:
            line = self.rows[row] = _child(self.data, "row", r=str(row + 1))
            later = (self.rows[at] for at in range(row + 1, self.last_row + 1) if at in self.rows)
            _insert_before(self.data, next(later, None), line)
            self.last_row = max(self.last_row, row)
        if (row, column) not in self.cells:
            line, above = (
                self.rows[row],
                self.cells.get((row - 1, column), self.cells.get((row, column - 1) if not row else (-1, -1))),
            )
            cell = _child(
                line, "c", r=address_of(row, column), s="0" if above is None or row == 1 else above.get("s", "0")
            )
            later = (one for one in line if (place := range_at(one.get("r", ""))) and place.left > column)
            _insert_before(line, next(later, None), cell)
            self.cells[row, column] = cell
            line.attrib.pop("spans", None)
            for size in self.root.findall("{*}dimension"):
                self.root.remove(size)
        return self.cells[row, column]

    def expect_changeable(self, row: int, column: int) -> None:
        for area in filter(None, [*self.merges, *self.arrays]):
            is_within = area.top <= row <= area.bottom and area.left <= column <= area.right and area.size > 1
            if is_within and ((row, column) != (area.top, area.left) or area in self.arrays):
                message = _("{cell} is a part of merged cells or of an array formula, and cannot be changed alone.")
                raise Invalid(message.format(cell=address_of(row, column)))

    def _spell_out_shared_formulas(self) -> None:
        """Gives each filled-down cell its own formula.

        Such cells hold only a pointer to the first cell's formula, which a change may replace.
        """
        firsts: dict[str, tuple[str, int, int]] = {}
        for (row, column), cell in self.cells.items():
            if (formula := cell.find("{*}f")) is not None and formula.get("t") == "shared":
                text, top, left = firsts.setdefault(formula.get("si"), (formula.text, row, column))
                formula.attrib.clear()
                formula.text = formulas.moved(text, row - top, column - left)


def _kind(code: str) -> str:
    if code.lower() in {"", "general"}:
        return ""
    return "percent" if "%" in code else "number" if number_format(code) else "date"


def _format_needed(cell: Cell, kind: str, *, is_new: bool) -> str:
    """Returns the number format to set, or "" to keep the current one.

    A cell keeps its kind of format, unless that would show the new value as something else.
    """
    if cell.formula:
        return "General" if is_new and kind == "date" else ""
    written = _kind(cell.format)
    is_in_keeping = written == kind or (written == "number" and (not is_new if kind else cell.format == "0"))
    return "" if is_in_keeping else cell.format


def _insert_before(parent: Element, later: Element | None, new: Element) -> None:
    if later is None:
        parent.append(new)
    else:
        later.addprevious(new)


class _Editor:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.package = path, Package(path, BytesIO(data))
        self.sheets = xlsx.sheet_parts(self.package)
        self.parts: dict[str, Element] = {}
        self.styles: dict[tuple[str, str, bool], str] = {}
        is_1904 = self.package.xml(self.package.main).xpath("workbookPr[@date1904='1' or @date1904='true']")
        self.day_zero = datetime.fromisoformat("1904-01-01" if is_1904 else "1899-12-30")

    def name_of(self, sheet: str) -> str:
        if found := [name for name in self.sheets if name.lower() == sheet.lower() or not sheet]:
            return found[0]
        message = _("{path} has no sheet “{sheet}”. It has {sheets}.")
        raise Invalid(message.format(path=self.path, sheet=sheet[:40], sheets=listed(list(self.sheets))))

    def part(self, name: str) -> Element:
        if name not in self.parts:
            self.parts[name] = parse_xml(self.package.read(name))
        return self.parts[name]

    def add_sheet(self, name: str) -> str:
        expect_a_free_name(name, self.sheets)
        book, links = self.part(self.package.main), self.part(relationships_of(self.package.main))
        listing, folder = book.find("{*}sheets"), posixpath.dirname(self.package.main)
        number = next(one for one in count(1) if not self.package.has(f"{folder}/worksheets/added{one}.xml"))
        part, link = f"{folder}/worksheets/added{number}.xml", f"added{number}"
        key = next(one for one in listing[0].attrib if one.endswith("}id"))
        kind = f"{etree.QName(key).namespace}/worksheet"
        links.append(_child(links, "Relationship", Id=link, Type=kind, Target=f"worksheets/added{number}.xml"))
        last = max(int(one.get("sheetId")) for one in listing)
        listing.append(_child(listing, "sheet", name=name, sheetId=str(last + 1), **{key: link}))
        self.part(_TYPES).append(_child(self.part(_TYPES), "Override", PartName=f"/{part}", ContentType=_SHEET_TYPE))
        columns = f'<cols><col min="1" max="26" width="{NEW_COLUMN_WIDTH}" customWidth="1"/></cols>'
        self.parts[part] = parse_xml(
            f'<worksheet xmlns="{etree.QName(book).namespace}">{columns}<sheetData/></worksheet>'.encode()
        )
        return part

    def ask_for_calculation(self) -> None:
        book = self.part(self.package.main)
        if book.find("{*}calcPr") is None:
            before = ("sheets", "functionGroups", "externalReferences", "definedNames")
            [one for one in book if etree.QName(one).localname in before][-1].addnext(_child(book, "calcPr"))
        book.find("{*}calcPr").set("fullCalcOnLoad", "1")

    def keep_up_tables(self, part: str, sheet: _Sheet) -> None:
        """Extends each table over the rows added directly below it, as Excel does while a user types."""
        for table in map(self.part, self.package.targets(part, "table")):
            if not (area := range_at(table.get("ref"))):
                continue
            columns, bottom = range(area.left, area.right + 1), area.bottom
            while table.get("totalsRowCount", "0") == "0" and any((bottom + 1, at) in sheet.typed for at in columns):
                if any(
                    "SUM" in (sheet.cells[bottom + 1, at].findtext("{*}f") or "")
                    for at in columns
                    if (bottom + 1, at) in sheet.cells
                ):
                    break
                bottom += 1
            for holder in [table, *table.findall("{*}autoFilter")] if bottom > area.bottom else []:
                holder.set("ref", f"{address_of(area.top, area.left)}:{address_of(bottom, area.right)}")
            if table.get("headerRowCount") != "0" and any((area.top, at) in sheet.typed for at in columns):
                message = _(
                    "The header of the Excel table {table} cannot be changed here, since formulas use its names."
                )
                raise Invalid(message.format(table=table.get("displayName")))

    def put(self, sheet: _Sheet, change: Change, row: int, column: int) -> None:
        is_new = (row, column) not in sheet.cells
        element, cell = sheet.cell(row, column), change.applied(Cell(), row, column)
        style = element.get("s", "0")
        code = change.format or _format_needed(cell, self._kind_of(style), is_new=is_new)
        if code or cell.is_bold:
            element.set("s", self._style(style, code, is_bold=cell.is_bold))
        if not change.formula and change.value is None:
            return
        sheet.expect_changeable(row, column)
        sheet.typed |= {(row, column)} if change.value else set()
        element[:] = []
        for name in ("t", "cm", "vm"):
            element.attrib.pop(name, None)
        value: Any = cell.value
        if isinstance(value, str):
            element.set("t", "inlineStr")
            element.append(holder := _child(element, "is"))
            holder.append(text := _child(element, "t", **{"{http://www.w3.org/XML/1998/namespace}space": "preserve"}))
            text.text = value
        elif cell.formula or value is not None:
            element.append(content := _child(element, "f" if cell.formula else "v"))
            number = (value - self.day_zero).total_seconds() / 86_400 if isinstance(value, date) else value
            content.text = cell.formula or f"{number:.15g}"

    def saved(self) -> bytes:
        """Returns the workbook without its calculation chain.

        Excel treats the chain as damage if it lists a cell that has no formula.
        """
        dropped = self.package.targets(self.package.main, "calcChain")
        for listing in (relationships_of(self.package.main), _TYPES) if dropped else ():
            entries = self.part(listing)
            entries[:] = [one for one in entries if "calcChain" not in one.get("Type", one.get("ContentType"))]
        packed, archive = BytesIO(), self.package.archive
        with ZipFile(packed, "w") as target:
            for name in dict.fromkeys([*archive.namelist(), *self.parts]):
                root = self.parts.get(name)
                content = (
                    archive.read(name) if root is None else etree.tostring(root, encoding="UTF-8", standalone=True)
                )
                if name not in dropped:
                    target.writestr(ZipInfo(name), content, ZIP_DEFLATED)
        return packed.getvalue()

    def _kind_of(self, style: str) -> str:
        number = self._style_list("cellXfs")[int(style)].get("numFmtId", "0")
        styles = self.part(self.package.targets(self.package.main, "styles")[0])
        own = styles.find(f"{{*}}numFmts/*[@numFmtId='{int(number)}']")
        # Of the built-in formats, all but those for numbers and for text are for dates.
        code = (
            BUILT_IN.get(int(number), "General" if number in {"0", "49"} else "d")
            if own is None
            else own.get("formatCode")
        )
        return _kind(code)

    def _style_list(self, name: str) -> Element:
        styles = self.part(self.package.targets(self.package.main, "styles")[0])
        if styles.find(f"{{*}}{name}") is None:
            styles.insert(0, _child(styles, name))
        return styles.find(f"{{*}}{name}")

    def _add_style(self, kind: str, new: Element) -> str:
        (listing := self._style_list(kind)).append(new)
        listing.set("count", str(len(listing)))
        return str(len(listing) - 1)

    def _style(self, like: str, code: str, *, is_bold: bool) -> str:
        if (like, code, is_bold) not in self.styles:
            style = deepcopy(self._style_list("cellXfs")[int(like)])
            if code:
                number = str(
                    max([FIRST_OWN_FORMAT, *(int(one.get("numFmtId")) + 1 for one in self._style_list("numFmts"))])
                )
                self._add_style("numFmts", _child(style, "numFmt", numFmtId=number, formatCode=code))
                style.attrib.update({"numFmtId": number, "applyNumberFormat": "1"})
            if is_bold:
                font = deepcopy(self._style_list("fonts")[int(style.get("fontId", 0))])
                font[:] = [_child(font, "b"), *(one for one in font if etree.QName(one).localname != "b")]
                style.attrib.update({"fontId": self._add_style("fonts", font), "applyFont": "1"})
            self.styles[like, code, is_bold] = self._add_style("cellXfs", style)
        return self.styles[like, code, is_bold]
