"""Cells' addresses. Rows and columns count from 0."""

import re
from functools import cache
from typing import NamedTuple

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
_RANGE = re.compile(r"([A-Z]{1,3})([1-9]\d{0,6})(?::([A-Z]{1,3})([1-9]\d{0,6}))?")


class Range(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @property
    def size(self) -> int:
        return (self.bottom - self.top + 1) * (self.right - self.left + 1)

    def cells(self) -> list[tuple[int, int]]:
        return [
            (row, column) for row in range(self.top, self.bottom + 1) for column in range(self.left, self.right + 1)
        ]


def range_at(text: str) -> Range | None:
    """Parses an address such as B2 or $B$2:$D$9."""
    if not (found := _RANGE.fullmatch(text.replace("$", "").strip().upper())):
        return None
    area = Range(int(found[2]) - 1, column_at(found[1]), int(found[4] or found[2]) - 1, column_at(found[3] or found[1]))
    return area if area.top <= area.bottom < MAX_ROWS and area.left <= area.right < MAX_COLUMNS else None


@cache
def column_at(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def letters_of(column: int) -> str:
    return (letters_of(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def address_of(row: int, column: int) -> str:
    return f"{letters_of(column)}{row + 1}"
