"""Counts a file's pages. Except for PDFs and slides, the count is a range that covers any usual layout."""

import math
from dataclasses import dataclass
from unicodedata import east_asian_width

from artifacts.documents import Document

SUFFIXES = frozenset({".docx", ".markdown", ".md", ".pdf", ".pptx", ".txt"})

# An A4 page in 11-point type, with the usual margins.
COLUMNS, LINES = 90, 46
PARAGRAPH_GAP = 0.5
PICTURE_LINES = 15
# A page holds DENSEST times more in small, tight type, and LOOSEST times less when it is double-spaced.
DENSEST, LOOSEST = 1.4, 2


@dataclass(frozen=True)
class PageCount:
    fewest: int
    likely: int
    most: int
    is_estimate: bool


def count(document: Document) -> PageCount | None:
    """Returns the page count, or None for a file that has no pages."""
    suffix = document.artifact.suffix
    if suffix in {".pdf", ".pptx"}:
        exact = len(document.outline.page_starts)
        return PageCount(exact, exact, exact, is_estimate=False)
    if suffix not in SUFFIXES or document.text is None:
        return None

    breaks, pictures = document.outline.page_breaks, document.text.count("![")
    lines = sum(_lines_taken(line) for line in document.text.splitlines() if line.strip())
    pages = (lines + pictures * PICTURE_LINES) / LINES
    return PageCount(
        fewest=max(breaks + 1, math.ceil(pages / DENSEST)),
        likely=max(breaks + 1, math.ceil(pages)),
        most=breaks + math.ceil(pages * LOOSEST),
        is_estimate=True,
    )


def _lines_taken(paragraph: str) -> float:
    width = len(paragraph) + sum(east_asian_width(character) in "WF" for character in paragraph)
    return math.ceil(width / COLUMNS) + PARAGRAPH_GAP
