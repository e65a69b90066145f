"""Turns text into the terms and the fragments by which it is found, and splits it into passages."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from Stemmer import Stemmer

from yaoyao.core.text import CJK

PASSAGE_CHARS = 1200
MAX_WORD_CHARS = 40

STOP_WORDS = frozenset(Path(__file__).with_name("stop_words.txt").read_text(encoding="utf-8").split())
_ACCENTS = re.compile("[\u0300-\u036f]")
_RUN = re.compile(rf"([{CJK}]+)|([^\W_{CJK}]+)")
WORD = re.compile(rf"([{CJK}]+)|(\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?(?!\d)|\d+\.\d+|[^\W_{CJK}]+)")
_BREAKS = [re.compile(pattern) for pattern in (r"\n(?=#)", r"\n\s*\n", r"\n|[。！？]|[.!?] ", r"\s")]


def terms_of(text: str) -> list[str]:
    """The terms that rank a text: the stems of its words, and in Chinese each pair of characters."""
    terms = []
    for chinese, word in WORD.findall(_normalised(text)):
        if chinese:
            terms += [pair for pair in _ngrams(chinese, 2) or [chinese] if pair not in STOP_WORDS]
        elif word not in STOP_WORDS:
            terms.append(stem(word[:MAX_WORD_CHARS].replace(",", "")))
    return terms


def fragments_of(text: str) -> set[str]:
    """Every three letters in a row, and every two Chinese characters. A text has all its substrings' fragments."""
    # A reader does not see the marks of bold text, and may search across them.
    runs = set(_RUN.findall(_normalised(text).replace("*", "")))
    return {fragment for chinese, word in runs for fragment in (_ngrams(chinese, 2) if chinese else _ngrams(word, 3))}


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads.
    return str(Stemmer("english", 0).stemWord(word))


def passages_of(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each passage, cut at a heading, a paragraph or a sentence where there is one."""
    start = 0
    while len(text) - start > PASSAGE_CHARS:
        earliest, latest = start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS
        ends = (max((one.end() for one in kind.finditer(text, earliest, latest)), default=0) for kind in _BREAKS)
        end = next(filter(None, ends), latest)
        yield start, end
        start = end
    yield start, len(text)


def _normalised(text: str) -> str:
    """Removes the differences of case, accent and character width."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _ngrams(run: str, size: int) -> list[str]:
    return [run[at : at + size] for at in range(len(run) - size + 1)]
