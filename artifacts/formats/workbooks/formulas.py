"""Checking and calculating formulas."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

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
    rf"""{_QUOTED} | \[[^\]]*\] | (?<![\w.$]) (?:
        (?P<column>\$?[A-Za-z]{{1,3}}) (?P<row>\$?\d+)
        | (?P<only_column>\$?[A-Za-z]{{1,3}}(?=:\$?[A-Za-z]{{1,3}}\b) | (?<=[A-Za-z]:)\$?[A-Za-z]{{1,3}})
    ) (?![\w(!.])""",
    re.VERBOSE,
)
_REACHING_OUT = {"CALL", "DDE", "EXEC", "HYPERLINK", "IMAGE", "REGISTER", "REGISTER.ID", "RTD", "WEBSERVICE"}
_SPILLING = {"FILTER", "HSTACK", "RANDARRAY", "SEQUENCE", "SORT", "SORTBY", "TEXTSPLIT", "UNIQUE", "VSTACK"}
_NOT_STORABLE = {"LAMBDA", "LET", *_SPILLING}
# A file marks the functions that came after Excel 2007. Without the mark, Excel shows #NAME?.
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
    """By each cell's address, with its sheet."""
    unknown_functions: list[str]

    def expect_no_errors(self, known: Collection[str] = ()) -> None:
        if errors := [f"{place} {error}" for place, error in self.errors.items() if place not in known]:
            message = _("Nothing was written, because formulas give errors: {errors}.").format(errors=listed(errors))
            unknown = _("The server does not know {functions}.").format(functions=listed(self.unknown_functions))
            raise FormulaError(f"{message} {unknown}" if self.unknown_functions else message)


@lru_cache(maxsize=100)
def as_stored(formula: str) -> str:
    """Without its equals sign. A formula runs on its reader's computer, so it may use only its own workbook."""
    formula, names = formula.strip().removeprefix("="), {"formula": one_line(formula, 80)}
    called = {found["name"].upper() for found in _CALL.finditer(formula) if found["name"]}
    if called & _REACHING_OUT or any(found["reference"] for found in _OUTSIDE.finditer(formula)):
        raise FormulaError(_("A formula cannot reach outside its workbook: {formula}").format(**names))
    if unfit := called & _NOT_STORABLE:
        message = _("{function} cannot be written here. Give each cell a formula of its own, or use a query.")
        raise FormulaError(message.format(function=min(unfit)))
    if not 0 < len(formula) <= MAX_CHARS:
        raise FormulaError(_("This formula is empty or too long: {formula}").format(**names))

    def marked(found: re.Match[str]) -> str:
        name = (found["name"] or "").upper()
        return ("_xlfn." if _NEWER.fullmatch(name) else "") + name if name else found[0]

    return _CALL.sub(marked, formula)


def moved(formula: str, rows: int, columns: int) -> str:
    """As it is in a cell that is so much further down and to the right."""

    def shifted(found: re.Match[str]) -> str:
        column, row = found["column"] or found["only_column"], found["row"]
        if not column:
            return found[0]
        column = column if column[0] == "$" else letters_of(column_at(column.upper()) + columns)
        return column + (str(int(row) + rows) if row and row[0] != "$" else row or "")

    return _REFERENCE.sub(shifted, formula)


def calculated(data: bytes) -> Calculated:
    """The workbook with a value for each formula, and nothing else changed."""
    import formualizer

    try:
        result = formualizer.recalculate_xlsx_bytes(data, error_location_limit=10_000)
    except (OSError, ValueError, RuntimeError) as error:
        if "#CIRC" in str(error):
            raise FormulaError(_("Formulas refer to each other in a circle.")) from None
        why = one_line(str(error).rpartition("failed: ")[2], 200)
        raise FormulaError(_("The formulas could not be calculated ({why}).").format(why=why)) from None
    summary = result["summary"]
    errors = {place: error for error, found in summary.get("error_summary", {}).items() for place in found["locations"]}
    return Calculated(result["bytes"], errors, [one["name"] for one in summary["unknown_functions"]])
