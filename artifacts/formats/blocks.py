"""Parses Markdown into plain blocks, from which each writer makes its format.

Content that cannot be represented is refused, never dropped.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from django.utils.translation import gettext as _
from markdown_it.rules_block.table import escapedSplit
from markdown_it.tree import SyntaxTreeNode

from artifacts.formats import design
from artifacts.formats.text import tidy
from yaoyao.core.errors import Invalid
from yaoyao.core.markdown import document_parser
from yaoyao.core.text import NOT_IN_XML
from yaoyao.process import heartbeat

MAX_NESTING = 36
"""Each level of a list counts as two levels of nesting."""
_FIGURE = re.compile(r"[-+−(~≈]?\s*[$€£¥]?\s*[-+−]?\d[\d.,\s]*(?:%|[a-zA-Z]{1,2}|[万亿元]{1,2})?\)?|[-–—]?")
_MARKS = {"strong": "bold", "em": "italic", "s": "strike"}


@dataclass(frozen=True)
class Span:
    text: str
    """A line break is \\n."""
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    link: str = ""
    footnote: int = 0
    """If the span is a footnote mark, the number of that footnote."""


Spans = list[Span]


@dataclass
class Block:
    kind: Literal["heading", "paragraph", "bullets", "numbers", "quote", "code", "table", "picture", "rule"]
    spans: Spans = field(default_factory=list)
    """The block's text or, for a picture, its caption."""
    number: int = 0
    """A heading's level, a list's first number, or a picture's index."""
    children: list[list["Block"]] = field(default_factory=list)
    """A list's items, or a quotation's content as a single item."""
    rows: list[list[Spans]] = field(default_factory=list)
    alignments: list[str] = field(default_factory=list)


@dataclass
class Manuscript:
    blocks: list[Block]
    footnotes: list[Spans]
    pictures: list[bytes]
    text: str
    """The Markdown that it came from."""

    @property
    def title(self) -> Block | None:
        """The opening heading, if its level is higher than that of every other heading."""
        headings = [block for block in self.blocks if block.kind == "heading"]
        is_above = all(one.number > headings[0].number for one in headings[1:])
        return headings[0] if headings and headings[0] is self.blocks[0] and is_above else None


def plain(spans: Iterable[Span]) -> str:
    return "".join(span.text for span in spans)


def column_widths(table: Block, room: float) -> tuple[list[float], bool]:
    """Returns column widths in ems that add up to `room`, and whether each column has room for its longest word."""
    columns = [[plain(cell) for cell in column] for column in zip(*table.rows, strict=True)]
    wanted = [
        max(design.width_of(line) for cell in set(column) for line in cell.split("\n")) + 1.6 for column in columns
    ]
    words = ({word for cell in set(column) for word in design.UNBROKEN.findall(cell)} for column in columns)
    needed = [min(max([2.0, *map(design.width_of, some)]), 14) + 1.6 for some in words]
    needed = [min(least, most) for least, most in zip(needed, wanted, strict=True)]
    if sum(wanted) <= room or sum(needed) >= room:
        base = wanted if sum(wanted) <= room else needed
        return [width * room / sum(base) for width in base], sum(needed) <= room
    extra = [(most - least) ** 0.7 for least, most in zip(needed, wanted, strict=True)]
    return [least + (room - sum(needed)) * more / sum(extra) for least, more in zip(needed, extra, strict=True)], True


def fitted_columns(table: Block, points: float, sizes: Sequence[float]) -> tuple[float, list[float]]:
    """The largest of these font sizes at which the table fits a width, and its columns' widths in points."""
    for size in sizes:
        widths, fits = column_widths(table, points / size)
        if fits:
            return size, [width * size for width in widths]
    message = _("The table that begins with “{cell}” has too many columns for a page. Split it, or use a workbook.")
    raise Invalid(message.format(cell=plain(table.rows[0][0])[:40]))


def parse(markdown: str, picture_at: Callable[[str], bytes]) -> Manuscript:
    """Parses Markdown into a manuscript. `picture_at` returns the picture that `![](path)` names."""
    text = NOT_IN_XML.sub("", tidy(markdown))
    if fenced := re.fullmatch(r"\s*```(?:markdown|md)\n(.*)\n```\s*", text, re.DOTALL):
        text = fenced[1]
    tokens = document_parser.parse(text)
    if any(token.level > MAX_NESTING for token in tokens):
        raise Invalid(_("Lists and quotations can be nested {n} deep at most.").format(n=MAX_NESTING // 2 - 1))
    return _Builder(text, SyntaxTreeNode(tokens), picture_at).manuscript


class _Builder:
    def __init__(self, text: str, root: SyntaxTreeNode, picture_at: Callable[[str], bytes]) -> None:
        self.manuscript, self.lines, self.picture_at = Manuscript([], [], [], text), text.split("\n"), picture_at
        self.definitions: dict[str, SyntaxTreeNode] = {}
        self.cited: set[str] = set()
        self.numbers: dict[str, int] = {}
        self.pictures: list[Block] = []
        """Those that were met within text, and follow it."""
        self._survey(root, is_in_a_note=False)
        self.manuscript.blocks = list(self._blocks(root))

    def _survey(self, parent: SyntaxTreeNode, *, is_in_a_note: bool) -> None:
        for node in parent.children:
            if node.type == "footnote_reference":
                self.definitions.setdefault(node.meta["label"], node)
            elif node.type == "footnote_ref" and not is_in_a_note:
                self.cited.add(node.meta["label"])
            self._survey(node, is_in_a_note=is_in_a_note or node.type == "footnote_reference")

    def _blocks(self, parent: SyntaxTreeNode) -> Iterator[Block]:
        for node in parent.children:
            heartbeat.beat()
            yield from self._block(node)
            pictures, self.pictures = self.pictures, []
            yield from pictures

    def _block(self, node: SyntaxTreeNode) -> Iterator[Block]:
        match node.type:
            case "heading":
                yield Block("heading", self._spans(node), int(node.tag[1]))
            case "paragraph" if plain(spans := self._spans(node)).strip() or any(span.footnote for span in spans):
                yield Block("paragraph", spans)
            case "bullet_list" | "ordered_list":
                items = [list(self._blocks(item)) for item in node.children]
                items = [
                    item if item[:1] and item[0].kind == "paragraph" else [Block("paragraph"), *item] for item in items
                ]
                kind: Literal["bullets", "numbers"] = "bullets" if node.type == "bullet_list" else "numbers"
                yield Block(kind, number=int(node.attrs.get("start", 1)), children=items)
            case "blockquote":
                yield Block("quote", children=[list(self._blocks(node))])
            case "fence" | "code_block":
                yield Block("code", [Span(node.content.rstrip("\n").expandtabs(4), code=True)])
            case "table":
                yield self._table(node)
            case "hr":
                yield Block("rule")
            case "footnote_reference" if (
                node.meta["label"] not in self.cited or self.definitions[node.meta["label"]] is not node
            ):
                yield Block("paragraph", [Span(f"[{node.meta['label']}] "), *self._flattened(node)])

    def _table(self, node: SyntaxTreeNode) -> Block:
        lines = [row for part in node.children for row in part.children]
        for line in lines:
            source = self.lines[line.map[0] if line.map else 0].strip(" >").removeprefix("|")
            if any(map(str.strip, escapedSplit(source)[len(line.children) :])) and line is not lines[0]:
                message = _(
                    "This row of a table has more cells than its header. Write \\| for a | within a cell: {row}"
                )
                raise Invalid(message.format(row=source[:80]))
        rows = [[self._spans(cell) for cell in line.children] for line in lines]
        alignments = []
        for place, head in enumerate(lines[0].children):
            cells = [plain(row[place]).strip() for row in rows[1:]]
            is_figures = place and any(cells) and all(map(_FIGURE.fullmatch, cells))
            alignments.append(str(head.attrs.get("style", "")).partition(":")[2] or ("right" if is_figures else "left"))
        return Block("table", rows=rows, alignments=alignments)

    def _flattened(self, note: SyntaxTreeNode) -> Spans:
        lines = [
            self._spans(one, is_in_a_note=True) if one.type == "inline" else [Span(one.content)]
            for one in note.walk()
            if one.type in {"inline", "fence", "code_block"}
        ]
        return [span for line in lines for span in (Span("\n"), *line)][1:]

    def _spans(self, parent: SyntaxTreeNode, like: Span | None = None, *, is_in_a_note: bool = False) -> Spans:
        spans, like = [], like or Span("")
        for node in parent.children:
            if node.type == "image":
                self.manuscript.pictures.append(
                    self.picture_at(document_parser.normalizeLinkText(str(node.attrs["src"])))
                )
                caption = [Span(node.content)] * bool(node.content)
                self.pictures.append(Block("picture", caption, len(self.manuscript.pictures) - 1))
            elif node.type == "footnote_ref":
                spans.append(self._mark(node.meta["label"], is_in_a_note=is_in_a_note))
            elif node.type == "link":
                address = str(node.attrs["href"])
                is_web = address.lower().startswith(("http://", "https://", "mailto:"))
                spans += self._spans(node, replace(like, link=address * is_web), is_in_a_note=is_in_a_note)
                target = document_parser.normalizeLinkText(address)
                if not (is_web or target.startswith("#") or plain(spans).endswith(target)):
                    spans.append(replace(like, text=f" ({target})"))
            elif node.is_nested or node.children:
                marks: dict[str, Any] = {_MARKS[node.type]: True} if node.type in _MARKS else {}
                spans += self._spans(node, replace(like, **marks), is_in_a_note=is_in_a_note)
            elif text := "\n" if node.type.endswith("break") else node.content:
                spans.append(replace(like, text=text, code=node.type == "code_inline"))
        return spans

    def _mark(self, label: str, *, is_in_a_note: bool) -> Span:
        if label not in self.definitions:
            raise Invalid(
                _("The footnote [^{label}] has no text. Add a line that begins with [^{label}]:").format(label=label)
            )
        if is_in_a_note:
            return Span(f"[{self.numbers.get(label, label)}]")
        if label not in self.numbers:
            self.numbers[label] = len(self.numbers) + 1
            self.manuscript.footnotes.append(self._flattened(self.definitions[label]))
        return Span("", footnote=self.numbers[label])
