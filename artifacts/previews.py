"""The ways in which a file can be shown in the page."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.utils.safestring import SafeString

from artifacts.documents import SOURCE_SUFFIXES, Document
from artifacts.formats import diffs, openings, patches
from artifacts.models import Artifact
from artifacts.tables.preview import first_rows

MAX_CHARS = 100_000
LONGEST_COLOURED_LINE = 500
"""Some lexers take quadratic time on one long line."""

Shown = dict[str, Any]

_COLOURED = {*SOURCE_SUFFIXES, ".ini", ".json", ".svg", ".toml", ".xml", ".yaml", ".yml"}
_FIRST_VIEWS = {
    **dict.fromkeys([".md", ".markdown"], ("document", "text")),
    **dict.fromkeys([".htm", ".html"], ("page", "text")),
    **dict.fromkeys([".csv", ".tsv"], ("table", "text")),
    **dict.fromkeys(patches.SUFFIXES, ("patch",)),
    ".docx": ("document",),
    ".xlsx": ("table",),
    ".pdf": ("pdf", "text"),
    ".svg": ("image", "text"),
}


def views_of(document: Document) -> list[str]:
    """The best first."""
    if document.is_image:
        return ["image"]
    return [*_FIRST_VIEWS.get(document.artifact.suffix, ["text"]), *(["changes"] if _before(document) else [])]


def show(document: Document, view: str) -> Shown:
    """Raises one of CANNOT_READ for a file that does not open."""
    return _VIEWS[view](document)


def _opening(document: Document) -> Shown:
    text = document.isolated_opening_text(MAX_CHARS + 1)
    return {"text": text[:MAX_CHARS], "is_cut": len(text) > MAX_CHARS}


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


def _tables(document: Document) -> Shown:
    with document.open() as file:
        return openings.parsed(first_rows, document.path, file, document.artifact.size_bytes)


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
    """Each line with its class, less the hashes and binary data that only git reads."""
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
    "document": _opening,
    "page": lambda document: {},
    "pdf": lambda document: {},
    "image": _image,
    "table": _tables,
    "patch": _patch,
    "changes": _changes,
}
