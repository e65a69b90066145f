"""Markdown as a Word document."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from artifacts.formats.zips import timeless
from yaoyao.core import pulse
from yaoyao.core.markdown import Links

TEXT_WIDTH = Cm(15)

_parser = MarkdownIt("gfm-like", {"html": False})
_parser.linkify = Links()


def write(markdown: str, picture_at: Callable[[str], bytes]) -> bytes:
    """`picture_at` gives the picture that `![](path)` names."""
    writer = _Writer(picture_at)
    writer.blocks(SyntaxTreeNode(_parser.parse(ILLEGAL_CHARACTERS_RE.sub("", markdown))))
    saved = BytesIO()
    writer.document.save(saved)
    return timeless(saved)


class _Writer:
    def __init__(self, picture_at: Callable[[str], bytes]) -> None:
        self.picture_at = picture_at
        self.document: Any = docx.Document()
        properties = self.document.core_properties
        properties.author = properties.comments = ""
        normal = self.document.styles["Normal"]
        normal.font.name = "Calibri"
        # The template would set Chinese in a Japanese font.
        normal.element.rPr.rFonts.set(qn("w:eastAsia"), "Microsoft YaHei")

    def blocks(self, parent: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        for node in parent.children:
            pulse.beat()
            match node.type:
                case "heading":
                    self.inline(self.document.add_heading(level=int(node.tag[1])), node)
                case "paragraph":
                    self.inline(self.document.add_paragraph(style=style), node)
                case "bullet_list" | "ordered_list":
                    self.items(node, depth + 1)
                case "blockquote":
                    self.blocks(node, "Quote", depth)
                case "fence" | "code_block":
                    font = self.document.add_paragraph().add_run(node.content.rstrip("\n")).font
                    font.name, font.size = "Consolas", Pt(9)
                case "table":
                    self.table([row for part in node.children for row in part.children])

    def items(self, node: SyntaxTreeNode, depth: int) -> None:
        level = "" if depth == 1 else f" {min(depth, 3)}"
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            if node.type == "ordered_list" and item.children and item.children[0].type == "paragraph":
                # Word's own numbering would run on from one list to the next.
                self.inline(self.document.add_paragraph(f"{number}. ", f"List{level}"), item.children.pop(0))
            self.blocks(item, f"List {'Bullet' if node.type == 'bullet_list' else 'Continue'}{level}", depth)

    def table(self, rows: list[SyntaxTreeNode]) -> None:
        table = self.document.add_table(0, len(rows[0].children), "Table Grid")
        for row in rows:
            pulse.beat()
            for cell, node in zip(table.add_row().cells, row.children, strict=False):
                self.inline(cell.paragraphs[0], node, frozenset({"strong"} if node.type == "th" else ()))
        self.document.add_paragraph()

    def inline(self, paragraph: Any, parent: SyntaxTreeNode, marks: frozenset[str] = frozenset()) -> list[Any]:
        runs = []
        for node in parent.children:
            if node.type == "image":
                self.picture(paragraph, _parser.normalizeLinkText(str(node.attrs["src"])))
            elif node.type == "link":
                self.link(paragraph, self.inline(paragraph, node, marks), str(node.attrs["href"]))
            elif node.is_nested or node.children:
                runs += self.inline(paragraph, node, marks | {node.type})
            elif text := "\n" if node.type.endswith("break") else node.content:
                run = paragraph.add_run(text)
                run.bold, run.italic, run.font.strike = (mark in marks or None for mark in ("strong", "em", "s"))
                run.font.name = "Consolas" if node.type == "code_inline" else None
                runs.append(run)
        return runs

    def link(self, paragraph: Any, runs: list[Any], url: str) -> None:
        if not url.lower().startswith(("http://", "https://", "mailto:")):
            return
        target = paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        link = OxmlElement("w:hyperlink", {qn("r:id"): target})
        paragraph._p.append(link)
        for run in runs:
            run.underline, run.font.color.rgb = True, RGBColor(0x1F, 0x5C, 0xC0)
            link.append(run._r)

    def picture(self, paragraph: Any, path: str) -> None:
        picture = paragraph.add_run().add_picture(BytesIO(self.picture_at(path)))
        if picture.width > TEXT_WIDTH:
            picture.width, picture.height = TEXT_WIDTH, picture.height * TEXT_WIDTH // picture.width
