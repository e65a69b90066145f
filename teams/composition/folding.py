"""Folding a text's case and character width, and mapping offsets back to the original."""

import re
import unicodedata
from bisect import bisect_right

from yaoyao.core.text import fold

_UNUSUAL = re.compile("([^\0-\x7f\u4e00-\u9fff])")


class Folded:
    def __init__(self, original: str) -> None:
        # Soft hyphens and zero-width marks are dropped, and a PDF's ligature becomes two letters.
        pieces = _UNUSUAL.split(original)
        table = {char: "" if unicodedata.category(char) == "Cf" else fold(char) for char in set(pieces[1::2])}
        pieces[1::2] = map(table.__getitem__, pieces[1::2])
        self.text = "".join(pieces).lower()
        self._starts, self._shifts = [0], [0]
        if uneven := [char for char, folded in table.items() if len(folded) != 1]:
            for found in re.finditer(f"[{re.escape(''.join(uneven))}]", original):
                shift = self._shifts[-1] + len(table[found[0]]) - 1
                self._starts.append(found.end() + shift)
                self._shifts.append(shift)

    def origin(self, offset: int) -> int:
        return offset - self._shifts[bisect_right(self._starts, offset) - 1]
