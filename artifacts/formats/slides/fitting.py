"""Divides a manuscript into slides on which everything fits.

All sizes are in points. Text is not rendered here, so its height is a generous estimate.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from django.utils.translation import gettext as _

from artifacts.formats import design
from artifacts.formats.blocks import Block, Manuscript, Span, Spans, fitted_columns, plain
from yaoyao.core.errors import Invalid

TEXT_SIZES = (24, 22, 20, 18, 16)
TABLE_SIZES = (20, 16, 14, 12, 11, 10)
LINE_HEIGHT = 1.3
GAP = 0.6
"""The space before a paragraph, as a multiple of its font size."""
INDENT = 28
MAX_LEVEL = 8
INSETS = (15, 8)
"""A text box's total padding, horizontally and vertically."""
_REMARK = re.compile(r"\s*(?:sources?|note|(?:数据)?来源|备?注)\s*[:：]", re.IGNORECASE)
_NOTES = re.compile(r"\s*(?:(?:speaker )?notes|演讲者备注|讲稿)\s*[:：]", re.IGNORECASE)


@dataclass(frozen=True)
class Paragraph:
    spans: Spans
    level: int = 0
    mark: str | int = ""
    """A bullet, a number, or nothing."""

    @property
    def margin(self) -> int:
        return min(self.level + bool(self.mark != ""), 12) * INDENT


@dataclass
class Section:
    """The content under one heading. It takes more than one slide only if it has to."""

    title: Spans
    level: int
    text: list[Paragraph] = field(default_factory=list)
    exhibits: list[Block] = field(default_factory=list)
    """Its tables and pictures."""
    remarks: list[Paragraph] = field(default_factory=list)
    """Short lines that follow a table or a picture, such as its source."""
    notes: list[str] = field(default_factory=list)


def sections_of(manuscript: Manuscript) -> list[Section]:
    levels = sorted({block.number for block in manuscript.blocks if block.kind == "heading"})[:2]
    # The first heading level titles the slides and the second is for subheadings, unless the first is for chapters.
    pairs = pairwise(manuscript.blocks)
    has_chapters = manuscript.title or any(
        [one.number for one in pair if one.kind == "heading"] == levels for pair in pairs
    )
    lowest = max(levels[: 1 + bool(has_chapters)], default=0)
    sections, is_in_notes, is_ended = list[Section](), False, True
    for block in manuscript.blocks:
        if block.kind == "rule":
            is_ended = True
            continue
        if (is_title := block.kind == "heading" and (block.number <= lowest or is_ended)) or is_ended:
            sections.append(Section(block.spans if is_title else [], block.number if is_title else lowest))
            is_in_notes = is_ended = False
        if is_title:
            continue
        if block.kind in {"table", "picture"}:
            sections[-1].exhibits.append(block)
        for paragraph in _paragraphs([block], 0, sections[-1].exhibits):
            before, said = (paragraph.spans, None) if is_in_notes else _split_at_notes(paragraph.spans)
            if is_in_notes or said is not None:
                sections[-1].notes.append(_as_text(before if is_in_notes else said or [], manuscript))
            if not is_in_notes and (before or said is None):
                is_a_remark = sections[-1].exhibits and block.kind == "paragraph" and bool(_REMARK.match(plain(before)))
                (sections[-1].remarks if is_a_remark else sections[-1].text).append(replace(paragraph, spans=before))
            is_in_notes = is_in_notes or said is not None
    return sections


def _split_at_notes(spans: Spans) -> tuple[Spans, Spans | None]:
    """Splits off the speaker notes, because Markdown joins a line that begins with “Notes:” to the list item above."""
    for at in (at for at in range(len(spans)) if not at or spans[at - 1].text == "\n"):
        if found := _NOTES.match(plain(spans[at : at + 2])):
            return spans[: max(at - 1, 0)], [Span(plain(spans[at : at + 2])[found.end() :]), *spans[at + 2 :]]
    return spans, None


def _as_text(spans: Spans, manuscript: Manuscript) -> str:
    def text(span: Span) -> str:
        if span.footnote:
            return f" ({_as_text(manuscript.footnotes[span.footnote - 1], manuscript)})"
        return f"{span.text} ({span.link})" if span.link and span.link != span.text else span.text

    return "".join(map(text, spans)).strip()


def _paragraphs(blocks: Sequence[Block], level: int, exhibits: list[Block]) -> Iterator[Paragraph]:
    for block in blocks:
        if block.kind in {"paragraph", "code", "heading"}:
            yield Paragraph([replace(one, bold=one.bold or block.kind == "heading") for one in block.spans], level)
        for number, item in enumerate(block.children, block.number):
            exhibits += [one for one in item if one.kind in {"table", "picture"}]
            if block.kind == "quote":
                yield from _paragraphs(item, level, exhibits)
            else:
                yield Paragraph(item[0].spans, level, number if block.kind == "numbers" else "•–"[level % 2])
                yield from _paragraphs(item[1:], level + 1, exhibits)


def count_lines(spans: Spans, ems: float) -> int:
    scale = 1.15 if any(span.code for span in spans) else 1.05 if any(span.bold for span in spans) else 1
    lines, used = 1, 0.0
    for piece in design.UNBROKEN.findall("".join(span.text or "0" for span in spans)):
        width = max(design.width_of(piece), 0.54 * len(piece) * (scale > 1.1)) * scale
        if piece == "\n":
            lines, used = lines + 1, 0
        elif used + width > ems and not piece.isspace():
            lines, used = lines + bool(used) + math.ceil(width / ems) - 1, width % ems
        else:
            used += width
    return lines


def height_of(text: Sequence[Paragraph], size: float, width: float) -> float:
    lines = (count_lines(one.spans, max((width - INSETS[0] - one.margin) / size, 2)) for one in text)
    return sum(size * (count * LINE_HEIGHT + GAP) for count in lines) + INSETS[1] * bool(text)


def largest_size(text: Sequence[Paragraph], sizes: Sequence[float], width: float, height: float) -> float | None:
    return next((size for size in sizes if height_of(text, size, width) <= height), None)


def in_parts(text: Sequence[Paragraph], size: float, width: float, height: float) -> Iterator[list[Paragraph]]:
    """Splits the text into parts that each fit a box of this size."""
    part, left = list[Paragraph](), height - INSETS[1]
    for whole in text:
        for paragraph in _short_enough(whole, size, width, height):
            needed = height_of([paragraph], size, width) - INSETS[1]
            if part and needed > left:
                yield part
                part, left = [], height - INSETS[1]
            part.append(paragraph)
            left -= needed
    if part:
        yield part


def _short_enough(paragraph: Paragraph, size: float, width: float, height: float) -> Iterator[Paragraph]:
    """Halves the paragraph, between words, until each piece fits a slide."""
    if height_of([paragraph], size, width) <= height or len(plain(paragraph.spans)) < 2:
        yield paragraph
        return
    pieces = [
        replace(span, text=piece)
        for span in paragraph.spans
        for piece in re.findall(r"\s*\S{1,40}|\s+", span.text) or [""]
    ]
    if len(pieces) < 2:
        raise Invalid(_("The template's box for text is too small."))
    for half, mark in ((pieces[: len(pieces) // 2], paragraph.mark), (pieces[len(pieces) // 2 :], "")):
        groups = groupby(half, lambda piece: replace(piece, text=""))
        spans = [replace(look, text=plain(same)) for look, same in groups]
        yield from _short_enough(Paragraph(spans, paragraph.level, mark), size, width, height)


@dataclass(frozen=True)
class FittedTable:
    rows: list[list[Spans]]
    heights: list[float]
    widths: list[float]
    size: float
    alignments: list[str]


def table_in_parts(table: Block, width: float, height: float) -> list[FittedTable]:
    """Keeps the table whole if it fits at a readable size, or else splits it into parts that repeat the header."""
    for first in range(4):
        size, widths = fitted_columns(table, width, TABLE_SIZES[first:])
        heights = [
            max(count_lines(cell, (room - INSETS[0]) / size / 1.05) for cell, room in zip(row, widths, strict=True))
            * size
            * LINE_HEIGHT
            + 0.7 * size
            for row in table.rows
        ]
        if sum(heights) <= height:
            break
    parts, left = [[0]], height - heights[0]
    for index in range(1, len(heights)):
        if heights[index] > left and len(parts[-1]) > 1:
            parts, left = [*parts, [0]], height - heights[0]
        parts[-1].append(index)
        left -= heights[index]
    return [
        FittedTable([table.rows[at] for at in part], [heights[at] for at in part], widths, size, table.alignments)
        for part in parts
    ]
