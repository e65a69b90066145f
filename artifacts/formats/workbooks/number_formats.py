"""A cell's value as its number format shows it. Dates are always YYYY-MM-DD, which no one can misread."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property, lru_cache

from artifacts.tables.values import CURRENCY_CODE

# The formats that a file identifies only by number, except those for dates. Their currency sign depends on the reader's
# country.
BUILT_IN = {
    1: "0",
    2: "0.00",
    **dict.fromkeys([3, 5, 6], "#,##0"),
    **dict.fromkeys([4, 7, 8], "#,##0.00"),
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    **dict.fromkeys([37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
}
_TOKEN = re.compile(r'"(?P<a>[^"]*)"|\\(?P<b>.)|\[\$(?P<c>[^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|(?P<sign>[Ee][+-]0+|.)')
_CURRENCY = re.compile(f"[$€£¥￥₹₩元]|{CURRENCY_CODE.pattern}")


@dataclass(frozen=True)
class _Section:
    before: str
    digits: str
    after: str
    specification: str
    scale: float
    optional_places: int

    @cached_property
    def is_a_mask(self) -> bool:
        """Whether the format is a digit mask, such as 000-0000."""
        return bool(self.digits.strip("0#?,.E+-")) or "-" in self.digits.partition("E")[0]

    def show(self, number: float) -> str:
        if not self.digits:
            return self.before
        # A spreadsheet rounds a half up, and Python to the nearest binary number.
        text = format(number * self.scale * (1 + 1e-15), self.specification)
        if self.optional_places:
            text = (text[: -self.optional_places] + text[-self.optional_places :].rstrip("0")).rstrip(".")
        if self.is_a_mask:
            rest = iter(text.zfill(sum(map(self.digits.count, "0#?"))))
            text = "".join(next(rest) if mark in "0#?" else mark for mark in self.digits) + "".join(rest)
        return f"{self.before}{text}{self.after}"


@dataclass(frozen=True)
class NumberFormat:
    sections: tuple[_Section, ...]
    """The formats for positive numbers, negative numbers and zero."""
    currency: str

    def shown(self, number: float) -> str:
        if number < 0 and len(self.sections) > 1:
            text = self.sections[1].show(-number).strip()
            # Some formats mark a negative number only by its colour.
            return text if "-" in text or "(" in text else f"-{text}"
        section = self.sections[2 if number == 0 and len(self.sections) > 2 else 0]
        return ("-" if number < 0 else "") + section.show(abs(number)).strip()

    @cached_property
    def adds_meaning(self) -> bool:
        """Whether `exact` gives more than the bare number."""
        return bool(self.currency) or self.sections[0].scale == 100 or self.sections[0].digits.startswith("00")

    def exact(self, number: float) -> str:
        """Formats the number unrounded, as a spreadsheet calculates with it, but with its unit or leading zeros."""
        first = self.sections[0]
        if first.scale == 100:
            return f"{number * 100:.15g}%"
        if first.digits.startswith("00") and "." not in first.digits and number.is_integer():
            return self.shown(number)
        return f"{self.currency}{number:.15g}"


@lru_cache(maxsize=1000)
def number_format(code: str) -> NumberFormat | None:
    """Parses a format code.

    Returns None for a format that shows a number as it is, or is for dates, fractions or conditions.
    """
    sections: list[list[tuple[str, bool]]] = [[]]
    for token in _TOKEN.finditer(code):
        if token["sign"] == ";":
            sections.append([])
        else:
            sections[-1].append((token["sign"] or token["a"] or token["b"] or token["c"] or "", bool(token["sign"])))
    signs = "".join(text for text, is_sign in sections[0] if is_sign)
    if not re.search("[0#]", signs) or re.search("(?i)[dmyhs/@]", signs) or re.search(r"\[[<>=]", code):
        return None
    parsed = tuple(map(_section, sections[:3]))
    currency = _CURRENCY.search(f"{parsed[0].before} {parsed[0].after}")
    return NumberFormat(parsed, currency[0] if currency else "")


def _section(tokens: list[tuple[str, bool]]) -> _Section:
    places = [at for at, (text, is_sign) in enumerate(tokens) if is_sign and text[-1] in "0#."]
    if not places:
        return _Section("".join(text for text, _ in tokens).replace("?", ""), "", "", "", 1, 0)
    before, digits, after = (
        "".join(text for text, _ in part)
        for part in (tokens[: places[0]], tokens[places[0] : places[-1] + 1], tokens[places[-1] + 1 :])
    )
    thousands = len(after) - len(after := after.lstrip(","))
    scale = 100 if ("%", True) in tokens else 1000.0**-thousands
    whole, _point, fraction = digits.upper().partition("E")[0].partition(".")
    if "E" in digits.upper():
        return _Section(before, "0", after, f".{len(fraction)}E", scale, 0)
    if fraction.strip("0#?") or (fraction and whole.strip("0#?,")) or (".", False) in tokens[places[0] : places[-1]]:
        return _Section("", "0", "", ".15g", 1, 0)
    width = f"0{whole.count('0')}" if not fraction and "," not in whole else ""
    return _Section(
        before, digits, after, f"{width}{',' * (',' in whole)}.{len(fraction)}f", scale, fraction.count("#")
    )


def general(value: object) -> str:
    match value:
        case float():
            return f"{value:.15g}"
        case bool():
            return str(value).upper()
        case datetime():
            value += timedelta(microseconds=500_000)
            return str(value.date() if value.time() < time(0, 0, 1) else value.replace(microsecond=0))
        case time():
            return value.isoformat("seconds" if value.second else "minutes")
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return str(value)
