"""A manuscript as a presentation: a slide for each heading, and more where the content would run off it."""

from copy import deepcopy
from dataclasses import replace
from io import BytesIO
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml.ns import qn
from pptx.util import Pt

from artifacts.formats import design, images
from artifacts.formats.blocks import Block, Manuscript, Span, Spans, plain
from artifacts.formats.slides import fitting
from artifacts.formats.slides.design import BODIES, TITLES, new_presentation, placeholders
from artifacts.formats.slides.fitting import TEXT_SIZES, FittedTable, Paragraph, Section, height_of, largest_size
from artifacts.formats.zips import without_timestamps
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits

SMALL_SIZE = 11
"""The font size of footnotes and captions."""
GUTTER = 16
TEXT_SHARE = 0.38
"""The share of the width that text takes beside a picture."""
_LIGHT_TABLE = "{3B4B98B0-60AC-42C2-AFA5-B58CD77FA1E5}"
"""PowerPoint's “Light Style 1, Accent 1”."""


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def of(cls, shape: Any) -> "Box":
        return cls(shape.left.pt, shape.top.pt, shape.width.pt, shape.height.pt)

    def below(self, taken: float) -> "Box":
        return self._replace(top=self.top + taken, height=self.height - taken)


def write(manuscript: Manuscript, template: bytes | None) -> bytes:
    writer, sections = _Writer(manuscript, template), fitting.sections_of(manuscript)
    for place, section in enumerate(sections):
        first = len(writer.slides)
        if not writer.cover(
            section,
            is_first=not place,
            is_above_others=any(one.level > section.level for one in sections[place + 1 : place + 2]),
        ):
            writer.content(section)
        if section.notes:
            writer.slides[first].notes_slide.notes_text_frame.text = "\n".join(section.notes).strip()
    saved, properties = BytesIO(), writer.deck.core_properties
    properties.author = properties.comments = properties.last_modified_by = ""
    properties.title = plain(sections[0].title)[:255] if sections else ""
    writer.deck.save(saved)
    return without_timestamps(saved)


class _Writer:
    def __init__(self, manuscript: Manuscript, template: bytes | None) -> None:
        self.manuscript, (self.deck, self.layouts) = manuscript, new_presentation(template)
        self.slides: list[Any] = []
        self.language = "zh-CN" if design.is_chinese(manuscript.text) else "en-US"

    def cover(self, section: Section, *, is_first: bool, is_above_others: bool) -> bool:
        """Write the section as a title slide or a divider, if it is one."""
        layout = self.layouts.cover if is_first else self.layouts.section
        boxes = [Box.of(one) for one in placeholders(layout, BODIES)]
        size = largest_size(section.text, TEXT_SIZES[1:], *boxes[0][2:]) if boxes else None
        is_bare = not (section.exhibits or self._footnotes(section) or any(one.mark != "" for one in section.text))
        if not (section.title and is_bare and (is_first or is_above_others) and (size or not section.text)):
            return False
        self._slide(layout, section.title, section.text, size or 0, title_sizes=(40, 36, 32, 28, 24, 20))
        return True

    def content(self, section: Section) -> None:
        room, footnotes = Box.of(placeholders(self.layouts.content, BODIES)[0]), self._footnotes(section)
        text, exhibits, first = section.text, list(section.exhibits), len(self.slides)
        if (foot := height_of(footnotes, SMALL_SIZE, room.width)) > room.height / 3:
            text, footnotes, foot = [*text, *footnotes], [], 0
        room = room._replace(height=room.height - foot)
        if text and exhibits and self._text_with_exhibit(section.title, text, exhibits[0], room):
            exhibits.pop(0)
        elif size := (text or not exhibits) and largest_size(text, TEXT_SIZES, room.width, room.height):
            self._slide(self.layouts.content, section.title, text, size, room)
        else:
            for part in fitting.in_parts(text, TEXT_SIZES[-2], room.width, room.height):
                self._slide(self.layouts.content, section.title, part, TEXT_SIZES[-2], room)
        for exhibit in exhibits:
            if exhibit.kind == "picture":
                self._picture(self._slide(self.layouts.title_only, section.title), exhibit, room)
            for table in fitting.table_in_parts(exhibit, room.width, room.height) if exhibit.rows else []:
                self._table(self._slide(self.layouts.title_only, section.title), table, room)
        for slide in self.slides[first:] if footnotes else []:
            self._small_text(slide, footnotes, room._replace(top=room.top + room.height, height=foot))

    def _text_with_exhibit(self, title: Spans, text: list[Paragraph], exhibit: Block, room: Box) -> bool:
        """Put both on one slide, if they fit: the text beside a picture, or above a table."""
        if exhibit.kind == "picture":
            side = room._replace(width=room.width * TEXT_SHARE)
            if size := largest_size(text, TEXT_SIZES[1:], side.width, side.height):
                rest = room._replace(left=side.left + side.width + GUTTER, width=room.width - side.width - GUTTER)
                self._picture(self._slide(self.layouts.content, title, text, size, side), exhibit, rest)
            return bool(size)
        for size in TEXT_SIZES[1:]:
            top = room._replace(height=height_of(text, size, room.width))
            rest = room.below(top.height + GUTTER / 2)
            table, *more = fitting.table_in_parts(exhibit, rest.width, rest.height)
            if not more and sum(table.heights) <= rest.height:
                self._table(self._slide(self.layouts.content, title, text, size, top), table, rest)
                return True
        return False

    def _footnotes(self, section: Section) -> list[Paragraph]:
        cells = (cell for exhibit in section.exhibits for row in exhibit.rows for cell in row)
        marked = [section.title, *(one.spans for one in [*section.text, *section.remarks]), *cells]
        numbers = sorted({span.footnote for spans in marked for span in spans} - {0})
        notes = ([Span("", footnote=one), Span(" "), *self.manuscript.footnotes[one - 1]] for one in numbers)
        return [*section.remarks, *map(Paragraph, notes)]

    def _slide(
        self,
        layout: Any,
        title: Spans,
        text: list[Paragraph] | None = None,
        size: float = 0,
        box: Box | None = None,
        title_sizes: tuple[int, ...] = (32, 28, 26, 24, 22, 20, 18),
    ) -> Any:
        limits.enforce("max_slides", len(self.slides) + 1, _("Too many slides"))
        self.slides.append(slide := self.deck.slides.add_slide(layout))
        heading, body = placeholders(slide, TITLES)[0], next(iter(placeholders(slide, BODIES)), None)
        bold = [Paragraph([Span(plain(title), bold=True)])]
        if not (
            title_size := largest_size(
                bold, title_sizes, heading.width.pt, heading.height.pt + fitting.GAP * title_sizes[-1]
            )
        ):
            raise Invalid(_("This title is too long for a slide: {title}").format(title=plain(title)[:80]))
        self._spans(heading.text_frame.paragraphs[0], title, title_size)
        if body is not None and text:
            if box and box != Box.of(body):
                body.left, body.top, body.width, body.height = map(Pt, box)
            self._text(body.text_frame, text, size)
        for unused in [one for one in slide.placeholders if not (one.has_text_frame and one.text_frame.text)]:
            unused.element.getparent().remove(unused.element)
        if layout not in (self.layouts.cover, self.layouts.section):
            for number in placeholders(layout, {PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER}):
                if number.text_frame.text:
                    slide.shapes._spTree.append(copy := deepcopy(number.element))
                    copy[0][0].set("id", str(100 + len(slide.shapes)))
        return slide

    def _text(self, frame: Any, text: list[Paragraph], size: float) -> None:
        starts: dict[int, int] = {}
        for index, one in enumerate(text):
            paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
            paragraph.level, paragraph.line_spacing = min(one.level, fitting.MAX_LEVEL), 1.0
            paragraph.space_before, paragraph.space_after = Pt(fitting.GAP * size), Pt(0)
            look = paragraph._p.pPr
            look.attrib.update({"marL": str(Pt(one.margin)), "indent": str(-Pt(fitting.INDENT) * (one.mark != ""))})
            starts = {level: start for level, start in starts.items() if level < one.level + isinstance(one.mark, int)}
            if isinstance(one.mark, int):
                # PowerPoint continues the numbering across the paragraphs of a level that have the same start value.
                start = starts.setdefault(one.level, max(one.mark, 1))
                look.append(look.makeelement(qn("a:buAutoNum"), {"type": "arabicPeriod", "startAt": str(start)}))
            elif not one.mark:
                look.append(look.makeelement(qn("a:buNone"), {}))
            self._spans(paragraph, one.spans, size)

    def _spans(self, paragraph: Any, spans: Spans, size: float, colour: Any = None) -> None:
        for span in spans:
            for index, line in enumerate((span.text or str(span.footnote or "")).split("\n")):
                if index:
                    paragraph.add_line_break()
                    paragraph._p[-1].get_or_add_rPr().set("sz", str(int(size * 100)))
                if not line:
                    continue
                run = paragraph.add_run()
                run.text, run.font.size, run.font.bold, run.font.italic = (
                    line,
                    Pt(size),
                    span.bold or None,
                    span.italic or None,
                )
                marks = {
                    "lang": self.language,
                    "strike": "sngStrike" * span.strike,
                    "baseline": "30000" * bool(span.footnote),
                }
                run.font._element.attrib.update({name: value for name, value in marks.items() if value})
                if colour:
                    run.font.color.theme_color = colour
                if span.code:
                    run.font.name = design.CODE_FONT
                if span.link:
                    run.hyperlink.address = span.link

    def _small_text(self, slide: Any, text: list[Paragraph], box: Box, alignment: Any = PP_ALIGN.LEFT) -> None:
        frame = slide.shapes.add_textbox(*map(Pt, box)).text_frame
        frame.word_wrap = True
        for index, one in enumerate(text):
            paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
            paragraph.alignment = alignment
            self._spans(paragraph, one.spans, SMALL_SIZE, MSO_THEME_COLOR.TEXT_2)

    def _picture(self, slide: Any, block: Block, room: Box) -> None:
        data, caption = self.manuscript.pictures[block.number], [Paragraph(block.spans)] * bool(block.spans)
        if (foot := height_of(caption, SMALL_SIZE, room.width)) > room.height / 2:
            raise Invalid(_("This caption is too long for a slide: {text}").format(text=plain(block.spans)[:80]))
        width, height = images.fitted(data, room.width, room.height - foot)
        left = room.left + (room.width - width) / 2
        picture = slide.shapes.add_picture(BytesIO(data), *map(Pt, (left, room.top, width, height)))
        picture.element.nvPicPr.cNvPr.set("descr", "")
        if caption:
            self._small_text(slide, caption, room._replace(top=room.top + height, height=foot), PP_ALIGN.CENTER)

    def _table(self, slide: Any, fitted: FittedTable, room: Box) -> None:
        if sum(fitted.heights) > room.height:
            message = _("This row of a table is too long for a slide: {text}")
            raise Invalid(message.format(text=" | ".join(map(plain, fitted.rows[-1]))[:80]))
        # The table is indented to line up with the text of the other boxes.
        box = room._replace(left=room.left + fitting.INSETS[0] / 2, height=sum(fitted.heights))
        table = slide.shapes.add_table(len(fitted.rows), len(fitted.widths), *map(Pt, box)).table
        table._tbl.tblPr[0].text, table.horz_banding = _LIGHT_TABLE, False
        for column, width in zip(table.columns, fitted.widths, strict=True):
            column.width = Pt(width)
        for index, (row, cells) in enumerate(zip(table.rows, fitted.rows, strict=True)):
            row.height = Pt(fitted.heights[index])
            for cell, spans, alignment in zip(row.cells, cells, fitted.alignments, strict=True):
                paragraph = cell.text_frame.paragraphs[0]
                paragraph.alignment, cell.vertical_anchor = getattr(PP_ALIGN, alignment.upper()), MSO_ANCHOR.MIDDLE
                shown = [replace(span, bold=span.bold or not index) for span in spans] or [Span(" ")]
                self._spans(paragraph, shown, fitted.size, None if index else MSO_THEME_COLOR.BACKGROUND_1)
                if index % 2 == 0:
                    cell.fill.solid()
                    cell.fill.fore_color.theme_color = (
                        MSO_THEME_COLOR.BACKGROUND_2 if index else MSO_THEME_COLOR.ACCENT_1
                    )
