"""All that a person sees in a Word document, as Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import IO

from django.utils.translation import gettext_noop

from artifacts.formats import drawings, opening, symbols
from artifacts.formats.content import Content, lowered, markdown_table, note, raised
from artifacts.formats.packages import Element, Package, value_at
from artifacts.formats.word.styles import Numbering, Styles
from yaoyao.core.text import count_words

MAX_SPAN = 63
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+(?:"([^"]+)"|([^\s\\]+))')
_BARE_LINK = re.compile(r"\[([^\[\]\s]+)\]\((?:mailto:)?\1\)")
_LIST_MARK = re.compile(r"-|\d+[.)]")
_NOT_THE_AUTHORS = re.compile(r"\[Comment by .*?\]|!\[.*?\]\(#picture-\d+\)|\[\^\w+\]|<br>")
_HIDDEN = gettext_noop("It has hidden text, which is left out.")
_TRACKED = gettext_noop("It has tracked changes. Insertions are read as text, and deletions as ~~struck through~~.")
_EMBEDDED = gettext_noop("It holds other files or objects, whose contents were not read.")

Piece = tuple[str, frozenset[str]]
"""Some text, and its marks."""


@dataclass
class _Field:
    """A Word field, whose text is computed from an instruction. The runs hold both the instruction and the text."""

    instruction: str = ""
    is_at_its_result: bool = False

    @property
    def address(self) -> str:
        return found[1] or found[2] if (found := _HYPERLINK.match(self.instruction)) else ""

    @property
    def is_shown(self) -> bool:
        return self.is_at_its_result and self.instruction.split()[:1] not in (["PAGE"], ["NUMPAGES"])


def read(path: str, file: IO[bytes]) -> Content:
    with opening(path, "Word"):
        return _Reader(Package(path, file)).read()


class _Reader:
    def __init__(self, package: Package) -> None:
        self.package, self.content, self.styles = package, Content(), Styles(package)
        self.numbering = Numbering(package, self.styles)
        self.related = package.relationships(package.main)
        self.fields: list[_Field] = []
        self.floating: list[str] = []
        """Text boxes and charts, which follow the paragraph that they are anchored in."""
        self.indents: list[tuple[int, int]] = []
        """The level of each list item that is open, and the width of its mark."""
        self.comments: dict[str, str] = {}
        self.note_labels: dict[tuple[str, str], int] = {}

    def read(self) -> Content:
        for comment in self._elements("comments"):
            said = " ".join(self._blocks(comment)).replace("]", ")")
            self.comments[comment.get("id")] = f" [Comment by {comment.get('author', '?')}: {' '.join(said.split())}]"
        margins = [
            f"{kind.title()}: {text}"
            for kind in ("header", "footer")
            for root in self._parts(kind)
            if re.search(r"\w", text := " ".join(self._blocks(root)))
        ]
        self.related = self.package.relationships(self.package.main)
        body = self.package.xml(self.package.main).find("body")
        blocks = list(self._blocks(body))
        notes = {
            label: "\n\n    ".join(self._blocks(one)).strip()
            for kind in ("footnote", "endnote")
            for one in self._elements(f"{kind}s")
            if (label := self.note_labels.get((kind, one.get("id"))))
        }
        blocks += [f"[^{label}]: {text}" for label, text in sorted(notes.items())]
        self.content.text = "".join(f"{block}\n\n" for block in [*dict.fromkeys(margins), *blocks])
        self.content.words = count_words(_NOT_THE_AUTHORS.sub(" ", "\n".join(blocks)))
        self.content.page_breaks = len(body.xpath(".//br[@type='page'] | .//pageBreakBefore[not(@val='0')]"))
        return self.content

    def _parts(self, kind: str) -> Iterator[Element]:
        for part in self.package.targets(self.package.main, kind):
            self.related, self.fields = self.package.relationships(part), []
            yield self.package.xml(part)

    def _elements(self, kind: str) -> Iterator[Element]:
        return (element for root in self._parts(kind) for element in root)

    def _note(self, template: str) -> None:
        if note(template) not in self.content.notes:
            self.content.notes.append(note(template))

    def _blocks(self, parent: Element) -> Iterator[str]:
        for block in _children(parent, "p", "tbl", "altChunk"):
            if block.tag == "altChunk":
                self._note(_EMBEDDED)
            elif (text := self._paragraph(block) if block.tag == "p" else self._table(block)).strip():
                yield text
            floating, self.floating = self.floating, []
            yield from floating

    def _paragraph(self, paragraph: Element) -> str:
        level, (label, depth) = self.styles.heading_level(paragraph), self.numbering.label(paragraph) or ("", 0)
        text = _joined(list(self._pieces(paragraph, frozenset())), is_heading=bool(level))
        if not text.strip():
            return ""
        text = f"{label} {text}" if label else text
        if level or not _LIST_MARK.fullmatch(label):
            self.indents = []
            return f"{'#' * level} {' '.join(text.split())}" if level else text.strip()
        outer = [one for one in self.indents if one[0] < depth]
        self.indents = [*outer, (depth, len(label) + 1)]
        return " " * sum(width for _depth, width in outer) + text

    def _table(self, table: Element) -> str:
        rows: list[list[str]] = []
        for row in _children(table, "tr"):
            cells = [""] * min(int(value_at(row, "trPr/gridBefore") or 0), MAX_SPAN)
            for cell in _children(row, "tc"):
                text = "\n".join(self._blocks(cell)).strip()
                if value_at(cell, "tcPr/vMerge") in {"", "continue"} and rows and not text:
                    # A merged label is repeated in each of its rows, but a merged amount appears only once.
                    above = "".join(rows[-1][len(cells) : len(cells) + 1])
                    text = above if not cells or re.search(r"[^\W\d]", above) else ""
                cells += [text, *[""] * (min(int(value_at(cell, "tcPr/gridSpan") or 1), MAX_SPAN) - 1)]
            rows.append(cells)
        return markdown_table(rows)

    def _pieces(self, parent: Element, marks: frozenset[str]) -> Iterator[Piece]:
        for child in parent:
            match child.tag:
                case "r":
                    yield from self._run(child, marks)
                case "oMath":
                    yield symbols.equation(child), marks
                case "hyperlink" | "fldSimple":
                    field, link = _Field(child.get("instr", ""), True), self.related.get(child.get("r-id"))
                    inside = list(self._pieces(child, marks)) if field.is_shown else []
                    address = link.target if link else field.address
                    yield from [("[", frozenset()), *inside, (f"]({address})", frozenset())] if address else inside
                case "ins" | "del":
                    self._note(_TRACKED)
                    yield from self._pieces(child, marks | {"strike"} if child.tag == "del" else marks)
                case tag if tag not in {"pPr", "sdtPr", "moveFrom", "Fallback"}:
                    yield from self._pieces(child, marks)

    def _run(self, run: Element, marks: frozenset[str]) -> Iterator[Piece]:
        if len(run) and run[0].tag == "rPr":
            if self.styles.is_on(run, "vanish"):
                return self._note(_HIDDEN) if run.findtext("t", "").strip() else None
            marks |= {name.removeprefix("d") for name in ("b", "strike", "dstrike") if self.styles.is_on(run, name)}
            marks |= {self.styles.value(run, "rPr/vertAlign") or ""} & {"superscript", "subscript"}
        font = next(iter(run.xpath("rPr/rFonts/@ascii")), "")
        for child in run:
            if child.tag == "fldChar":
                yield self._field_mark(child), frozenset()
            elif child.tag == "instrText" and self.fields:
                self.fields[-1].instruction += child.text or ""
            elif not all(field.is_shown for field in self.fields):
                continue
            elif child.tag in {"t", "delText"}:
                yield symbols.in_font(child.text or "", font), marks
            elif child.tag != "rPr":
                yield self._special(child), frozenset()

    def _special(self, element: Element) -> str:
        match element.tag:
            case "sym":
                sign = symbols.in_font(code := chr(int(element.get("char"), 16)), element.get("font", ""))
                return symbols.UNKNOWN if sign == code and code >= "\uf000" else sign
            case "footnoteReference" | "endnoteReference":
                key = (element.tag.removesuffix("Reference"), element.get("id"))
                return f"[^{self.note_labels.setdefault(key, len(self.note_labels) + 1)}]"
            case "commentReference":
                return self.comments.get(element.get("id"), "")
            case "ruby":
                return "".join(element.xpath("rubyBase//t/text()"))
            case "AlternateContent":
                # The choice and its fallback hold the same thing.
                return "".join(self._special(one) for option in element[:1] for one in option)
            case "drawing" | "pict" | "object":
                self._drawing(element)
        return _CHARACTERS.get(element.tag, "")

    def _drawing(self, drawing: Element) -> None:
        before, self.floating = self.floating, []
        boxes = list(_children(drawing, "txbxContent"))
        texts = [block for box in boxes for block in self._blocks(box)]
        for box in boxes:
            box.clear()
        texts += drawing.xpath(".//textpath/@string")  # Watermarks and WordArt.
        self.floating = [*before, *drawings.described(drawing, self.package, self.related, self.content), *texts]
        if drawing.tag == "object":
            self._note(_EMBEDDED)

    def _field_mark(self, mark: Element) -> str:
        kind = mark.get("fldCharType")
        if kind == "begin":
            self.fields.append(_Field())
            if (box := mark.find("ffData/checkBox")) is not None:
                state = value_at(box, "checked" if box.find("checked") is not None else "default")
                return "☐" if state in {None, "0", "false"} else "☑"
            chosen = int(value_at(mark, "ffData/ddList/result") or 0)
            return "".join(mark.xpath("ffData/ddList/listEntry/@val")[chosen : chosen + 1])
        if not self.fields:
            return ""
        if kind == "separate":
            self.fields[-1].is_at_its_result = True
            return "[" if self.fields[-1].address else ""
        field = self.fields.pop()
        return f"]({field.address})" if field.address and field.is_at_its_result else ""


def _children(parent: Element, *tags: str) -> Iterator[Element]:
    """Yields the children with these tags, including those wrapped in content controls and tracked insertions."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in {"moveFrom", "Fallback"}:
            yield from _children(child, *tags)


def _joined(pieces: list[Piece], *, is_heading: bool) -> str:
    def marked(some: list[Piece], marks: list[str]) -> str:
        if not marks:
            return "".join(text for text, _marks in some)
        mark, groups = marks[0], groupby(some, lambda piece: marks[0] in piece[1])
        texts = [(is_marked, marked(list(group), marks[1:])) for is_marked, group in groups]
        # Word splits runs anywhere, and asterisks inside a number or a word would hide it from a search.
        around = ["", *(text for _is_marked, text in texts), ""]
        return "".join(
            _with_mark(text, mark, around[at][-1:] + text[:1], text[-1:] + around[at + 2][:1]) if is_marked else text
            for at, (is_marked, text) in enumerate(texts)
        )

    order = ["strike", *["b"] * (not is_heading), "superscript", "subscript"]
    return _BARE_LINK.sub(r"\1", marked([piece for piece in pieces if piece[0]], order))


def _with_mark(text: str, mark: str, *edges: str) -> str:
    if mark.endswith("script"):
        return raised(text) if mark == "superscript" else lowered(text)
    if not text.strip() or (mark == "b" and any(re.fullmatch("[A-Za-z]{2}|[0-9,.][0-9]", edge) for edge in edges)):
        return text
    sign = "**" if mark == "b" else "~~"
    return text.replace(text.strip(), f"{sign}{text.strip()}{sign}", 1)
