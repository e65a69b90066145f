"""Finding a document's quotations, and looking for their words in sources."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from artifacts import quotes
from artifacts.tracing.claims import Excerpt
from artifacts.tracing.passages import Passage, Span
from artifacts.tracing.sources import CONTEXT_CHARS, Source
from artifacts.tracing.vocabulary import any_of
from yaoyao.core.text import CJK, count_words, fold

MIN_WORDS, MIN_CHINESE_CHARACTERS = 5, 8
MAX_CHARS_LEFT_OUT = 2000
"""By one ellipsis."""
_QUOTED = re.compile(
    r"""“([^“”]{5,1500})”|「([^「」]{5,1500})」|(?<![A-Za-z0-9"])"(?!\s)([^"]{5,1500})"|«([^«»]{5,1500})»"""
    r"""|(?<![A-Za-z0-9])‘((?:[^‘’]|’(?=[a-z])){5,1500})’|(?<=[\s:,(])'((?:[^'\n]|'(?=[a-z])){5,1500})'(?![A-Za-z])"""
)
_REPORTING = re.compile(
    rf"(?<!\b[Ss]he )(?<!\b[HhWw]e )(?<!\bI )(?<!\b[Tt]hey )(?<![他她我你]){any_of('reporting')}"
    r"|^[>\s]*[—–]|[”\"] ?[—–]"
)
_GAP = re.compile(r"…+|\.\s?\.\s?\.|\[[^\]]*\]")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)|<br>")


def in_sentence(text: str, start: int, end: int) -> Iterator[Span]:
    for found in _QUOTED.finditer(text, start, end):
        words = found[found.lastindex or 0]
        chinese = len(re.findall(f"[{CJK}]", words))
        if chinese >= MIN_CHINESE_CHARACTERS or count_words(words) - chinese >= MIN_WORDS:
            yield found.span(found.lastindex or 0)


def names_a_speaker(text: str) -> bool:
    """`text` is what stands around the quotation. “She said” names no source."""
    return bool(_REPORTING.search(text))


class Finder:
    """Ignores case, spacing and punctuation. An ellipsis or square brackets may stand for words that were left out."""

    def __init__(self) -> None:
        self.letters_of = cache(lambda source: _letters(source.read_whole() if source.read_whole else source.text))

    def find(self, quotation: str, sources: Iterable[Source]) -> Excerpt | None:
        parts = list(filter(None, map(_letters, _GAP.split(quotation)))) or [_letters(quotation)]
        for source in sorted(sources, key=lambda one: bool(one.read_whole)):
            if _has_in_order(self.letters_of(source), parts):
                return _excerpt(source, parts)
        return None


def nearest(quotation: str, source: Source) -> Excerpt | None:
    passage = quotes.nearest_passage(quotation, source.text)
    return source.excerpt(0, 0).model_copy(update={"text": passage, "page": 0}) if passage else None


def _letters(text: str) -> str:
    """A number keeps its decimal point, so that 3.5 is not taken for 35."""
    return re.sub(r"(?!(?<=\d)\.\d)[\W_]", "", fold(_LINK_TARGET.sub("", text)))


def _has_in_order(letters: str, parts: list[str]) -> bool:
    start = letters.find(parts[0])
    while start >= 0:
        at = start + len(parts[0])
        for part in parts[1:]:
            if (at := letters.find(part, at, at + MAX_CHARS_LEFT_OUT + len(part))) < 0:
                break
            at += len(part)
        else:
            return True
        start = letters.find(parts[0], start + 1)
    return False


def _excerpt(source: Source, parts: list[str]) -> Excerpt:
    whole = Source(source.name, source.read_whole(), source.kind) if source.read_whole else source
    between = r"(?:\]\([^()\s]*\)|<br>|[\W_])*?"
    pattern = f".{{0,{2 * MAX_CHARS_LEFT_OUT}}}?".join(between.join(map(re.escape, part)) for part in parts)
    found = re.search(pattern, whole.text, re.IGNORECASE | re.DOTALL)
    if found is None:
        # The source spells it with ligatures or full-width letters.
        return nearest("".join(parts), whole) or whole.excerpt(0, 0)
    start, end = found.span()
    before, after = whole.text[max(0, start - 2 * CONTEXT_CHARS) : start], whole.text[end : end + 2 * CONTEXT_CHARS]
    first = start - len(re.split(r"\n|[。！？]|[.!?][”\"’]?\s", before)[-1])
    return whole.excerpt(
        start, end, Passage(first, end + len(re.split(r"\n|(?<=[。！？])|(?<=[.!?])[”\"’]?\s", after)[0]))
    )
