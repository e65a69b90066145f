"""Finding a document's quotations, and looking for their words in sources."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, pairwise

from artifacts import quotes
from artifacts.tracing.claims import Excerpt
from artifacts.tracing.passages import Passage, Span
from artifacts.tracing.sources import CONTEXT_CHARS, Source
from artifacts.tracing.vocabulary import any_of
from yaoyao.core.text import CJK, count_words, fold

MIN_WORDS, MIN_CHINESE_CHARACTERS = 5, 8
MAX_CHARS_LEFT_OUT = 2000
"""The most characters that one ellipsis may stand for."""
MAX_WORDS_INSERTED = 4
MAX_PLACES_TRIED = 1000
SHORT_OMISSION_WORDS = 12
_QUOTED = re.compile(
    r"""“([^“”]{5,1500})”|「([^「」]{5,1500})」|(?<![A-Za-z0-9"])"(?!\s)([^"]{5,1500})"|«([^«»]{5,1500})»"""
    r"""|(?<![A-Za-z0-9])‘((?:[^‘’]|’(?=[a-z])){5,1500})’|(?<=[\s:,(])'((?:[^'\n]|'(?=[a-z])){5,1500})'(?![A-Za-z])"""
)
_REPORTING = re.compile(
    rf"(?<!\b[Ss]he )(?<!\b[HhWw]e )(?<!\bI )(?<!\b[Tt]hey )(?<![他她我你]){any_of('reporting')}"
    r"|^[>\s]*[—–]|[”\"] ?[—–]"
)
_CREDITING = re.compile(r"\bin \w+['’]s words", re.IGNORECASE)
_TITLING = re.compile(rf"{any_of('titling')}:? ?.$")
_NEGATION = re.compile(rf"(?<!\S){any_of('negations')}(?!\S)")
_GAP = re.compile(r"…+|\.\s?\.\s?\.|\[[^\]]*\](?!\w)")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)|<br>")
_WORD = re.compile(rf"[{CJK}]|(?:[^\W_{CJK}]|(?<=\d)[.,](?=\d))+")
_SENTENCE_END = re.compile(r"\n|[。！？][”」]?|[.!?][”\"’]?\s")


def in_sentence(text: str, start: int, end: int) -> Iterator[Span]:
    for found in _QUOTED.finditer(text, start, end):
        words = found[found.lastindex or 0]
        chinese = len(re.findall(f"[{CJK}]", words))
        if _TITLING.search(text, max(0, found.start() - 12), found.start() + 1):
            continue
        if chinese >= MIN_CHINESE_CHARACTERS or count_words(words) - chinese >= MIN_WORDS:
            yield found.span(found.lastindex or 0)


def names_a_speaker(text: str) -> bool:
    """Whether the text around a quotation attributes it to a speaker. “She said” names no source."""
    return bool(_REPORTING.search(text) or _CREDITING.search(text))


class Finder:
    """Finds quotations in sources, ignoring case, spacing and punctuation.

    An ellipsis or square brackets may stand for words that were left out.
    """

    def __init__(self) -> None:
        self.words_of = cache(lambda source: _spaced(source.whole_text))

    def find(self, quotation: str, sources: Iterable[Source]) -> Excerpt | None:
        inserted = _spaced(" ".join(_GAP.findall(quotation)))
        parts = [part for part in map(_spaced, _GAP.split(re.sub(r"\[(\w)\](?=\w)", r"\1", quotation))) if part.strip()]
        kept, added = len("".join(parts).split()), len(inserted.split())
        if not parts or _NEGATION.search(inserted) or added > min(MAX_WORDS_INSERTED, kept / 2):
            return None
        for source in sorted(sources, key=lambda one: bool(one.read_whole)):
            if places := _places_of(parts, words := self.words_of(source)):
                return _excerpt(
                    source,
                    [(words.count(" ", 0, at), part.count(" ") - 1) for at, part in zip(places, parts, strict=True)],
                )
        return None


def nearest(quotation: str, source: Source) -> Excerpt | None:
    # In a table, a passage would be a whole row.
    passage = quotes.nearest_passage(quotation, source.text) if source.separator is None else ""
    return source.excerpt(0, 0).model_copy(update={"text": passage, "page": 0}) if passage else None


def _without_links(text: str) -> str:
    return _LINK_TARGET.sub(lambda found: " " * len(found[0]), text)


def _spaced(text: str) -> str:
    """Returns the text's words, normalised, with one space before and after each."""
    words = "\0".join(_WORD.findall(_without_links(text)))
    return " {} ".format(fold(words).replace(" ", "").replace("\0", " "))


def _places_of(parts: list[str], words: str) -> list[int]:
    """Returns the offset of each part, if the parts occur in this order and no “not” was dropped between them."""
    start = -1
    for _try in range(MAX_PLACES_TRIED):
        if (start := words.find(parts[0], start + 1)) < 0:
            break
        places = [start]
        for before, part in pairwise(parts):
            end = places[-1] + len(before) - 1
            at = words.find(part, end, end + MAX_CHARS_LEFT_OUT + len(part))
            if at < 0 or (words.count(" ", end, at) <= SHORT_OMISSION_WORDS and _NEGATION.search(words[end:at])):
                break
            places.append(at)
        else:
            return places
    return []


def _excerpt(source: Source, runs: list[tuple[int, int]]) -> Excerpt:
    """Builds the excerpt for a quotation, without the words that the quotation left out.

    Each run is the index of its first word, and its length.
    """
    text, first = source.whole_text, runs[0][0]
    words = list(islice(_WORD.finditer(_without_links(text)), first, sum(runs[-1])))
    spans = [(words[at - first].start(), words[at - first + length - 1].end()) for at, length in runs]
    start, end = spans[0][0], spans[-1][1]
    before, after = text[max(0, start - 2 * CONTEXT_CHARS) : start], text[end : end + 2 * CONTEXT_CHARS]
    ending = _SENTENCE_END.search(after)
    before, after = _SENTENCE_END.split(before)[-1], after[: ending.end()].rstrip() if ending else after
    if source.separator is not None or "|" in before:
        before = after = ""  # The context would reveal the row's other cells.
    whole = Source(source.name, text, source.kind, page_starts=source.page_starts)
    shown = " … ".join(whole.excerpt(*span).text for span in spans)
    return whole.excerpt(start, end, Passage(start - len(before), end + len(after))).model_copy(update={"text": shown})
