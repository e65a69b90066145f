"""The words and phrases of a query, and finding them as substrings, which works in any script."""

import re
import unicodedata
from collections.abc import Iterable
from functools import reduce
from operator import and_, or_

from django.db.models import Q
from django.utils.translation import gettext as _

from yaoyao.core.errors import Invalid
from yaoyao.core.markdown import unmarked
from yaoyao.core.text import storable

MAX_TERMS, MAX_QUERY_CHARS = 100, 1000
SNIPPET_CHARS, LEAD_IN_CHARS = 200, 40
_TERM = re.compile(r'["“]([^"“”]+)["”]|(\S+)')


def terms_in(query: str) -> list[str]:
    """Splits a query into words, and phrases in double quotation marks."""
    found = [phrase.strip() or word for phrase, word in _TERM.findall(storable(query))]
    if len(found) > MAX_TERMS or len(query) > MAX_QUERY_CHARS:
        message = _("Search for at most {words} words, and {characters} characters.")
        raise Invalid(message.format(words=MAX_TERMS, characters=MAX_QUERY_CHARS), field="q")
    return list(filter(None, found))


def quoted_part(query: str) -> str:
    """The query with only its phrases."""
    return " ".join(found[0] for found in _TERM.finditer(query) if found[1])


def holding(query: str, *fields: str) -> Q:
    """Builds a filter for rows in which every search term occurs in at least one of the fields."""
    return reduce(
        and_,
        (
            reduce(or_, (Q(**{f"{field}__icontains": one}) for field in fields for one in _spellings(term)))
            for term in terms_in(query)
        ),
        Q(),
    )


def pattern_for(query: str) -> re.Pattern[str]:
    return pattern_of(terms_in(query))


def pattern_of(terms: Iterable[str]) -> re.Pattern[str]:
    spellings = sorted({one for term in terms for one in _spellings(term)}, key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, spellings)) or '(?!)'})", re.IGNORECASE)


def snippet(text: str, pattern: re.Pattern[str]) -> str:
    """The words around the first match."""
    text = plain if pattern.search(plain := unmarked(text)) else text
    return snippet_at(text, found.start() if (found := pattern.search(text)) else 0)


def snippet_at(text: str, at: int) -> str:
    start = max(0, at - LEAD_IN_CHARS)
    if start and (cut_word := re.compile(r"[A-Za-z0-9]*\s").match(text, start - 1, at)):
        start = cut_word.end()
    end = start + SNIPPET_CHARS
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def _spellings(term: str) -> set[str]:
    """Returns the case and width variants of a term.

    SQLite ignores case only in ASCII, and an input method may be set to full-width letters.
    """
    narrow = unicodedata.normalize("NFKC", term)
    return {term, narrow} if narrow.isascii() else {term, narrow, term.lower(), term.upper(), term.capitalize()}
