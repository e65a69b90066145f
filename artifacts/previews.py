"""The ways in which a file can be shown in the page."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from django.urls import reverse
from django.utils.safestring import SafeString

from artifacts import paths
from artifacts.documents import Document
from artifacts.formats import diffs, patches
from artifacts.formats.content import SHOWN_COLUMNS
from artifacts.formats.text import IMAGE_SUFFIXES, SOURCE_SUFFIXES, WORKBOOK_SUFFIXES, suffix_of
from artifacts.models import Artifact
from artifacts.tables.loading import LoadedTable
from artifacts.tables.values import with_point
from artifacts.tracing import marking
from artifacts.tracing.claims import Claim
from artifacts.tracing.files import text_of
from yaoyao.core import markdown

MAX_CHARS = 100_000
MAX_SHEETS = 8
MAX_PICTURES = 40
LONGEST_COLOURED_LINE = 500
"""Some lexers take quadratic time on one long line."""

Shown = dict[str, Any]

_COLOURED = {*SOURCE_SUFFIXES, ".ini", ".json", ".svg", ".toml", ".xml", ".yaml", ".yml"}
_FIRST_VIEWS = {
    **dict.fromkeys([".md", ".markdown"], ("document", "text")),
    **dict.fromkeys([".htm", ".html"], ("page", "text")),
    **dict.fromkeys([".csv", ".tsv"], ("table", "text")),
    **dict.fromkeys(patches.SUFFIXES, ("patch",)),
    **dict.fromkeys([".docx", ".pptx"], ("document",)),
    **dict.fromkeys(WORKBOOK_SUFFIXES, ("table",)),
    ".pdf": ("pdf", "text"),
    ".svg": ("image", "text"),
}


def views_of(document: Document) -> list[str]:
    """Returns the names of the views that can show the document, the best first."""
    if document.is_image:
        return ["image"]
    return [*_FIRST_VIEWS.get(document.artifact.suffix, ["text"]), *(["changes"] if _before(document) else [])]


def show(document: Document, view: str) -> Shown:
    """Returns the template context for a view. Raises one of CANNOT_READ for a file that does not open."""
    return _VIEWS[view](document)


def _opening(document: Document) -> Shown:
    text = document.read(MAX_CHARS + 1)
    return {"notes": document.notes, "text": text[:MAX_CHARS], "is_cut": len(text) > MAX_CHARS}


def _text(document: Document) -> Shown:
    shown = _opening(document)
    is_tame = max(map(len, shown["text"].split("\n"))) <= LONGEST_COLOURED_LINE
    if is_tame and document.artifact.suffix in _COLOURED:
        shown["text"] = _coloured(document.artifact.suffix, shown["text"])
    return shown


def _coloured(suffix: str, code: str) -> SafeString:
    from pygments import formatters, highlight, lexers

    lexer = lexers.find_lexer_class_for_filename(f"file{suffix}") or lexers.TextLexer
    return SafeString(highlight(code, lexer(stripnl=False), formatters.HtmlFormatter(nowrap=True)))


def _document(document: Document) -> Shown:
    shown = _opening(document)
    return {**shown, "html": markdown.render_document(shown["text"], _picture_addresses(document.artifact))}


def evidence(document: Document, claims: list[Claim]) -> Shown:
    marked = marking.marked(document.path, text_of(document), claims, pictures=_picture_addresses(document.artifact))
    return {"notes": document.notes, "marked": marked}


def _picture_addresses(file: Artifact) -> Callable[[str], str | None]:
    newest = Artifact.objects.filter(tree=file.tree_id).newest()

    @lru_cache(maxsize=MAX_PICTURES)
    def address_of(reference: str) -> str | None:
        if (number := reference.removeprefix("#picture-")).isdecimal():
            return _picture_address(file, int(number))
        if suffix_of(reference) not in {*IMAGE_SUFFIXES, ".svg"} or address_of.cache_info().misses > MAX_PICTURES:
            return None
        found = newest.filter(path=paths.beside(file.path, reference)).first() or newest.filter(path=reference).first()
        return reverse("embedded", args=[found.id]) if found else None

    return address_of


def _picture_address(file: Artifact, number: int) -> str:
    return f"{reverse('embedded', args=[file.id])}?picture={number}"


def _tables(document: Document) -> Shown:
    tables, pictures = document.tables(), document.outline.pictures[:MAX_PICTURES]
    return {
        "notes": document.notes,
        "sheets": [_sheet(table) for table in tables[:MAX_SHEETS]],
        "pictures": [(_picture_address(document.artifact, at), one.title) for at, one in enumerate(pictures, 1)],
        "is_cut": len(tables) > MAX_SHEETS or any(len(table.columns) > SHOWN_COLUMNS for table in tables),
    }


def _sheet(table: LoadedTable) -> Shown:
    """Shows a sheet as it is in the file, with its titles and totals. The notes say how a query interprets it."""
    width = max(map(len, table.shown), default=0)
    header = next((row for row in table.shown if any(table.header) and row[: len(table.header)] == table.header), None)
    rows = [_row(row, width, is_header=row is header) for row in table.shown]
    return {"table": table, "rows": rows, "width": width, "notes": list(map(str, table.all_notes))}


def _row(cells: list[str], width: int, *, is_header: bool) -> Shown:
    """Prepares a row for display. A title spans the empty cells beside it, as it does in a spreadsheet."""
    is_a_title = cells and width > 2 and not (is_header or any(cells[1:]))
    shown = cells[:1] if is_a_title else cells and cells + [""] * (width - len(cells))
    return {
        "is_header": is_header,
        "is_a_title": is_a_title,
        "cells": [(one, with_point(one) is not None) for one in shown],
    }


def _image(document: Document) -> Shown:
    if document.is_image:
        document.picture()
    return {}


def _patch(document: Document) -> Shown:
    text = document.content()[: MAX_CHARS + 1].decode(errors="replace")
    return {"lines": list(_marked(text.splitlines())), "is_cut": document.artifact.size_bytes > MAX_CHARS}


def _changes(document: Document) -> Shown:
    earlier = _before(document)
    assert earlier
    sides = [_opening(one) for one in (Document(earlier), document)]
    old, new = (side["text"].splitlines() for side in sides)
    changed = (line.rstrip("\n") for line in diffs.hunks(old[: diffs.MAX_LINES], new[: diffs.MAX_LINES]))
    is_cut = any(side["is_cut"] for side in sides) or max(len(old), len(new)) > diffs.MAX_LINES
    return {"lines": list(_marked(changed)), "earlier": earlier, "is_cut": is_cut}


def _marked(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yields each line of a patch with its CSS class, omitting the hashes and binary data that only git reads."""
    part = ""
    for line in lines:
        if line.startswith(("diff ", "@@", "GIT binary patch")):
            part = line.split()[0]
            yield "heading" if part == "diff" else "place", line
        elif part.startswith("@@"):
            yield {"+": "added", "-": "removed"}.get(line[:1], ""), line or " "
        elif not (part == "GIT" or (part and line.startswith(("index ", "--- ", "+++ ")))):
            yield "place", line


def _before(document: Document) -> Artifact | None:
    file = document.artifact
    return Artifact.objects.filter(tree=file.tree_id, path=file.path, version__lt=file.version, deleted=False).last()


_VIEWS: dict[str, Callable[[Document], Shown]] = {
    "text": _text,
    "document": _document,
    "page": lambda document: {},
    "pdf": lambda document: {},
    "image": _image,
    "table": _tables,
    "patch": _patch,
    "changes": _changes,
}
