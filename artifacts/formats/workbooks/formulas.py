"""Checking and calculating formulas."""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from zipfile import ZipFile

from django.utils.translation import gettext as _

from artifacts.formats.content import listed
from artifacts.formats.workbooks.addresses import column_at, letters_of
from yaoyao.core.errors import Invalid
from yaoyao.core.text import one_line

MAX_CHARS = 8192
_QUOTED = r""" "(?:[^"]|"")*" | '(?:[^']|'')*' """
_CALL = re.compile(rf"{_QUOTED} | (?:_xl\w+\.)*(?P<name>[A-Za-z][\w.]*)(?=\s*\()", re.VERBOSE)
_OUTSIDE = re.compile(
    r""" "(?:[^"]|"")*" | (?P<reference>\| | (?<![\w\[\],:@])\[[^\]]*\][^!()+*/,&=<>]*! | \\\\ | :[\\/]) """, re.VERBOSE
)
_REFERENCE = re.compile(
    rf"""{_QUOTED} | \[[^\]]*\] | \w+:\w+! | (?<![\w.$]) (?:
        (?P<only_row>\$?\d+(?=:\$?\d+\b) | (?<=\d:)\$?\d+) |
        (?P<column>\$?[A-Za-z]{{1,3}}) (?P<row>\$?\d+)
        | (?P<only_column>\$?[A-Za-z]{{1,3}}(?=:\$?[A-Za-z]{{1,3}}\b) | (?<=[A-Za-z]:)\$?[A-Za-z]{{1,3}})
    ) (?![\w(!.])""",
    re.VERBOSE,
)
_A_RANGE = r"\$?[A-Z]{1,3}\$?\d*:\$?[A-Z]{1,3}\$?\d*"
_ARITHMETIC_ON_A_RANGE = re.compile(rf"{_A_RANGE}\s*[-+*/^&<>=]|[-+*/^&<>=]\s*(?:\w+!)?{_A_RANGE}")
_LACKS_ARGUMENTS = re.compile(r"\b(?!(?:COLUMN|FALSE|NA|NOW|PI|RAND|ROW|TODAY|TRUE)\()[A-Z.]+\(\s*\)")
_REACHING_OUT = {"CALL", "DDE", "EXEC", "HYPERLINK", "IMAGE", "REGISTER", "REGISTER.ID", "RTD", "WEBSERVICE"}
_SPILLING = {"FILTER", "HSTACK", "RANDARRAY", "SEQUENCE", "SORT", "SORTBY", "TEXTSPLIT", "UNIQUE", "VSTACK"}
_NOT_STORABLE = {"LAMBDA", "LET", *_SPILLING}
# A file must prefix the functions added after Excel 2007. Without the prefix, Excel shows #NAME?.
_NEWER = re.compile(
    r"CONCAT|DAYS|IFNA|IFS|ISOWEEKNUM|M(?:AX|IN)IFS|NUMBERVALUE|PDURATION|RRI|SWITCH|TEXT(?:JOIN|BEFORE|AFTER)"
    r"|UNICHAR|UNICODE|XLOOKUP|XMATCH|XOR|(?!ERROR\.|.*\.INTL$|ISO\.).*\..*"
)


class FormulaError(Invalid):
    code = "formula_error"


@dataclass(frozen=True)
class Calculated:
    data: bytes
    errors: dict[str, str]
    """The errors by cell address, which includes the sheet."""
    unknown_functions: list[str]

    def expect_no_errors(self, known: Collection[str] = ()) -> None:
        if self.unknown_functions:
            raise FormulaError(
                _("The server does not know {functions}.").format(functions=listed(self.unknown_functions))
            )
        if errors := [f"{place} {error}" for place, error in self.errors.items() if place not in known]:
            raise FormulaError(
                _("Nothing was written, because formulas give errors: {errors}.").format(errors=listed(errors))
            )


@lru_cache(maxsize=100)
def as_stored(formula: str) -> str:
    """Validates a formula and returns it as it is stored, without its equals sign.

    A formula runs on its reader's computer, so it may use only its own workbook.
    """
    formula, names = formula.strip().removeprefix("="), {"formula": one_line(formula, 80)}
    called = {found["name"].upper() for found in _CALL.finditer(formula) if found["name"]}
    if called & _REACHING_OUT or any(found["reference"] for found in _OUTSIDE.finditer(formula)):
        raise FormulaError(_("A formula cannot reach outside its workbook: {formula}").format(**names))
    if unfit := called & _NOT_STORABLE:
        message = _("{function} cannot be written here. Give each cell a formula of its own, or use a query.")
        raise FormulaError(message.format(function=min(unfit)))
    bare = re.sub(_QUOTED, "x", formula, flags=re.VERBOSE).upper()
    if _ARITHMETIC_ON_A_RANGE.search(bare) and "SUMPRODUCT" not in called:
        # Excel would take one cell of the range, unless the formula were stored as an array formula.
        message = _("To calculate with whole ranges, use SUMPRODUCT, SUMIFS or a column of formulas: {formula}")
        raise FormulaError(message.format(**names))
    if _LACKS_ARGUMENTS.search(bare) or not 0 < len(formula) <= MAX_CHARS:
        raise FormulaError(_("This formula is empty or too long: {formula}").format(**names))

    def marked(found: re.Match[str]) -> str:
        name = (found["name"] or "").upper()
        return ("_xlfn." if _NEWER.fullmatch(name) else "") + name if name else found[0]

    return _CALL.sub(marked, formula)


def moved(formula: str, rows: int, columns: int) -> str:
    """Returns the formula as if it were copied `rows` down and `columns` to the right."""

    def shifted(found: re.Match[str]) -> str:
        column, row = found["column"] or found["only_column"] or "", found["row"] or found["only_row"] or ""
        if column and column[0] != "$":
            column = letters_of(column_at(column.upper()) + columns)
        if row and row[0] != "$":
            row = str(int(row) + rows)
        return column + row or found[0]

    return _REFERENCE.sub(shifted, formula)


def calculated(data: bytes) -> Calculated:
    """The workbook with a value for each formula, and nothing else changed."""
    import formualizer

    try:
        result = formualizer.recalculate_xlsx_bytes(data, error_location_limit=10_000)
    except (OSError, ValueError, RuntimeError) as error:
        if "#CIRC" in str(error):
            raise FormulaError(_("Formulas refer to each other in a circle.")) from None
        message = _("The formulas could not be calculated. Check their brackets, arguments and sheet names.")
        raise FormulaError(message) from None
    summary = result["summary"]
    errors = {place: error for error, found in summary.get("error_summary", {}).items() for place in found["locations"]}
    return Calculated(result["bytes"], errors, _unknown_functions(data))


def _unknown_functions(data: bytes) -> list[str]:
    """Returns the functions that the library does not know.

    The library reports only those that cause an error, and IFERROR would hide one behind a wrong value.
    """
    import formualizer

    with ZipFile(BytesIO(data)) as archive:
        sheets = (archive.read(name) for name in archive.namelist() if "/worksheets/" in name)
        written = {formula for xml in sheets for formula in re.findall(rb"(?<=>)[^<>]*(?=</(?:\w+:)?f>)", xml)}
    calls = (found for formula in written for found in _CALL.finditer(html.unescape(formula.decode(errors="replace"))))
    trial, unknown = formualizer.Workbook(), []
    trial.add_sheet("Trial")
    for name in sorted({found["name"].upper() for found in calls if found["name"]}):
        trial.set_formula("Trial", 1, 1, f"={name}()")
        unknown += [name] * (trial.evaluate_cell("Trial", 1, 1) == {"type": "Error", "kind": "Name"})
    return unknown
