"""Finds a quotation in a file, ignoring spacing, character width and Markdown syntax."""

import math
import re
from difflib import SequenceMatcher

from yaoyao.core.text import fold, one_line

MIN_LENGTH = 4
SAMPLE_CHARS = 60
_MAX_PASSAGES_COMPARED = 20

_LINE_MARKS = re.compile(r"^[ \t>]*(?:[-+•]|\d+[.)])[ \t]", re.MULTILINE)
_LINK_TARGETS = re.compile(r"\]\([^()\s]*\)")
_MARKS = re.compile(r"[\s*_`~#>|\[\]\\\"'“”‘’]+")
_PASSAGE = re.compile(r"[^\n]{1,300}?(?:[。！？]|[.!?](?=\s)|$)|[^\n]{300}", re.MULTILINE)


def bare(text: str) -> str:
    return _MARKS.sub("", _LINK_TARGETS.sub("", _LINE_MARKS.sub("", fold(text))))


def is_quoted(quote: str, text: str) -> bool:
    """Whether the text contains the quote.

    A quote of a few letters occurs in almost any file, so it counts only if it is the whole file.
    """
    needle, haystack = bare(quote).strip("….。"), bare(text)
    return needle in haystack and len(needle) >= max(1, min(MIN_LENGTH, len(haystack.strip("….。"))))


def samples(text: str, count: int) -> list[str]:
    """Returns the beginnings of passages from all over the text, each of which would be accepted as a quotation."""
    openings = (" ".join(re.sub(r'["\\]', " ", passage).split())[:SAMPLE_CHARS] for passage in _PASSAGE.findall(text))
    usable = [opening.strip() for opening in dict.fromkeys(openings) if is_quoted(opening, text)]
    return usable[:: math.ceil(len(usable) / count)] if usable else []


def nearest_passage(quote: str, text: str) -> str:
    needle = bare(quote)[:300]
    pairs = {needle[at : at + 2] for at in range(len(needle) - 1)}

    def shared_pairs(passage: str) -> int:
        plain = bare(passage)
        return len(pairs.intersection(map(str.__add__, plain, plain[1:])))

    # The cheap measure selects the candidates, because the exact measure takes quadratic time.
    likely = sorted(_PASSAGE.findall(text), key=shared_pairs, reverse=True)[:_MAX_PASSAGES_COMPARED]
    best = max(likely, key=lambda passage: SequenceMatcher(None, needle, bare(passage)).ratio(), default="")
    return one_line(best, 300)
