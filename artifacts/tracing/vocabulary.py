"""The word lists in words.toml, and the words by which a sentence names a row or a column."""

import re
import tomllib
from pathlib import Path

from artifacts.search.analysis import stem
from yaoyao.core.text import CJK, fold

_LISTS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
SCALES: dict[str, float] = _LISTS["scales"]
SCALE_LETTERS: dict[str, float] = _LISTS["scale_letters"]
CURRENCIES: dict[str, str] = _LISTS["currencies"]
UNITS: dict[str, list[str]] = _LISTS["units"]
_COMMON = frozenset(_LISTS["common"])
_WORD = re.compile(rf"[{CJK}]+|(?<![\d.,])(?:19|20)\d\d(?![.,]?\d)|[^\W\d_{CJK}]+(?:\d(?!\d))?")
_IN_CHINESE = re.compile(f"[{CJK}]")


def any_of(name: str) -> str:
    """Returns a pattern that matches any entry of a word list. English entries match only as whole words."""
    return rf"(?:(?<![A-Za-z])|(?![A-Za-z]))(?i:{'|'.join(_LISTS[name])})(?:(?![A-Za-z])|(?<![A-Za-z]))"


def longest_first(words: dict[str, float] | dict[str, str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def words_of(text: str) -> frozenset[str]:
    """Returns the text's significant words and years.

    Chinese has no spaces, so each pair of characters counts as a word.
    """
    found: set[str] = set()
    for word in _WORD.findall(fold(text).replace("in total", "")):
        if _IN_CHINESE.match(word):
            found.update(map(str.__add__, word, word[1:]) if len(word) > 1 else word)
        elif word not in _COMMON:
            found.add(stem(word)[:7])
    return frozenset(found)
