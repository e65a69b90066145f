"""Substring search, which works in any script. Chinese has no spaces for a full-text index to split on."""

import re
import unicodedata
from functools import reduce
from operator import and_, or_

from django.db.models import Q
from django.utils.translation import gettext as _

from yaoyao.core.errors import Invalid
from yaoyao.core.markdown import unmarked
from yaoyao.core.text import storable

MAX_TERMS, MAX_QUERY_CHARS = 8, 200
SNIPPET_CHARS, LEAD_IN_CHARS = 200, 40


def terms_in(query: str) -> list[str]:
    """Splits a query into words, and phrases in double quotation marks."""
    found = [phrase.strip() or word for phrase, word in re.findall(r'["“]([^"“”]+)["”]|(\S+)', storable(query))]
    if len(found) > MAX_TERMS or len(query) > MAX_QUERY_CHARS:
        message = _("Search for at most {words} words, and {characters} characters.")
        raise Invalid(message.format(words=MAX_TERMS, characters=MAX_QUERY_CHARS), field="q")
    return list(filter(None, found))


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
    spellings = sorted((one for term in terms_in(query) for one in _spellings(term)), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, spellings)) or '(?!)'})", re.IGNORECASE)


def snippet(text: str, pattern: re.Pattern[str]) -> str:
    text = plain if pattern.search(plain := unmarked(text)) else text
    start = max(0, found.start() - LEAD_IN_CHARS) if (found := pattern.search(text)) else 0
    end = start + SNIPPET_CHARS
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def _spellings(term: str) -> set[str]:
    """Returns the case and width variants of a term.

    SQLite ignores case only in ASCII, and an input method may be set to full-width letters.
    """
    narrow = unicodedata.normalize("NFKC", term)
    return {term, narrow} if narrow.isascii() else {term, narrow, term.lower(), term.upper(), term.capitalize()}
