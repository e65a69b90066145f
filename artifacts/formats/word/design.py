"""The empty document that a manuscript is written into: ours, or the workspace's template."""

from io import BytesIO
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor

from artifacts.formats import design

TABLE_STYLE = "Report Table"
# Each style has a size, a colour, whether it is bold, and its space before and after.
_STYLES = {
    "Normal": (11, design.INK, False, 0, 8),
    "Title": (22, design.INK, True, 0, 14),
    "Heading 1": (14, design.ACCENT, True, 16, 6),
    "Heading 2": (12, design.INK, True, 12, 4),
    **{f"Heading {level}": (11, design.INK, True, 10, 4) for level in range(3, 7)},
    "List Paragraph": (None, None, None, 0, 4),
    "Quote": (None, design.MUTED, None, 8, 8),
    "Code": (9, None, None, 0, 8),
    "Table Text": (10, None, None, 0, 0),
    "Caption": (9, design.MUTED, False, 2, 10),
    "footnote text": (9, None, None, 0, 2),
}
_TABLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="ReportTable">
<w:name w:val="{TABLE_STYLE}"/>
<w:tblPr><w:tblBorders><w:bottom w:val="single" w:sz="4" w:color="{design.RULE}"/>
<w:insideH w:val="single" w:sz="4" w:color="{design.RULE}"/></w:tblBorders>
<w:tblCellMar><w:top w:w="60" w:type="dxa"/><w:left w:w="100" w:type="dxa"/><w:bottom w:w="60" w:type="dxa"/>
<w:right w:w="100" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders><w:bottom w:val="single" w:sz="8" w:color="{design.ACCENT}"/>
</w:tcBorders><w:shd w:val="clear" w:color="auto" w:fill="{design.TINT}"/></w:tcPr></w:tblStylePr></w:style>"""


def new_document(template: bytes | None, *, is_chinese: bool) -> Any:
    """A template keeps its page, headers, footers and styles, and is given only the styles that it lacks."""
    document: Any = docx.Document(BytesIO(template) if template else None)
    document.element.body.clear_content()
    known = {style.name for style in document.styles}
    for name, look in _STYLES.items():
        if name not in known:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name not in {"Code", "Table Text"})
            if name != "Normal":
                document.styles[name].base_style = document.styles["Normal"]
        if name not in known or not template:
            _restyle(document.styles[name], *look)
    if TABLE_STYLE not in known:
        # Grey goes with any template.
        table = _TABLE.replace(design.ACCENT, design.MUTED).replace(design.TINT, "F2F2F2") if template else _TABLE
        document.styles.element.append(parse_xml(table))
    if not template:
        _set_up_page(document, is_chinese=is_chinese)
    return document


def _restyle(style: Any, size: int | None, colour: str | None, is_bold: bool | None, before: int, after: int) -> None:
    for own in style.element.xpath("w:rPr | w:pPr"):
        style.element.remove(own)
    font, layout = style.font, style.paragraph_format
    font.size, font.bold, layout.space_before, layout.space_after = size and Pt(size), is_bold, Pt(before), Pt(after)
    if colour:
        font.color.rgb = RGBColor.from_string(colour)
    layout.line_spacing = 1.1 if style.name in {"Normal", "List Paragraph", "Quote"} else 1
    if style.name.startswith("Heading"):
        layout.keep_with_next = True
        _add(style, f'<w:outlineLvl {nsdecls("w")} w:val="{int(style.name[-1]) - 1}"/>')
    elif style.name in {"Title", "Quote"}:
        side, colour, width = ("bottom", design.ACCENT, 8) if style.name == "Title" else ("left", design.RULE, 16)
        border = (
            f'<w:pBdr {nsdecls("w")}><w:{side} w:val="single" w:sz="{width}" w:space="6" w:color="{colour}"/></w:pBdr>'
        )
        style.element.pPr.insert(0, parse_xml(border))
    elif style.name == "Code":
        font.name = design.CODE_FONT
        style.element.pPr.insert(0, parse_xml(f'<w:shd {nsdecls("w")} w:val="clear" w:fill="{design.TINT}"/>'))


def _add(style: Any, xml: str) -> None:
    style.element.get_or_add_pPr().append(parse_xml(xml))


def _set_up_page(document: Any, *, is_chinese: bool) -> None:
    defaults = document.styles.element.xpath("w:docDefaults//w:rPr")[0]
    defaults.rFonts.attrib.clear()
    for script in ("ascii", "hAnsi", "cs", "eastAsia"):
        defaults.rFonts.set(qn(f"w:{script}"), design.CHINESE_FONT if script == "eastAsia" else design.FONT)
    defaults.find(qn("w:lang")).set(qn("w:eastAsia"), "zh-CN")
    if is_chinese:
        document.styles["Normal"].font.size = Pt(10.5)
    # With a lower version, Word opens the document in compatibility mode.
    for setting in document.settings.element.xpath("w:compat/*[@w:name='compatibilityMode']"):
        setting.set(qn("w:val"), "15")
    page = document.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2.4)
    footer = page.footer.paragraphs[0]
    footer.alignment, footer.style.font.size = WD_ALIGN_PARAGRAPH.RIGHT, Pt(9)
    footer.style.font.color.rgb = RGBColor.from_string(design.MUTED)
    footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
