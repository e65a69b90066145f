"""Putting a page's pieces of text in reading order: columns one after the other, and tables row by row."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from artifacts.formats.content import markdown_table

WIDEST_SPACE = 0.75
"""The widest gap between words, in line heights. Text that is further apart is in two cells or columns."""
MAX_LINES = 600
_BULLET = re.compile(r"[^\w\s$€£¥(-]|[-–o]|\(?\w{1,2}[.)、]")


@dataclass(slots=True)
class Piece:
    """Text that stands together on one line."""

    text: str
    left: float
    right: float
    bottom: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def shares_a_line_with(self, other: "Piece") -> bool:
        return min(self.top, other.top) - max(self.bottom, other.bottom) > min(self.height, other.height) / 2


Line = list[Piece]
Span = tuple[float, float]


def text_of(pieces: Iterable[Piece]) -> str:
    lines = _lines(pieces)
    return "\n".join(_in_reading_order(lines) if len(lines) <= MAX_LINES else map(_plain, lines))


def _lines(pieces: Iterable[Piece]) -> list[Line]:
    lines: list[Line] = []
    for piece in sorted(pieces, key=lambda one: -one.top - one.bottom):
        if lines and lines[-1][0].shares_a_line_with(piece):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [_closed_up(line) for line in lines]


def _closed_up(line: Line) -> Line:
    joined: Line = []
    for piece in sorted(line, key=lambda one: one.left):
        gap = (piece.left - joined[-1].right) / (piece.height or 1) if joined else 99
        is_after_a_bullet = gap < 3 and _BULLET.fullmatch(joined[-1].text) and not piece.text[0].isdigit()
        if gap < WIDEST_SPACE or is_after_a_bullet:
            joined[-1].text += " " * (abs(gap) > 0.12) + piece.text
            joined[-1].right = max(joined[-1].right, piece.right)
        else:
            joined.append(piece)
    return joined


def _in_reading_order(lines: list[Line]) -> Iterator[str]:
    done = start = 0
    while start < len(lines):
        end, columns = _band(lines, start, may_lose_columns=True)
        parts = [[piece for line in lines[start:end] for piece in line if a <= piece.left <= b] for a, b in columns]
        if len(columns) > 1 and all(map(_is_prose, parts)) and _are_equally_wide(columns):
            yield from _with_tables(lines[done:start])
            yield from map(text_of, parts)
            done = start = end
        else:
            start += 1
    yield from _with_tables(lines[done:])


def _with_tables(lines: list[Line]) -> Iterator[str]:
    start = 0
    while start < len(lines):
        end, columns = _band(lines, start, may_lose_columns=False) if len(lines[start]) > 1 else (start + 1, [])
        while end > start + 1 and len(lines[end - 1]) == 1 and lines[end - 1][0].left <= columns[0][1]:
            end -= 1
        if end - start < 2:
            yield _plain(lines[start])
        else:
            yield f"\n{markdown_table([_cells(line, columns) for line in lines[start:end]])}\n"
        start = end


def _band(lines: list[Line], start: int, *, may_lose_columns: bool) -> tuple[int, list[Span]]:
    """Returns the end of the run of lines from `start` that share the same gaps, and the columns between those gaps."""
    columns = _merged([], lines[start])
    for end in range(start + 1, len(lines)):
        merged, height = _merged(columns, lines[end]), lines[end][0].height
        needed = min(len(columns), 2) if may_lose_columns else max(len(columns), len(lines[end]))
        is_far_below = lines[end - 1][0].bottom - lines[end][0].top > (6 if may_lose_columns else 2) * height
        if len(merged) < needed or is_far_below or (len(merged) == 1 and end > start + 3):
            return end, columns
        columns = merged
    return len(lines), columns


def _merged(columns: list[Span], line: Line) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*columns, *((piece.left, piece.right) for piece in line)]):
        if merged and left <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(right, merged[-1][1]))
        else:
            merged.append((left, right))
    return merged


def _is_prose(pieces: list[Piece]) -> bool:
    """Whether a column is prose: its lines are long, and most of them fill it. A table's cells do neither."""
    width = max(piece.right for piece in pieces) - min(piece.left for piece in pieces)
    full = [one for one in pieces if one.right - one.left > max(0.75 * width, 8 * one.height)]
    return len(full) >= 3 and len(full) * 2 > len({round(piece.bottom) for piece in pieces})


def _are_equally_wide(columns: list[Span]) -> bool:
    widths = [right - left for left, right in columns]
    return min(widths) > 0.75 * max(widths)


def _cells(line: Line, columns: list[Span]) -> list[str]:
    cells, lefts = [""] * len(columns), [left for left, _right in columns]
    for piece in line:
        place = bisect_right(lefts, piece.left) - 1
        cells[place] = f"{cells[place]} {piece.text}".strip()
    return cells


def _plain(line: Line) -> str:
    return " ".join(piece.text for piece in line)
