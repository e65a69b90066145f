"""Finding lines in texts. A regular expression can run for ever, so it is matched in a child process."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from yaoyao.core.errors import Invalid
from yaoyao.core.text import fold
from yaoyao.process.isolation import isolated, start_clock

LINE_CHARS = 200
LEAD_IN_CHARS = 80


@dataclass(frozen=True)
class Search:
    text: str
    is_regex: bool
    context: int
    """How many lines to show before and after each match."""

    def matches(self, texts: Sequence[tuple[str, str]], most: int) -> list[str]:
        """Returns up to `most` matches. `texts` holds each file's path and text."""
        return isolated(self._timed_matches, texts, most) if self.is_regex else self._matches(texts, most)

    def _timed_matches(self, texts: Sequence[tuple[str, str]], most: int) -> list[str]:
        start_clock()
        try:
            return self._matches(texts, most)
        except (re.error, OverflowError, RecursionError) as error:
            raise Invalid(f"`text` is no regular expression: {error}.") from None

    def _matches(self, texts: Sequence[tuple[str, str]], most: int) -> list[str]:
        return list(islice((match for path, text in texts for match in self._described(path, text)), most))

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        """The index of each line that has a match, and the match's column."""
        if self.is_regex:
            starts, last = [0, *(found.end() for found in re.finditer("\n", text))], -1
            for found in re.finditer(self.text, text, re.MULTILINE):
                # “^\s*” begins to match in the blank lines above.
                start = found.end() - len(found[0].lstrip()) if found[0].strip() else found.start()
                if (index := bisect_right(starts, start) - 1) != last:
                    yield (last := index), start - starts[index]
        elif (wanted := fold(self.text)) in (folded := fold(text)):
            places = ((index, line.find(wanted)) for index, line in enumerate(folded.split("\n")))
            yield from ((index, column) for index, column in places if column >= 0)

    def _described(self, path: str, text: str) -> Iterator[str]:
        lines: list[str] = []
        shown_until = 0
        for index, column in self._places(text):
            if not lines:
                lines = text.split("\n")
                offsets = [0, *accumulate(len(line) + 1 for line in lines)]
            if len(lines[index]) > LINE_CHARS:
                start = max(0, column - LEAD_IN_CHARS)
                part = lines[index][start : start + LINE_CHARS]
                yield f"{path}:{index + 1} (offset {offsets[index] + start}): {part}"
            elif not self.context:
                yield f"{path}:{index + 1} {lines[index].strip()}"
            else:
                first, end = max(shown_until, index - self.context), min(index + self.context + 1, len(lines))
                numbered = (f"\n{at + 1}\t{lines[at][:LINE_CHARS]}" for at in range(first, end))
                yield f"{path}:{index + 1}{''.join(numbered)}"
                shown_until = end
