"""Comparing lines. difflib takes minutes over a long file in which every other line has changed."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import count
from typing import Any

MAX_LINES = 20_000
"""The comparison needs one bit of memory for each pair of lines."""


class _Matcher(SequenceMatcher):
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        numbers = dict(zip([*old, *new], count()))
        self.sides = [[numbers[line] for line in side] for side in (old, new)]

    def get_opcodes(self) -> Any:
        from rapidfuzz.distance import Indel  # An idle server can do without it.

        return Indel.opcodes(*self.sides).as_list()


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """The lines of a unified diff, without its two file names."""
    for group in _Matcher(old, new).get_grouped_opcodes():
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        added: list[str] = []
        for change, old_start, old_end, new_start, new_end in group:
            if change == "equal":
                yield from added
                added = []
            else:
                added += (f"+{line}" for line in new[new_start:new_end])
            yield from (f"{' ' if change == 'equal' else '-'}{line}" for line in old[old_start:old_end])
        yield from added


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
