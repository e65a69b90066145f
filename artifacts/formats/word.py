"""Word documents, read as Markdown."""

import re
from collections.abc import Iterator
from typing import IO, Any

import docx
from docx.oxml.ns import qn

from artifacts.formats import opening
from artifacts.formats.zips import open_zip

_PARAGRAPH, _TABLE, _ROW, _CELL, _RUN = map(qn, ["w:p", "w:tbl", "w:tr", "w:tc", "w:r"])


def read(path: str, file: IO[bytes]) -> Iterator[str]:
    with opening(path, "Word"):
        open_zip(path, file)
        document = docx.Document(file)
        # Style ids depend on Word's language, but the names of built-in styles do not.
        styles = {style.style_id: (style.name or "").lower() for style in document.styles}
        _spell_out_links(document)
        for block in _children(document.element.body, _PARAGRAPH, _TABLE):
            yield f"{_table(block) if block.tag == _TABLE else _paragraph(block, styles)}\n\n"


def count_breaks_and_pictures(path: str, file: IO[bytes]) -> tuple[int, int]:
    """What takes up pages without being text."""
    with opening(path, "Word"):
        body = docx.Document(file).element.body
        return len(body.xpath('.//w:br[@w:type="page"] | .//w:pageBreakBefore')), len(body.xpath(".//w:drawing"))


def _spell_out_links(document: Any) -> None:
    for link in document.element.body.xpath(".//w:hyperlink[@r:id]"):
        runs = list(_children(link, _RUN))
        url = document.part.rels[link.get(qn("r:id"))].target_ref
        if runs and "".join(run.text for run in runs) != url:
            runs[0].text = f"[{runs[0].text}"
            runs[-1].text = f"{runs[-1].text}]({url})"


def _children(parent: Any, *tags: str) -> Iterator[Any]:
    """Content controls and tracked insertions wrap what they hold, and python-docx would pass over them."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag != qn("w:moveFrom"):
            yield from _children(child, *tags)


def _paragraph(paragraph: Any, styles: dict[str, str]) -> str:
    runs = [run for run in _children(paragraph, _RUN) if run.text]
    text, style = "".join(run.text for run in runs), styles.get(paragraph.style, "")
    if not text.strip():
        return ""
    if heading := re.fullmatch(r"heading ([1-6])|title", style):
        return f"{'#' * int(heading[1] or 1)} {text}"
    is_listed = style.startswith("list") or (paragraph.pPr is not None and paragraph.pPr.numPr is not None)
    if is_listed and not re.match(r"\d+\. ", text):
        return f"- {text}"
    is_bold = all(run.rPr is not None and run.rPr.b is not None and run.rPr.b.val for run in runs)
    return f"**{text.strip()}**" if is_bold else text


def _table(table: Any) -> str:
    rows = [[_cell(cell) for cell in _children(row, _CELL)] for row in _children(table, _ROW)]
    ruled = [*rows[:1], *(["---"] * len(header) for header in rows[:1]), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def _cell(cell: Any) -> str:
    lines = ("".join(run.text for run in _children(paragraph, _RUN)) for paragraph in _children(cell, _PARAGRAPH))
    return " ".join(" ".join(lines).split()).replace("|", r"\|")
