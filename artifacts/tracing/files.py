"""Opening a file as a source, or as a document to trace. It may be stored, or only be on disk."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Protocol

from artifacts.formats import CANNOT_READ
from artifacts.formats.content import SHOWN_COLUMNS
from artifacts.formats.text import SOURCE_SUFFIXES, WORKBOOK_SUFFIXES, suffix_of
from artifacts.parsing import Outline, needs_parsing
from artifacts.tables import queries
from artifacts.tables.loading import LoadedTable
from artifacts.tables.reading import SUFFIXES as TABLE_SUFFIXES
from artifacts.tables.reading import as_csv, separator_of
from artifacts.tracing.large_tables import LargeTable
from artifacts.tracing.sources import Source
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import without_full_stop

WEB_PAGES = frozenset({".htm", ".html"})
PROSE = frozenset({".adoc", ".docx", ".eml", ".markdown", ".md", ".pdf", ".pptx", ".rst", ".tex", ".txt", *WEB_PAGES})
DOCUMENTS = PROSE | TABLE_SUFFIXES
CODE = SOURCE_SUFFIXES - WEB_PAGES


class File(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def outline(self) -> Outline: ...

    def read(self, length: int | None = None) -> str: ...

    def content(self) -> bytes: ...

    def as_source(self) -> AbstractContextManager[queries.Source]: ...


def text_of(file: File) -> str:
    """Returns the text that a reader sees, which claims' offsets refer to. Raises one of CANNOT_READ."""
    if suffix_of(file.path) not in WEB_PAGES:
        return file.read()
    from markdownify import markdownify

    return markdownify(
        file.read(), bs4_options="lxml", heading_style="atx", escape_asterisks=False, escape_underscores=False
    ).strip()


def separator_in(path: str, text: str) -> str | None:
    """Returns the cell separator, or None for a file that is not a table."""
    suffix = suffix_of(path)
    return "," if suffix in WORKBOOK_SUFFIXES else separator_of(text) if suffix in TABLE_SUFFIXES else None


def source_of(file: File, stack: ExitStack) -> Source:
    """Opens a file as a source, which is usable until `stack` is closed.

    An unreadable file gives a source with a `problem`.
    """
    try:
        if re.match(r"https?://", file.path, re.IGNORECASE):
            return page_source([file.path], file.content().decode(errors="replace"))
        if suffix_of(file.path) in TABLE_SUFFIXES:
            return _of_tables(file, stack)
        text = text_of(file)
        limits.enforce("max_traced_chars", len(text), file.path)
        return Source(file.path, text, page_starts=file.outline.page_starts if needs_parsing(file.path) else ())
    except CANNOT_READ as refusal:
        return Source(file.path, "", problem=without_full_stop(refusal))


def page_source(addresses: list[str], text: str) -> Source:
    is_a_table = suffix_of(addresses[-1].partition("?")[0]) in {".csv", ".tsv"}
    return Source(addresses[-1], text, "page", separator_of(text) if is_a_table else None, addresses=addresses)


def _of_tables(file: File, stack: ExitStack) -> Source:
    tables, has_sheets = file.outline.tables, suffix_of(file.path) in WORKBOOK_SUFFIXES
    if not any(map(_is_large, tables)):
        text = file.read()
        return Source(
            file.path, text, separator=separator_in(file.path, text), has_sheets=has_sheets, row_counts=_counts(tables)
        )
    database = stack.enter_context(file.as_source()).database
    large = {table.name: LargeTable(database, table) for table in tables if _is_large(table)}
    sheets = (
        f"## {one.sheet}\n" + (large[one.name].totals() if one.name in large else as_csv(one.shown)) for one in tables
    )
    read_whole: Callable[[], str] = cache(file.read)
    return Source(
        file.path,
        "".join(sheets),
        separator=",",
        has_sheets=True,
        large_tables=list(large.values()),
        read_whole=read_whole,
        row_counts=_counts(tables),
    )


def _counts(tables: list[LoadedTable]) -> list[int]:
    return [table.row_count for table in tables]


def _is_large(table: LoadedTable) -> bool:
    """Whether the table is so large that a preview leaves out some of its rows or columns."""
    return [] in table.shown or (len(table.columns) > SHOWN_COLUMNS and table.row_count > 20)
