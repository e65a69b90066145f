"""What the cells of a column mean. A column is read in one way throughout, or stays text."""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import filterfalse

from django.utils.translation import gettext_noop

from artifacts.formats.content import Note, note
from yaoyao.core.text import fold, one_line

Value = str | int | float | None
Reading = Callable[[str], Value]
"""Gives None for a cell that cannot be read this way."""

MAX_DIGITS = 15
"""Longer numbers, like those with a leading zero, are codes. A float or a spreadsheet would change them."""
PLAIN_NUMBER = re.compile(rf"-?(?:0|[1-9][0-9]{{0,{MAX_DIGITS - 1}}})(\.[0-9]+)?")

_MISSING = re.compile(r"[-–—/]*|n/?a|nan|null|none|#n/a|#[\w/]+[!?]", re.IGNORECASE)
_UNITS = "$€£¥￥₹₩元%"
CURRENCY_CODE = re.compile(
    r"(?<![A-Za-z])(?:AUD|CAD|CHF|CNY|DKK|EUR|GBP|HKD|INR|JPY|NOK|PLN|RMB|SEK|SGD|USD)(?![A-Za-z])"
)
_UNIT = re.compile(f"[{_UNITS}]")
_BARE_NUMBER = re.compile(r"[1-9][0.,]*\n")
_MONTH = re.compile(r"(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}(?:[-/ ]\d{2,4})?", re.IGNORECASE)
# These patterns match a whole batch at once, with one line for each cell.
_PLAIN_NUMBERS = re.compile(rf"(?:[$€£¥₹₩元]?+-?+(?:0|[1-9][0-9]{{0,{MAX_DIGITS - 1}}}+)(?:\.[0-9]++)?+%?+\n)*+")
_PLAIN_DATES = re.compile(r"(?:\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?: \d\d:\d\d(?::\d\d)?+)?+\n)*+")
# Unicode normalisation would turn 10⁶ into 106, and 1½ into 11⁄2.
_NOT_A_NUMBER = re.compile(r"[²³¹⁰-₟¼-¾⅐-⅞①-⓿]|^\+\d{10,}$")
_DURATION = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")
_QUANTITY = re.compile(
    r"[$€£¥￥~≈<>约]?\s*(-?\d[\d,]*(?:\.\d+)?)[\d./: -]*(万亿|[万亿千]|(?:[kKM]|bn)\b)?[^\d]{0,8}\d?"
)
_SCALES = {"千": 1e3, "k": 1e3, "K": 1e3, "万": 1e4, "M": 1e6, "亿": 1e8, "bn": 1e9, "万亿": 1e12}
_CODE_COLUMN = re.compile(
    r"\b(?:version|ver|release|section|clause|code|sku|no)\b\.?$|版本号?$|[编代][号码]$|条款$", re.IGNORECASE
)
_TIME = r"(?:[ t](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:\d\d)?))?"
_MONTHS = {
    name.lower(): number for names in (calendar.month_name, calendar.month_abbr) for number, name in enumerate(names)
}
_DATE_COLUMN = re.compile(r"(?<!to[ _-])(?<![a-z])date$|^date\b|^day$|日期$", re.IGNORECASE)


def _figure(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:0|[1-9]\d{{0,{MAX_DIGITS - 1}}}|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}}){{1,4}})"
    return re.compile(rf"(?P<whole>{whole}|(?=[{point}]))(?:[{point}](?P<part>\d+))?(?P<power>e[+-]?\d{{1,2}})?")


def _number(shape: re.Pattern[str], cell: str) -> Value:
    if _NOT_A_NUMBER.search(cell):
        return None
    text = _UNIT.sub("", fold(CURRENCY_CODE.sub("", cell))).replace("−", "-").strip()
    signed = re.fullmatch(r"- *(.+)|\((.+)\)|(.+)-", text)
    figure = shape.fullmatch(signed[signed.lastindex or 0] if signed else text.removeprefix("+"))
    if not (figure and figure[0]):
        return None
    digits = ("-" if signed else "") + re.sub(r"\D", "", figure["whole"])
    is_whole = not (figure["part"] or figure["power"])
    return int(digits) if is_whole else float(f"{digits}.{figure['part'] or 0}{figure['power'] or ''}")


_POINT, _COMMA = _figure(".", ","), _figure(",", ".")


def with_point(cell: str) -> Value:
    if plain := PLAIN_NUMBER.fullmatch(cell):
        return float(cell) if plain[1] else int(cell)
    return _number(_POINT, cell)


def with_comma(cell: str) -> Value:
    plain = PLAIN_NUMBER.fullmatch(cell)
    return int(cell) if plain and not plain[1] else _number(_COMMA, cell)


def _date(shape: str, cell: str) -> Value:
    found = re.fullmatch(shape + _TIME, fold(cell))
    try:
        day = found and date(_year(found["y"]), _MONTHS.get(found["m"]) or int(found["m"]), int(found["d"]))
    except ValueError:
        return None
    return found and (f"{day} {found['hour']:0>2}{found['rest'].upper()}" if found["hour"] else str(day))


def _year(digits: str) -> int:
    """Returns the year, expanding a two-digit year as Excel does."""
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 30 else 1900)


def _serial_date(cell: str) -> Value:
    return str(date(1899, 12, 30) + timedelta(int(cell))) if re.fullmatch(r"[2-6]\d{4}", cell) else None


def _truth(cell: str) -> Value:
    return cell.lower() if cell.lower() in {"true", "false"} else None


# After a dot the year needs four digits, or a version such as 1.2.10 would be read as a date.
_YEAR = r"(?P<y>\d{4}|(?<![.])\d\d)"
year_first = partial(_date, r"(?P<y>\d{4}|\d\d(?=[-/]\d\d[-/]\d\d\b))[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)日?")
day_first = partial(_date, rf"(?P<d>\d\d?)[-/. ](?P<m>\d\d?|[a-z]+)[-/. ]{_YEAR}")
month_first = partial(_date, rf"(?P<m>\d\d?|[a-z]+)[-/ ](?P<d>\d\d?)(?:[-/ ]|, ){_YEAR}")
_DATES: list[Reading] = [year_first, day_first, month_first]


def quantity(cell: Value) -> Value:
    """The number in text such as “9 kg” or 120万, and the hours in 37:30."""
    if not isinstance(cell, str):
        return cell
    if duration := _DURATION.fullmatch(cell):
        return sum(int(part or 0) / 60**place for place, part in enumerate(duration.groups()))
    found = _QUANTITY.fullmatch(cell)
    number = found and with_point(found[1])
    return number * _SCALES.get(found[2], 1) if found and isinstance(number, int | float) else None


def number_readings(separator: str | None) -> list[Reading]:
    """The likelier comes first. Files are separated by semicolons where the comma is the decimal mark."""
    return [with_comma, with_point] if separator == ";" else [with_point, with_comma]


def as_floats(cells: Sequence[str], reading: Reading) -> list[float]:
    """Converts the cells to floats, with 0 for a cell that is not a number."""
    if reading is with_point and _PLAIN_NUMBERS.fullmatch(_as_lines(filter(None, cells))):
        return [float(cell.strip(_UNITS) or 0) for cell in cells]
    values = {cell: float(reading(cell) or 0) for cell in set(cells)}
    return [values[cell] for cell in cells]


def _as_lines(cells: Iterable[str]) -> str:
    """Joins the cells, one per line. A line break inside a cell becomes a space, so that the cell matches nothing."""
    return "\0".join([*cells, ""]).replace("\n", " ").replace("\0", "\n")


def is_figure(cell: str) -> bool:
    return any(read(cell) is not None for read in (with_point, with_comma, *_DATES))


class Column:
    """Infers a column's type, by ruling out the readings that do not fit the cells that it is given."""

    def __init__(self, name: str, separator: str | None) -> None:
        self.name = name
        self.is_separated_by_commas = separator in {",", None}
        serial = [_serial_date] if _DATE_COLUMN.search(name) else []
        self.readings: list[Reading] = [*serial, *number_readings(separator), *_DATES, _truth]
        self.units: set[str] = set()
        self.missing: set[str] = set()
        self.doubtful = ""
        """A cell whose meaning depends on the reading, which matters if both readings fit to the end."""
        self.odd_cell = ""
        self.has_values = self.has_fractions = self.has_bare_numbers = False
        self.is_plain = True
        """Its cells are numbers or dates as SQL writes them, but for their unit."""
        self.quantity = ""
        """A cell of a column of text that looks like quantities."""
        self.hour_digits: int | None = 0
        """The most that a cell has, while all are durations."""

    def see(self, cells: Iterable[str]) -> None:
        if not (self.readings or self.hour_digits):
            return
        distinct = set(cells) - {""}
        lines = _as_lines(distinct)
        if self.hour_digits is not None:
            are_durations = all(map(_DURATION.fullmatch, distinct))
            self.hour_digits = max([self.hour_digits, *(one.index(":") for one in distinct)]) if are_durations else None
        if not self.readings:
            return
        self.has_fractions = self.has_fractions or any(mark in lines for mark in ".,e")
        if self.readings == [year_first] and _PLAIN_DATES.fullmatch(lines):
            return
        self.units.update(fold(unit) for unit in _UNITS if unit in lines)
        self.has_bare_numbers = self.has_bare_numbers or bool(_BARE_NUMBER.search(lines))
        is_settled = self.readings == [with_point] or (self.readings == [with_point, with_comma] and "." not in lines)
        if is_settled and not self._mixes_units and _PLAIN_NUMBERS.fullmatch(lines):
            return
        values = list(filterfalse(_MISSING.fullmatch, distinct))
        self.missing |= distinct.difference(values)
        self.is_plain &= bool(_PLAIN_NUMBERS.fullmatch(lines) or _PLAIN_DATES.fullmatch(lines))
        self.units.update(CURRENCY_CODE.findall(lines))
        is_a_code = "." in lines and _CODE_COLUMN.search(self.name)
        fit = [read for read in self.readings if not (self._mixes_units or is_a_code) and None not in map(read, values)]
        if len(fit) > 1 and _serial_date not in fit:
            self.doubtful = self.doubtful or min((cell for cell in values if fit[0](cell) != fit[1](cell)), default="")
        if not fit:
            self._note_what_the_text_is_like(sorted(values))
        self.readings, self.has_values = fit, self.has_values or bool(values)

    def _note_what_the_text_is_like(self, values: list[str]) -> None:
        sample = values[:: len(values) // 200 + 1]
        quantities = [
            cell for cell in sample if (_QUANTITY.fullmatch(cell) or _MONTH.fullmatch(cell)) and not cell.isdecimal()
        ]
        if _CODE_COLUMN.search(self.name) or all(cell.lstrip("+").isdecimal() for cell in sample):
            self.quantity = "".join(quantities[:1])
        elif self.has_values or sum(map(is_figure, sample)) * 2 >= len(sample):
            odd = (cell for cell in values if not is_figure(cell) or "%" in cell)
            self.odd_cell = one_line(next(odd, values[0]), 40)
        elif len(quantities) * 2 >= len(sample):
            self.quantity = quantities[0]

    @property
    def kind(self) -> str:
        if not (self.has_values and self.readings) or self._has_doubtful_dates or _truth in self.readings:
            return "text"
        return "number" if self.readings[0] in {with_point, with_comma} else "date"

    def read(self, cells: list[str]) -> Iterable[Value]:
        """Converts cells to values, once the whole column has been seen.

        Plain numbers are left for the database to convert, which is much faster.
        """
        if self.hour_digits:
            # The hours are padded to the same number of digits, so that the cells sort correctly.
            return (cell and "0" * (self.hour_digits - cell.index(":")) + cell for cell in cells)
        if not (self.has_values and self.readings) or self._has_doubtful_dates:
            # Text that looks the same is normalised, so that it falls into the same group in a query.
            joined = unicodedata.normalize("NFC", "\0".join(cells)).replace("\xa0", " ")
            return joined.split("\0") if cells else []
        if self.is_plain and self.readings[0] in {with_point, year_first}:
            return [cell.strip(_UNITS) for cell in cells] if self.units else cells
        return map({cell: self.readings[0](cell) for cell in set(cells)}.get, cells)

    def guesses(self) -> Iterator[Note]:
        """Yields the notes that tell a person how the column was interpreted."""
        names = {"column": self.name, "cell": self.doubtful}
        if self.odd_cell and len(self.units) > 1:
            message = gettext_noop("{column} is text, because it mixes the units {units}.")
            yield note(message, **names, units=" ".join(sorted(self.units)))
        elif self.odd_cell:
            message = gettext_noop(
                "{column} is text, because of cells such as “{odd}”. Sorting or calculating with it goes wrong."
            )
            yield note(message, **names, odd=self.odd_cell)
        if self.has_values and self.readings[:1] == [_serial_date]:
            yield note(gettext_noop("{column}: its numbers are read as a spreadsheet's dates."), **names)
        if self._has_doubtful_dates:
            message = gettext_noop("{column} stays text: “{cell}” may have the day or the month first. Ask which.")
            yield note(message, **names)
        if self.kind == "number" and len(self.readings) > 1 and self.doubtful and not self.is_separated_by_commas:
            message = gettext_noop(
                "{column}: “{cell}” is read as {value}, but its mark may mean something else. Ask if unsure."
            )
            yield note(message, **names, value=self.readings[0](self.doubtful))
        if self.kind != "text" and self.missing:
            message = gettext_noop("{column}: {cells} count as empty.")
            yield note(message, **names, cells=", ".join(sorted(self.missing)[:5]))

    @property
    def _mixes_units(self) -> bool:
        """Whether the column mixes units.

        A list of amounts may have its currency only in its first row, but 5 is not 5%.
        """
        return len(self.units) > 1 or ("%" in self.units and self.has_bare_numbers)

    @property
    def unit(self) -> str:
        return min(self.units) if self.kind == "number" and self.units else ""

    @property
    def _has_doubtful_dates(self) -> bool:
        return bool(self.doubtful) and len(self.readings) > 1 and self.readings[0] in _DATES
