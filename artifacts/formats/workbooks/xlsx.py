"""The details of an xlsx file's sheets. A large sheet has millions of elements, so it is searched and not parsed."""

import html
import re
from collections.abc import Iterator

from lxml import etree

from artifacts.formats.content import lowered, raised
from artifacts.formats.packages import Package, value_at, without_namespaces
from artifacts.formats.workbooks.addresses import address_of, column_at, range_at
from artifacts.formats.workbooks.details import Details, expect_room
from artifacts.formats.workbooks.number_formats import BUILT_IN, NumberFormat, number_format

_CELL = r'<c r="([A-Z]{1,3})(\d{1,7})"'
# With t="str", an empty value is a formula's real result.
_NEVER_CALCULATED = re.compile(_CELL + r'(?![^<>]*t="str")[^<>]*><f\b[^<>]*?(?:/>|>([^<]*)</f>)(?:<v ?/>|<v></v>)?</c>')
_ERROR = re.compile(_CELL + r'[^<>]* t="e"[^<>]*>(?:<f\b[^<>]*?(?:/>|>[^<]*</f>))?<v>([^<]*)')
_FAR_COLUMN = re.compile(r'<c r="([A-Z]{2,3})\d+"[^<>]*(?<!/)>')
_ROW_AT = re.compile(r'<c r="[A-Z]+(\d+)')
_HIDDEN = r'(?=[^<>]* hidden="(?:1|true)")'


def sheet_parts(package: Package) -> dict[str, str]:
    related = package.relationships(package.main)
    return {one.get("name"): related[one.get("r-id")].target for one in package.xml(package.main).iterfind("sheets/*")}


def asks_to_be_calculated(package: Package) -> bool:
    """Whether the workbook asks to be recalculated on opening.

    Programs that cannot calculate do so, and save 0 for each formula.
    """
    return bool(
        package.xml(package.main).xpath("calcPr[@fullCalcOnLoad='1' or @fullCalcOnLoad='true' or @calcMode='manual']")
    )


def sheet_xml(package: Package, part: str) -> str:
    """Returns the sheet's XML as Excel writes it: with no prefixes, and with each cell's address first."""
    data = package.read(part)
    start = data.find(b"<sheetData")
    is_indented = re.search(rb">\s+<", data[start : start + 2000])
    if start >= 0 and not (is_indented or b"<c>" in data) and data.count(b"<c ") == data.count(b'<c r="'):
        return data.decode(errors="replace")
    root, row = without_namespaces(data), -1
    for line in root.iter("row"):
        row, column = int(line.get("r", row + 2)) - 1, -1
        line.set("r", str(row + 1))
        for cell in line:
            others = dict(cell.attrib)
            column = place.left if (place := range_at(others.pop("r", ""))) else column + 1
            cell.attrib.clear()
            cell.attrib.update({"r": address_of(row, column), **others})
    return re.sub(r">\s+<", "><", etree.tostring(root, encoding="unicode"))


def details_of(path: str, package: Package, part: str, xml: str) -> Details:
    details = Details()
    last = _ROW_AT.match(xml, max(0, xml.rfind("<c r=", 0, max(0, xml.rfind("</c>")))))
    expect_room(path, int(last[1]) if last else 0, max(map(column_at, set(_FAR_COLUMN.findall(xml))), default=0) + 1)
    if formats := _formats(package):
        for column, row, style in re.findall(_CELL + rf'(?: t="n")? s="({"|".join(formats)})"', xml):
            details.formats[column_at(column)][int(row) - 1] = formats[style]
    for pattern, sign, prefix in ((_NEVER_CALCULATED, "<f", "="), (_ERROR, ' t="e"', "")):
        for column, row, text in pattern.findall(xml) if sign in xml else []:
            details.texts[int(row) - 1, column_at(column)] = prefix + html.unescape(text)
    if " hidden=" in xml:
        details.hidden_rows = [int(row) - 1 for row in re.findall(rf'<row{_HIDDEN}[^<>]* r="(\d+)"', xml)]
        for tag in re.findall(rf"<col{_HIDDEN}[^<>]*", xml):
            bounds = dict(re.findall(r' (min|max)="(\d{1,5})"', tag))
            details.hidden_columns += range(int(bounds["min"]) - 1, int(bounds["max"]))
    details.merges = list(filter(None, map(range_at, re.findall(r'<mergeCell ref="([^"]*)"', xml))))
    for comments in package.targets(part, "comments"):
        for one in package.xml(comments).iter("comment"):
            details.comments[one.get("ref")] = "".join(one.xpath("text//t/text()"))
    return details


def texts_with_marks(package: Package) -> Iterator[tuple[str, str]]:
    """Yields each string that has a superscript or a subscript, both as plain text and with those parts marked."""
    for part in package.targets(package.main, "sharedStrings"):
        for text in package.xml(part).xpath("si[r/rPr/vertAlign]") if b"vertAlign" in package.read(part) else []:
            runs = [(run.findtext("t", ""), value_at(run, "rPr/vertAlign") or "") for run in text.iterfind("r")]
            marked = ({"superscript": raised, "subscript": lowered}.get(place, str)(run) for run, place in runs)
            yield "".join(run for run, _place in runs), "".join(marked)


def _formats(package: Package) -> dict[str, NumberFormat]:
    """Returns the number formats by style index, for the styles that have one."""
    found = {}
    for styles in map(package.xml, package.targets(package.main, "styles")):
        codes = BUILT_IN | {int(one.get("numFmtId")): one.get("formatCode", "") for one in styles.iterfind("numFmts/*")}
        for index, style in enumerate(styles.iterfind("cellXfs/xf")):
            if its_format := number_format(codes.get(int(style.get("numFmtId", 0)), "")):
                found[str(index)] = its_format
    return found
