"""Finds every number in a text, with its scale, currency and precision."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from artifacts.tracing import spelled
from artifacts.tracing.vocabulary import CURRENCIES, SCALE_LETTERS, SCALES, UNITS, longest_first

MAX_DIGITS = 30
_NARROW = str.maketrans("０１２３４５６７８９．％￥＄萬億\u00a0\u202f\u2009", "0123456789.%¥$万亿   ")
_GAP = r"[*_]{0,3}[ -]?[*_]{0,3}"
_RUN = re.compile(r"[0-9]+(?:[.,'’][0-9]+)*(?:[eE][-+]?[0-9]{1,2}(?!\w))?|(?<![\w.])\.[0-9]++")
_MORE_GROUPS = re.compile(r"(?: [0-9]{3}(?![0-9]))+(?:[.,][0-9]{1,2}(?![0-9]))?")
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,'’ ]\d{2,3})*[,'’ ]\d{3})(?:\.\d+)?(?:[eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[1-9]\d{0,2}(?:[. ]\d{3})+(?:,\d+)?|\d+,\d{1,2}|0,\d+")
_SIGN = r"(?:US|HK|[ACS])?\$|[€£¥₹]|\b(?:USD|EUR|GBP|RMB|CNY|JPY|INR|CHF|CAD|AUD|HKD|Rs)"
_BEFORE = re.compile(rf"(?:(?P<sign>{_SIGN}) ?[-−(]?|百分之)$")
_CURRENCY_IN_A_LABEL = re.compile(rf"{_SIGN}|[美欧港日]?元(?![月旦素器])")
_IN_ONES = re.compile(rf"[(（](?:{_SIGN}|[美欧港日]?元)[)）]|单位[:：] ?[美欧港日]?元")
_UNITS = [(kind, unit) for kind, units in UNITS.items() for unit in units]
_UNIT = re.compile(rf"[ -]?(?:{'|'.join(f'({unit})' for _kind, unit in _UNITS)})(?![a-z])", re.IGNORECASE)
_AFTER = re.compile(
    rf"""(?:\ ?[×x]\ ?10\^\(?(?P<power>[-−]?\d{{1,2}})\)?)?
    (?:(?P<more>[多余])?{_GAP}(?P<scale>{longest_first(SCALES)})s?(?![a-z克米瓦卡焦伏])
      |\ ?(?P<letter>{longest_first(SCALE_LETTERS)})(?![a-z0-9²³/]))?
    (?:\)?\ ?(?P<percent>%|per\ ?cent(?:age\ points?)?\b|pct\b|pp\b|个?百分点)
      |\ ?(?P<basis>basis\ points?|bps?\b|个?基点)|(?P<permille>‰)|(?P<tenths>成(?![本员交功为果立品长年]))
      |(?=\ ?(?P<currency>{longest_first(CURRENCIES)})(?![a-z\d]|\ \d)))?""",
    re.IGNORECASE | re.VERBOSE,
)
_RANGE = re.compile(r" ?(?:[-–—~至到]|to|and|or) ?")
_STATED = re.compile(
    rf"(?<![\d.])(?<!\d )(?<![a-z])(?P<scale>{longest_first(SCALES)})s?(?![a-z克米瓦卡焦伏])"
    r"|(?:[$€£¥(_]|\b(?:usd|eur|gbp|rmb) ?)['’ ]?(?P<letter>k|mm?|b)\b"
    r"|(?:[$€£¥('’]|\bin )(?P<zeros>000)['’]?s?(?![\d,])",
    re.IGNORECASE,
)
_STATED_IN_PROSE = re.compile(
    r"\bin (?:\S+ ){0,2}(?:thousands|millions|billions)\b|[(（][^()（）\d\n]{1,40}[)）]"
    r"|单位[:：] ?\S{1,8}|[$€£]['’]?(?:m|000)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Number:
    """A number in a text. Its sign is ignored, and is left for the reviewer to check."""

    start: int
    end: int
    digits: float
    """The 1.8 of “1.8 million”."""
    step: float = 1
    """The place value of the last digit: 0.1 for 1.8."""
    scale: float = 1
    is_percent: bool = False
    currency: str = ""
    is_spelled: bool = False
    unit: tuple[str, str] | None = None
    """The kind of quantity, such as time, and the unit."""
    otherwise: "Number | None" = None
    """Another way to read it: 5m as five metres, or the 5 of “5 to 8 million” as five million."""

    @property
    def value(self) -> float:
        return self.digits * self.scale

    @property
    def is_bare(self) -> bool:
        return self.scale == 1 and not (self.is_percent or self.currency)

    def readings(self) -> list["Number"]:
        return [self, self.otherwise] if self.otherwise else [self]


def narrow(text: str) -> str:
    """Replaces full-width digits and signs, and unusual spaces, with ordinary ones.

    Every character keeps its offset.
    """
    return text.translate(_NARROW)


def find(text: str, start: int = 0, end: int | None = None, *, decimal_comma: bool = False) -> list[Number]:
    """Finds the numbers in part of a text, which must be the result of `narrow`.

    With `decimal_comma`, 1.234 may also be 1234.
    """
    part = text[start:end]
    found = [*_in_digits(part, start, decimal_comma)]
    if not part.replace(".", "").isdecimal():
        found += (
            _with_units(part, start, one.start, one.end, one.digits, one.step, one.scale, is_spelled=True)
            for one in spelled.find(part)
        )
    return found if len(found) < 2 else _with_ranges(text, _joined(sorted(found, key=lambda number: number.start)))


def stated_scales(label: str) -> frozenset[float]:
    """Returns the scales that a heading such as “Revenue ($m)” gives to the numbers under it."""
    return frozenset([1.0] if _IN_ONES.search(label) else []) | frozenset(
        SCALES.get((one["scale"] or "").lower()) or SCALE_LETTERS.get((one["letter"] or "").lower(), 1e3)
        for one in _STATED.finditer(label)
    )


def stated_currency(label: str) -> str:
    signs = set(_CURRENCY_IN_A_LABEL.findall(label))
    return next(CURRENCIES.get(sign.lower(), sign) for sign in signs) if len(signs) == 1 else ""


def stated_in_prose(text: str) -> frozenset[float]:
    """Returns the scales that prose states, like `stated_scales`. A phrase such as “millions of people” states none."""
    return frozenset(scale for phrase in set(_STATED_IN_PROSE.findall(text)) for scale in stated_scales(phrase))


def _in_digits(part: str, offset: int, decimal_comma: bool) -> Iterator[Number]:
    taken = 0
    for run in _RUN.finditer(part):
        start, end = run.span()
        if start < taken or end - start > MAX_DIGITS:
            continue
        # After “Appliances,” with no space, the commas separate the cells of a pasted row.
        is_a_row = re.fullmatch(r'[^\W\d],|",', part[max(0, start - 2) : start]) and part[start - 2].isascii()
        spaced = (
            _MORE_GROUPS.match(part, end)
            if end - start <= 3 and run[0].isdecimal() and not part[start - 1 : start].isalpha()
            else None
        )
        if spaced and len(spaced[0]) < MAX_DIGITS and (whole := _parsed(run[0] + spaced[0])):
            joined = _with_units(part, offset, start, spaced.end(), *whole)
            if " 0" in spaced[0] or len(run[0]) == 1 or not joined.is_bare:
                taken = joined.end - offset
                yield joined
            else:
                # “680 774” may be two cells of a table in a PDF.
                yield replace(_with_units(part, offset, start, end, float(run[0]), 1), otherwise=joined)
        elif not (is_a_row and "," in run[0]) and (parsed := _parsed(run[0])):
            number = _with_units(part, offset, start, end, *parsed)
            if decimal_comma and re.fullmatch(r"\d{1,3}[.,]\d{3}", run[0]):
                digits, step = (number.digits * 1000, 1) if "." in run[0] else (number.digits / 1000, 0.001)
                number = replace(number, otherwise=replace(number, digits=digits, step=step, otherwise=None))
            taken = number.end - offset
            yield number
        else:
            for cell in re.finditer(r"[^,]+", run[0]):
                if parsed := _parsed(cell[0]):
                    yield _with_units(part, offset, start + cell.start(), start + cell.end(), *parsed)


def _parsed(written: str) -> tuple[float, float] | None:
    """Returns the number's value and the place value of its last digit, or None for a version, a date or a list."""
    if _WITH_POINT.fullmatch(written):
        plain = re.sub("[,'’ ]", "", written).lower()
    elif _WITH_COMMA.fullmatch(written):
        plain = re.sub("[. ]", "", written).replace(",", ".")
    else:
        return None
    digits, _e, power = plain.partition("e")
    return float(plain), 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))


def _with_units(
    part: str,
    offset: int,
    start: int,
    end: int,
    digits: float,
    step: float,
    scale: float = 1,
    *,
    is_spelled: bool = False,
) -> Number:
    before, after = _BEFORE.search(part, max(0, start - 6), start), _AFTER.match(part, end)
    assert after
    sign = before and before["sign"]
    currency = CURRENCIES.get(sign.lower(), sign) if sign else CURRENCIES.get((after["currency"] or "").lower(), "")
    if after["power"]:
        power = 10.0 ** int(after["power"].replace("−", "-"))
        digits, step = digits * power, step * power
    share = 0.01 if after["basis"] else 0.1 if after["permille"] else 10 if after["tenths"] else 1
    is_percent = bool(after["percent"] or share != 1 or (before and not sign))
    scale *= SCALES.get((after["scale"] or "").lower()) or SCALE_LETTERS.get((after["letter"] or "").lower(), 1)
    unit = _UNITS[(named.lastindex or 0) - 1] if (named := _UNIT.match(part, after.end())) else None
    first, last = offset + (before.start() if before else start), offset + after.end()
    number = Number(first, last, digits * share, step * share, scale, is_percent, currency, is_spelled, unit)
    if after["letter"] and not currency:
        unscaled = replace(number, scale=1)
        is_a_unit = after["letter"] in {"m", "mm", "t", "b"}
        return replace(unscaled, otherwise=number) if is_a_unit else replace(number, otherwise=unscaled)
    return number


def _joined(numbers: list[Number]) -> list[Number]:
    """Joins adjacent numbers that form one number, such as 1亿2000万."""
    whole = numbers[:1]
    for number in numbers[1:]:
        last = whole[-1]
        if number.start < last.end:
            continue
        if number.start == last.end and number.value < last.scale:
            digits = last.value / number.scale + number.digits
            whole[-1] = replace(number, start=last.start, digits=digits, currency=last.currency or number.currency)
        else:
            whole.append(number)
    return whole


def _with_ranges(text: str, numbers: list[Number]) -> list[Number]:
    for place, (low, high) in enumerate(pairwise(numbers.copy())):
        lacks_its_unit = low.scale == 1 and not low.is_percent and (high.scale != 1 or high.is_percent)
        if lacks_its_unit and _RANGE.fullmatch(text, low.end, high.start):
            numbers[place] = replace(low, otherwise=replace(low, scale=high.scale, is_percent=high.is_percent))
    return numbers
