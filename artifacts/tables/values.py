"""What the cells of a column mean. A column is read in one way throughout, or stays text."""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import partial
from itertools import filterfalse

from django.utils.translation import gettext as _

from yaoyao.core.text import fold, one_line

Value = str | int | float | None
Reading = Callable[[str], Value]
"""Gives None for a cell that cannot be read this way."""

MAX_DIGITS = 15
"""Longer numbers, like those with a leading zero, are codes. A float or a spreadsheet would change them."""
PLAIN_NUMBER = re.compile(rf"-?(?:0|[1-9][0-9]{{0,{MAX_DIGITS - 1}}})(\.[0-9]+)?")

_MISSING = re.compile(r"[-–—/]*|n/?a|nan|null|none|#n/a|#[\w/]+[!?]", re.IGNORECASE)
_UNIT = re.compile(r"[$€£¥元%]")
_TIME = r"(?:[ t](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:\d\d)?))?"
_MONTHS = {
    name.lower(): number for names in (calendar.month_name, calendar.month_abbr) for number, name in enumerate(names)
}
_DATE_COLUMN = re.compile(r"(?<!to[ _-])(?<![a-z])date$|^date\b|^day$|日期$", re.IGNORECASE)


def _figure(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:0|[1-9]\d{{0,{MAX_DIGITS - 1}}}|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}}){{1,4}})"
    return re.compile(rf"(?P<whole>{whole}|(?=[{point}]))(?:[{point}](?P<part>\d+))?(?P<power>e[+-]?\d{{1,2}})?")


def _number(shape: re.Pattern[str], cell: str) -> Value:
    text = _UNIT.sub("", fold(cell)).replace("−", "-").strip()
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
        day = found and date(int(found["y"]), _MONTHS.get(found["m"]) or int(found["m"]), int(found["d"]))
    except ValueError:
        return None
    return found and (f"{day} {found['hour']:0>2}{found['rest'].upper()}" if found["hour"] else str(day))


def _serial_date(cell: str) -> Value:
    return str(date(1899, 12, 30) + timedelta(int(cell))) if re.fullmatch(r"[2-6]\d{4}", cell) else None


def _truth(cell: str) -> Value:
    return cell.lower() if cell.lower() in {"true", "false"} else None


year_first = partial(_date, r"(?P<y>\d{4})[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)日?")
day_first = partial(_date, r"(?P<d>\d\d?)[-/. ](?P<m>\d\d?|[a-z]+)[-/. ](?P<y>\d{4})")
month_first = partial(_date, r"(?P<m>\d\d?|[a-z]+)[-/ ](?P<d>\d\d?)(?:[-/ ]|, )(?P<y>\d{4})")


def is_figure(cell: str) -> bool:
    return any(read(cell) is not None for read in (with_point, with_comma, year_first, day_first, month_first))


class Column:
    """Narrows down the readings that fit, as it is shown the cells."""

    def __init__(self, name: str, separator: str | None) -> None:
        self.name = name
        self.is_separated_by_commas = separator in {",", None}
        numbers = [with_comma, with_point] if separator == ";" else [with_point, with_comma]
        serial = [_serial_date] if _DATE_COLUMN.search(name) else []
        self.readings: list[Reading] = [*serial, *numbers, year_first, day_first, month_first, _truth]
        self.units: set[str] = set()
        self.missing: set[str] = set()
        self.doubtful = ""
        """A cell whose meaning depends on the reading, which matters if both readings fit to the end."""
        self.odd_cell = ""
        self.has_values = self.has_fractions = False
        self.is_plain = True
        """Its cells are numbers as SQL writes them."""

    def see(self, cells: Iterable[str]) -> None:
        if not self.readings:
            return
        distinct = set(cells)
        self.has_fractions = self.has_fractions or bool(re.search("[.,e]", "".join(distinct)))
        if self.readings == [with_point] and all(map(PLAIN_NUMBER.fullmatch, distinct - {""})):
            return
        values = list(filterfalse(_MISSING.fullmatch, distinct))
        self.missing |= distinct.difference(values, [""])
        self.is_plain &= not self.missing and all(map(PLAIN_NUMBER.fullmatch, values))
        self.units.update(_UNIT.findall(fold("".join(values))))
        fit = [read for read in self.readings if len(self.units) < 2 and None not in map(read, values)]
        if len(fit) > 1 and _serial_date not in fit:
            self.doubtful = self.doubtful or min((cell for cell in values if fit[0](cell) != fit[1](cell)), default="")
        if not fit:
            self._note_an_odd_cell(values)
        self.readings, self.has_values = fit, self.has_values or bool(values)

    def _note_an_odd_cell(self, values: list[str]) -> None:
        """If the column is figures but for a few cells."""
        odd = sorted(filterfalse(is_figure, values))
        if self.has_values or len(odd) * 2 <= len(values):
            self.odd_cell = one_line((odd or sorted(values))[0], 40)

    @property
    def kind(self) -> str:
        if not (self.has_values and self.readings) or self._has_doubtful_dates or _truth in self.readings:
            return "text"
        return "number" if self.readings[0] in {with_point, with_comma} else "date"

    def read(self, cells: list[str]) -> Iterable[Value]:
        """Once all have been seen. Plain numbers are left for the database to convert, which is much quicker."""
        if not (self.has_values and self.readings) or self._has_doubtful_dates:
            # What looks the same must fall into the same group.
            return (unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in cells)
        if self.is_plain and self.readings[0] is with_point:
            return cells
        return map({cell: self.readings[0](cell) for cell in set(cells)}.get, cells)

    def notes(self) -> Iterable[str]:
        names = {"column": self.name, "cell": self.doubtful}
        if self.odd_cell:
            message = _(
                "{column} is text, because of cells such as “{odd}”. Sorting or calculating with it goes wrong."
            )
            yield message.format(**names, odd=self.odd_cell)
        if self.has_values and self.readings[:1] == [_serial_date]:
            yield _("{column}: its numbers are read as a spreadsheet's dates.").format(**names)
        if self._has_doubtful_dates:
            yield _("{column} stays text: “{cell}” may have the day or the month first. Ask which.").format(**names)
        if self.kind == "number" and len(self.readings) > 1 and self.doubtful and not self.is_separated_by_commas:
            message = _("{column}: “{cell}” is read as {value}, but its mark may mean something else. Ask if unsure.")
            yield message.format(**names, value=self.readings[0](self.doubtful))
        if self.kind == "number" and self.units:
            yield _("{column} is in {unit}.").format(**names, unit=min(self.units))
        if self.kind != "text" and self.missing:
            yield _("{column}: {cells} read as NULL.").format(**names, cells=", ".join(sorted(self.missing)[:5]))

    @property
    def _has_doubtful_dates(self) -> bool:
        return bool(self.doubtful) and self.readings == [day_first, month_first]
