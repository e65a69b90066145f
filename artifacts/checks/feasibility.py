"""Detects checks that no file could ever pass."""

from django.utils.translation import gettext as _

from artifacts import paths
from artifacts.checks import Check, pages, prose
from artifacts.formats.text import BINARY_SUFFIXES, READERS, suffix_of
from artifacts.tables.reading import SUFFIXES as TABLE_SUFFIXES
from yaoyao.core.text import count_words


def why_impossible(check: Check) -> str:
    """Why no work could pass the check, or ""."""
    path = check.path or ""
    suffix = "" if paths.is_glob(suffix_of(path)) else suffix_of(path)
    required = [*check.contains, *check.headings, *check.columns]
    for banned in check.not_contains:
        if any(prose.phrases_in(phrase, "", [banned], whole_words=check.whole_words) for phrase in required):
            return _("it both requires and forbids “{phrase}”").format(phrase=banned)
    if check.max_words and any(count_words(phrase) > check.max_words for phrase in required):
        return _("the text that it requires is longer than {n} words").format(n=check.max_words)
    if (check.min_count or 1) > 1 and not paths.is_glob(path):
        return _("only one file can be called {path}; use a pattern such as *.md").format(path=path)
    if not suffix:
        return ""
    if (check.reads_text or check.sources_fetched) and suffix in BINARY_SUFFIXES - READERS.keys():
        return _("the server reads no text in a {suffix} file").format(suffix=suffix)
    if check.reads_table and suffix not in TABLE_SUFFIXES:
        return _("a {suffix} file has no rows or columns").format(suffix=suffix)
    if (check.min_pages or check.max_pages) and suffix not in pages.SUFFIXES:
        return _("a {suffix} file has no pages").format(suffix=suffix)
    if check.json_schema and suffix in BINARY_SUFFIXES:
        return _("a {suffix} file is not JSON").format(suffix=suffix)
    return ""
