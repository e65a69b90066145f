"""A manuscript as a Word document."""

from io import BytesIO
from itertools import count
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import XmlPart
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Pt, RGBColor
from docx.text.paragraph import Paragraph

from artifacts.formats import design, images
from artifacts.formats.blocks import Block, Manuscript, Spans, fitted_columns, plain
from artifacts.formats.word.design import TABLE_STYLE, new_document
from artifacts.formats.zips import without_timestamps

INDENT_POINTS = 18
MOST_ROWS_KEPT_TOGETHER = 13
_W = nsdecls("w")
_SUPERSCRIPT = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
_NO_FOOTNOTES = f"""<w:footnotes {_W}>
<w:footnote w:type="separator" w:id="-1"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>
<w:footnote w:type="continuationSeparator" w:id="0"><w:p><w:r><w:continuationSeparator/></w:r></w:p></w:footnote>
</w:footnotes>"""


def write(manuscript: Manuscript, template: bytes | None) -> bytes:
    writer = _Writer(manuscript, template)
    writer.blocks(manuscript.blocks)
    saved = BytesIO()
    writer.document.save(saved)
    return without_timestamps(saved)


class _Writer:
    def __init__(self, manuscript: Manuscript, template: bytes | None) -> None:
        self.manuscript, self.title = manuscript, manuscript.title
        self.document = new_document(template, is_chinese=design.is_chinese(manuscript.text))
        properties = self.document.core_properties
        properties.author = properties.comments = properties.last_modified_by = ""
        properties.title = plain(self.title.spans)[:255] if self.title else ""
        # These are looked up once. For each paragraph, python-docx would search the whole body for its end, and all
        # styles for a name.
        self.end, page = self.document.element.body.sectPr, self.document.sections[0]
        self.styles = {style.name: style.style_id for style in self.document.styles}
        self.width = (page.page_width - page.left_margin - page.right_margin) / Pt(1)
        self.numbering = self._part("numbering", CONTENT_TYPE.WML_NUMBERING, f"<w:numbering {_W}/>").element
        taken = self.numbering.xpath("*/@*[local-name() = 'numId' or local-name() = 'abstractNumId']")
        self.list_ids = count(max(map(int, taken), default=0) + 1)
        self.link_ids = count(len(self.document.part.rels))
        self.cited: set[int] = set()
        self.follows_a_table = False
        if manuscript.footnotes:
            self.footnotes = self._part("footnotes", CONTENT_TYPE.WML_FOOTNOTES, _NO_FOOTNOTES)
            for old in [one for one in self.footnotes.element if not one.get(qn("w:type"))]:
                self.footnotes.element.remove(old)
            self.last_footnote_id = max((int(one.get(qn("w:id"))) for one in self.footnotes.element), default=0)

    def blocks(self, blocks: list[Block], style: str = "Normal", depth: int = 0) -> None:
        for block in blocks:
            match block.kind:
                case "heading":
                    level = block.number - (self.title.number if self.title else 0)
                    self.paragraph("Title" if block is self.title else f"Heading {max(level, 1)}", block.spans)
                case "paragraph" | "code":
                    self.paragraph("Code" if block.kind == "code" else style, block.spans, depth)
                case "bullets" | "numbers":
                    self.items(block, depth)
                case "quote":
                    self.blocks(block.children[0], "Quote", depth + 1)
                case "table":
                    self.table(block)
                case "picture":
                    self.picture(block)
                case "rule":
                    line = f'<w:pBdr {_W}><w:bottom w:val="single" w:sz="4" w:color="{design.RULE}"/></w:pBdr>'
                    self.paragraph("Normal", [])._p.get_or_add_pPr().insert(1, parse_xml(line))

    def paragraph(self, style: str, spans: Spans, depth: int = 0) -> Any:
        paragraph: Any = Paragraph(OxmlElement("w:p"), self.document)
        self.end.addprevious(paragraph._p)
        paragraph._p.style = self.styles[style]
        if depth:
            paragraph.paragraph_format.left_indent = Pt(depth * INDENT_POINTS)
        if self.follows_a_table and not style.startswith("Heading"):
            paragraph.paragraph_format.space_before = Pt(12)
        self.follows_a_table = False
        self.spans(paragraph, spans)
        return paragraph

    def items(self, block: Block, depth: int) -> None:
        """Writes a list. Each list has its own definition, so that its numbers do not continue from another list's."""
        name, level = next(self.list_ids), min(depth, 8)
        kind, mark = ("decimal", f"%{level + 1}.") if block.kind == "numbers" else ("bullet", "•–"[depth % 2])
        definition = (
            f'<w:abstractNum {_W} w:abstractNumId="{name}"><w:lvl w:ilvl="{level}"><w:start w:val="{block.number}"/>'
            f'<w:numFmt w:val="{kind}"/><w:lvlText w:val="{mark}"/>'
            f'<w:pPr><w:ind w:left="{(depth + 1) * INDENT_POINTS * 20}" w:hanging="{INDENT_POINTS * 20}"/></w:pPr>'
            "</w:lvl></w:abstractNum>"
        )
        self.numbering.insert(0, parse_xml(definition))
        self.numbering.append(parse_xml(f'<w:num {_W} w:numId="{name}"><w:abstractNumId w:val="{name}"/></w:num>'))
        for first, *rest in block.children:
            numbering = self.paragraph("List Paragraph", first.spans)._p.pPr.get_or_add_numPr()
            numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = level, name
            self.blocks(rest, "List Paragraph", depth + 1)

    def table(self, block: Block) -> None:
        if self.follows_a_table:
            self.paragraph("Table Text", [])  # Word would merge two adjacent tables.
        size, widths = fitted_columns(block, self.width, [10, 9, 8, 7, 6.5])
        table = self.document.add_table(0, len(widths), TABLE_STYLE)
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for index, cells in enumerate(block.rows):
            row = table.add_row()._tr
            row.get_or_add_trPr().extend(
                OxmlElement(f"w:{name}") for name in ["cantSplit", *["tblHeader"] * (not index)]
            )
            for cell, spans, alignment in zip(row.tc_lst, cells, block.alignments, strict=True):
                paragraph: Any = Paragraph(cell.p_lst[0], self.document)
                paragraph._p.style = self.styles["Table Text"]
                paragraph.alignment = getattr(WD_ALIGN_PARAGRAPH, alignment.upper())
                if not index or index < len(block.rows) - 1 < MOST_ROWS_KEPT_TOGETHER:
                    paragraph.paragraph_format.keep_with_next = True
                for run in self.spans(paragraph, spans):
                    if not index or size < 10:
                        run.bold, run.font.size = run.bold or not index or None, Pt(size)
        self.follows_a_table = True

    def picture(self, block: Block) -> None:
        data, paragraph = self.manuscript.pictures[block.number], self.paragraph("Normal", [])
        width, _height = images.fitted(data, self.width)
        picture = paragraph.add_run().add_picture(BytesIO(data), Pt(width))
        picture._inline.attrib.update(dict.fromkeys(["distT", "distB", "distL", "distR"], "0"))
        paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, bool(block.spans)
        if block.spans:
            paragraph.paragraph_format.space_after = 0
            self.paragraph("Caption", block.spans).alignment = WD_ALIGN_PARAGRAPH.CENTER

    def spans(self, paragraph: Any, spans: Spans, part: Any = None) -> list[Any]:
        runs = []
        for span in spans:
            if span.footnote:
                self.footnote(paragraph, span.footnote)
                continue
            runs.append(run := paragraph.add_run(span.text))
            for mark in ("bold", "italic", "strike"):
                if getattr(span, mark):
                    setattr(run.font, mark, True)
            if span.code:
                run.font.name = design.CODE_FONT
            if span.link:
                run.font.color.rgb, run.underline = RGBColor.from_string(design.ACCENT), True
                # `relate_to` would search all earlier links for each new link.
                target = f"link{next(self.link_ids)}"
                (part or self.document.part).rels.add_relationship(RELATIONSHIP_TYPE.HYPERLINK, span.link, target, True)
                paragraph._p.append(link := OxmlElement("w:hyperlink", {qn("r:id"): target}))
                link.append(run._r)
        return runs

    def footnote(self, paragraph: Any, number: int) -> None:
        if number in self.cited:
            # Word allows one mark for each footnote, so a second one only shows its number.
            paragraph.add_run(str(number)).font.superscript = True
            return
        self.cited.add(number)
        name = self.last_footnote_id + number
        paragraph._p.append(parse_xml(f'<w:r {_W}>{_SUPERSCRIPT}<w:footnoteReference w:id="{name}"/></w:r>'))
        mark = f'<w:r>{_SUPERSCRIPT}<w:footnoteRef/></w:r><w:r><w:t xml:space="preserve"> </w:t></w:r>'
        self.footnotes.element.append(
            note := parse_xml(f'<w:footnote {_W} w:id="{name}"><w:p>{mark}</w:p></w:footnote>')
        )
        note[0].style = self.styles["footnote text"]
        self.spans(Paragraph(note[0], self.document), self.manuscript.footnotes[number - 1], self.footnotes)

    def _part(self, name: str, content_type: str, empty: str) -> Any:
        """Returns an editable part, which starts with the template's content if the template has that part."""
        main, kind = self.document.part, getattr(RELATIONSHIP_TYPE, name.upper())
        for key, relationship in list(main.rels.items()):
            if relationship.reltype == kind:
                empty = relationship.target_part.blob
                del main.rels[key]
        part = XmlPart(PackURI(f"/word/{name}.xml"), content_type, parse_xml(empty), main.package)
        main.relate_to(part, kind)
        return part
