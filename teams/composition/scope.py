"""The sections of a document that list what is out of scope."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from teams.composition.vocabulary import data, split

MAX_TITLE_CHARS = 60
MAX_NAME_CHARS = 30

_SPACE = r"[^\S\n]{0,20}+"
_NUMBER = r"\d{1,3}(?:\.\d{1,3}){0,4}"
_CHINESE_NUMBER = r"第?\(?[一二三四五六七八九十]{1,3}[章节)、.]"
_LINE = re.compile(r".*\n?")
_ITEM = re.compile(r"\s+\S|[-*+•·▪●–|>]\s|\||\(?\d{1,3}[.)、]")
_MARKED_TITLE = re.compile(rf"#|\*\*.+\*\*:?\s*$|[^-*+•\s].{{0,{MAX_TITLE_CHARS}}}:\s*$|{_CHINESE_NUMBER}|【")


def excluded(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each such section in a folded text."""
    done = 0
    while title := _title().search(text, done):
        is_over, done = _ending(title), title.end()
        while done < len(text) and (line := _LINE.match(text, done)) and not is_over(line[0].rstrip("\r\n")):
            done = line.end()
        yield title.start(), done


@cache
def _title() -> re.Pattern[str]:
    names = _any_of("out_of_scope_titles")
    return re.compile(
        rf"^(?P<indent>{_SPACE})(?:(?P<hashes>#{{1,6}})|(?P<bullet>[-*+•]) )?[ *_【]{{0,8}}+"
        rf"(?:(?P<number>{_NUMBER})[.)、]?|{_CHINESE_NUMBER})?[ *_]{{0,8}}+"
        rf"(?:{names})(?: ?(?:{_any_of('title_nouns')}))?"
        rf"(?: ?\([^)\n]{{1,40}}\)| (?:for|in|of) [^\n:]{{1,30}}| ?(?:/|and|与|和) ?(?:{names}))?"
        rf"[*_:#】]{{0,8}}+{_SPACE}(?:\n|\Z)(?P<underline>[-=]{{3,}}{_SPACE}\n)?",
        re.MULTILINE,
    )


@cache
def _any_of(words: str) -> str:
    return "|".join(re.escape(word).replace(r"\ ", "[- ]?") for word in split(data("grammar")[words]))


def _is_bare_title(line: str) -> bool:
    return len(line) <= MAX_NAME_CHARS and not _ITEM.match(line) and bool(re.search(_section_ending(), line))


@cache
def _section_ending() -> str:
    return rf"(?:{_any_of('section_nouns')})[*: ]*$"


def _ending(title: re.Match[str]) -> Callable[[str], bool]:
    """A predicate that is given each line in turn, and is true for the first line after the section."""
    if title["hashes"]:
        return lambda line: bool(re.match(rf"#{{1,{len(title['hashes'])}}}(?!#)", line))
    if title["bullet"]:
        return lambda line: bool(line.strip()) and len(line) - len(line.lstrip()) <= len(title["indent"])
    return _NumberedSection(title["number"]).ends_at if title["number"] else _Block().ends_at


class _NumberedSection:
    """Section 5.2 ends at 5.3 or 6, but not at the sixth item of a list inside it."""

    def __init__(self, number: str) -> None:
        parts = [int(part) for part in number.split(".")]
        self.successors = [[*parts[:depth], parts[depth] + 1] for depth in range(len(parts))]
        self.next_item = 1

    def ends_at(self, line: str) -> bool:
        numbered = re.match(rf"[*_ ]*({_NUMBER})", line)
        if not numbered:
            return line.startswith("#") or _is_bare_title(line)
        parts = [int(part) for part in numbered[1].split(".")]
        if parts == [self.next_item]:
            self.next_item += 1
            return False
        return parts in self.successors


class _Block:
    """A section with a plain title ends after one list or paragraph, or at what looks like the next title."""

    def __init__(self) -> None:
        self.has_lines = self.has_items = self.after_gap = False
        self.is_spaced_list = True
        """A name in each paragraph, as a word processor writes a list with no bullets."""

    def ends_at(self, line: str) -> bool:
        if not line.strip():
            self.after_gap = True
            return False
        is_item = bool(_ITEM.match(line))
        is_name = len(line) <= MAX_NAME_CHARS and not line.rstrip().endswith((".", "。"))
        self.is_spaced_list &= is_name and self.after_gap and not is_item
        if line.startswith("#") or (self.has_lines and (_MARKED_TITLE.match(line) or _is_bare_title(line))):
            return True
        if self.has_lines and not (is_item or self.is_spaced_list) and (self.after_gap or self.has_items):
            return True
        self.has_lines, self.has_items, self.after_gap = True, self.has_items or is_item, False
        return False
