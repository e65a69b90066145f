"""Noticing a reply that has begun to repeat itself, which a small model will do until its context is full."""

import re

from yaoyao.core.limits import limits

MIN_REPEATS = 3
TIMES_LONGER_FOR_A_TABLE = 8
"""A blank form, or a list of zeros, repeats its rows on purpose."""
_MARKS_A_TABLE = re.compile(rb"[|<\t]|,\w*\s*,\w*\s*,|__|^[^A-Za-z\x80-\xff]*\d[^A-Za-z\x80-\xff]*$")


class LoopWatch:
    def __init__(self) -> None:
        self.stretch = limits.max_repeated_bytes
        self.tail = bytearray()

    def goes_on_looping(self, chunk: str) -> bool:
        """Whether the reply so far ends in a loop, and this chunk carries it on."""
        new = chunk.encode(errors="replace")
        # The previous occurrence of the ending gives the loop's length.
        ending = self.tail[-self.stretch // 2 :]
        before = self.tail.rfind(ending, 0, -1) if len(self.tail) >= self.stretch else -1
        period = len(self.tail) - len(ending) - before
        is_a_table = before >= 0 and _is_a_row(bytes(self.tail[-period:]))
        span = max(self.stretch * (TIMES_LONGER_FOR_A_TABLE if is_a_table else 1), MIN_REPEATS * period) + len(new)
        self.tail += new
        last = self.tail[-span:]
        del self.tail[: -(TIMES_LONGER_FOR_A_TABLE + 1) * self.stretch]
        return before >= 0 and len(last) == span and last[period:] == last[:-period]


def _is_a_row(repeated: bytes) -> bool:
    """Whether the repeated text is a table row. It may start mid-row, and tool arguments escape tabs and line ends."""
    twice = (repeated * 2).replace(rb"\t", b"\t").replace(rb"\n", b"\n")
    return bool(_MARKS_A_TABLE.search(twice[1:-1]))
