"""Showing why a text was found."""

import re

from artifacts.search import analysis
from yaoyao.core import search_terms
from yaoyao.core.markdown import unmarked
from yaoyao.core.search_terms import LEAD_IN_CHARS, SNIPPET_CHARS
from yaoyao.core.text import CJK


def pattern_for(query: str, text: str) -> re.Pattern[str]:
    """Matches the words of this text that are forms of the query's words, and whatever matches the query as typed."""
    wanted = set(analysis.terms_of(query))
    typed = [term for term in search_terms.terms_in(query) if term.lower() not in analysis.STOP_WORDS]
    words = {word for _chinese, word in analysis.WORD.findall(text) if len(word) > 1}
    forms = {word for word in words if wanted.intersection(analysis.terms_of(word))}
    pairs = {term for term in wanted if re.match(f"[{CJK}]", term)}
    return search_terms.pattern_of([*(typed or search_terms.terms_in(query)), *forms, *pairs])


def around_most_matches(passage: str, pattern: re.Pattern[str]) -> str:
    """The part of a passage in which the most different words match."""
    text = " ".join(unmarked(passage).split())
    found = [(match.start(), match[0].lower()) for match in pattern.finditer(text)]

    def words_from(start: int) -> int:
        return len({word for at, word in found if start <= at < start + SNIPPET_CHARS - LEAD_IN_CHARS})

    return search_terms.snippet_at(text, max((at for at, _word in found), key=words_from, default=0))
