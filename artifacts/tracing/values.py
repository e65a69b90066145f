"""Decides whether a number in a source supports a figure.

It may be rounded or rescaled, but the scales must not conflict.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from artifacts.tracing.figures import Figure
from artifacts.tracing.numbers import Number, stated_scales
from artifacts.tracing.sources import Value
from artifacts.tracing.vocabulary import SCALES

MAX_COMPARED = 100
"""How many of the numbers within one figure's rounding range are compared.

This keeps the work per figure the same, however large the sources are.
"""
FRACTION_TO_PERCENT = 100.0
LONGEST_IN_MILLIONS = 1e6
"""A cell with more digits is not in millions, unless a source says so."""
_FACTORS = sorted({1.0, FRACTION_TO_PERCENT, *SCALES.values()})
_FLOAT_ERROR = 1e-13


@dataclass(frozen=True)
class Match:
    value: Value
    is_exact: bool


class Values:
    """The numbers of some sources, sorted by their digits."""

    def __init__(self, values: Iterable[Value] = ()) -> None:
        self.values = sorted(values, key=_digits)

    def add(self, values: Iterable[Value]) -> None:
        for value in values:
            insort(self.values, value, key=_digits)

    def supporting(self, figure: Figure, elsewhere: frozenset[float] = frozenset()) -> Iterator[Match]:
        """Yields the matches for a figure.

        `elsewhere` has the scales that other sources state, which may apply to a table that states none.
        """
        for reading in figure.readings:
            low, high = _rounded_from(reading, figure)
            for factor in _FACTORS:
                for value in self._between(low / factor, high / factor, reading.value / factor):
                    if _may_be_multiplied(value, factor, reading, figure, elsewhere):
                        yield Match(value, math.isclose(value.number.digits * factor, reading.value))

    def nearest(self, number: Number) -> Iterator[Value]:
        """Yields the values just below and just above the number, in each scale."""
        for digits in {
            *(number.digits * shift for shift in (1, 1e3, 1e-3)),
            *(number.value / factor for factor in _FACTORS),
        }:
            place = bisect_left(self.values, digits, key=_digits)
            yield from self.values[max(0, place - 8) : place + 8]

    def _between(self, low: float, high: float, best: float) -> list[Value]:
        first = bisect_left(self.values, low * (1 - _FLOAT_ERROR), key=_digits)
        last = bisect_right(self.values, high * (1 + _FLOAT_ERROR), first, key=_digits)
        if last - first > MAX_COMPARED:
            first = max(first, bisect_left(self.values, best, first, last, key=_digits) - MAX_COMPARED // 4)
        return self.values[first : min(last, first + MAX_COMPARED)]


def distance(value: Value, number: Number) -> float:
    """Returns how far the value is from the number in the likeliest scale, or infinity if they are not comparable."""
    theirs = value.number
    if _units_differ(value, number) or not (theirs.digits and number.digits):
        return math.inf
    if not theirs.is_bare or not value.is_cell:
        factors = {theirs.scale, *value.stated_scales} if theirs.is_percent == number.is_percent else set()
    else:
        factors = {1, FRACTION_TO_PERCENT} if number.is_percent else {1, *(value.stated_scales or [number.scale])}
    return min((abs(math.log(theirs.digits * factor / number.value)) for factor in factors), default=math.inf)


def _digits(value: Value) -> float:
    return value.number.digits


def _rounded_from(number: Number, figure: Figure) -> tuple[float, float]:
    """Returns the smallest and the largest value that the number may have been rounded from."""
    step = number.step
    if step == 1 and number.digits:
        written = f"{number.digits:.0f}"
        significant = len(written.rstrip("0"))
        # 4,400 may be rounded. But 30% does not stand for 34%, nor 120 for 124, unless the text says “about”.
        if figure.may_be_rounded or (significant >= 2 and len(written) >= 4):
            step = 10.0 ** (len(written) - significant)
            step = step / 10 if significant == 1 and written[0] == "1" and step > 1 and not figure.direction else step
    below, above = {0: (step / 2, step / 2), 1: (0, step), -1: (step, 0)}[figure.direction]
    return max(0, number.digits - below) * number.scale, (number.digits + above) * number.scale


def _may_be_multiplied(
    value: Value, factor: float, reading: Number, figure: Figure, elsewhere: frozenset[float]
) -> bool:
    theirs = value.number
    if _units_differ(value, reading):
        return False
    if reading.is_percent:
        if theirs.is_percent:
            return factor == 1
        return value.may_be_a_percentage and factor in {1, FRACTION_TO_PERCENT}
    if theirs.is_percent or theirs.scale != 1:
        return (factor == 1 and figure.may_lack_its_unit) or (factor == theirs.scale and not theirs.is_percent)
    if factor == 1:
        # Under “in millions” a price per share is not in millions, but then the figure has no scale either.
        table = value.passage.table
        if table and value.is_cell and reading.currency and not (figure.may_lack_its_unit or value.source.method):
            own = table.column_scales[value.passage.column] or stated_scales(table.title)
            if own and 1 not in own and not table.has_exceptions_in_words:
                return False
        return reading.scale == 1 or not (table and table.scales - {1} and not table.has_exceptions)
    if stated := value.stated_scales:
        return factor in stated
    is_short = theirs.digits < LONGEST_IN_MILLIONS or factor == 1e3
    return value.is_cell and ((factor == reading.scale and is_short) or factor in elsewhere)


def _units_differ(value: Value, number: Number) -> bool:
    """Whether the units or currencies conflict. A plain $ matches any dollar currency."""
    ours, theirs = number.unit, value.number.unit
    if ours and theirs and ours[0] == theirs[0] and ours != theirs:
        return True
    general, exact = sorted([value.currency, number.currency], key=len)
    return bool(general) and general not in {exact, exact[-1]}
