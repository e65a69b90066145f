"""A presentation as Markdown: each slide under a heading, with its notes."""

from collections.abc import Iterator
from typing import IO

from django.utils.translation import gettext_noop

from artifacts.formats import drawings, opening, symbols
from artifacts.formats.content import Content, listed, lowered, markdown_table, note, raised
from artifacts.formats.packages import Element, Package
from artifacts.formats.word.styles import spelt
from yaoyao.core.text import count_words

_TITLES = {"title", "ctrTitle"}
_NOT_CONTENT = {"sldNum", "sldImg"}


def read(path: str, file: IO[bytes]) -> Content:
    content = Content(words=0)
    with opening(path, "PowerPoint"):
        package = Package(path, file)
        related, deck = package.relationships(package.main), package.xml(package.main)
        if deck.tag != "presentation":
            raise ValueError(deck.tag)
        slides = [_Slide(package, related[name].target, content) for name in deck.xpath("sldIdLst/sldId/@r-id")]
        content.set_pages(slide.text(number) for number, slide in enumerate(slides, 1))
    if hidden := [number for number, slide in enumerate(slides, 1) if slide.root.get("show") in {"0", "false"}]:
        content.notes.append(note(gettext_noop("These slides are hidden in a show: {slides}."), slides=listed(hidden)))
    if not (content.words or content.pictures):
        content.text = ""
    return content


class _Slide:
    def __init__(self, package: Package, part: str, content: Content) -> None:
        self.package, self.part, self.content = package, part, content
        self.root, self.related = package.xml(part), package.relationships(part)

    def text(self, number: int) -> str:
        shapes = list(_shapes(self.root.find("cSld/spTree")))
        title = " ".join(" ".join(self._lines(one) for one in shapes if _role(one) in _TITLES).split())
        blocks = [block for one in shapes if _role(one) not in _TITLES for block in self._blocks(one) if block.strip()]
        self.content.words = (self.content.words or 0) + count_words(" ".join([title, *blocks]))
        for part in self.package.targets(self.part, "notesSlide"):
            pages = _shapes(self.package.xml(part).find("cSld/spTree"))
            if notes := "\n".join(self._lines(one) for one in pages if _role(one) == "body").strip():
                blocks.append(f"Notes: {notes}")
        for part in self.package.targets(self.part, "comments"):
            said = self.package.xml(part).xpath("cm/text/text() | cm//t/text()")
            blocks += [f"[Comment: {' '.join(one.split())}]" for one in said]
        return "\n\n".join([f"## Slide {number}{': ' * bool(title)}{title}", *blocks])

    def _blocks(self, shape: Element) -> Iterator[str]:
        yield self._lines(shape, has_bullets=_role(shape) in {"body", "obj"})
        for table in shape.iter("tbl"):
            yield markdown_table([[self._lines(cell) for cell in row.iterfind("tc")] for row in table.iterfind("tr")])
        yield from drawings.described(shape, self.package, self.related, self.content)

    def _lines(self, shape: Element, *, has_bullets: bool = False) -> str:
        lines, counts = [], dict[int, int]()
        for paragraph in shape.iterfind("txBody/p"):
            if not (text := "".join(map(self._piece, paragraph)).strip()):
                continue
            level = min(int(next(iter(paragraph.xpath("pPr/@lvl")), 0)), 8)
            counts = {depth: count for depth, count in counts.items() if depth <= level}
            if (numbering := paragraph.find("pPr/buAutoNum")) is not None:
                counts[level] = counts.get(level, int(numbering.get("startAt", 1)) - 1) + 1
                text = f"{'   ' * level}{spelt(counts[level], _numerals(numbering.get('type', '')))}. {text}"
            elif paragraph.find("pPr/buChar") is not None or (has_bullets and paragraph.find("pPr/buNone") is None):
                counts.pop(level, None)
                text = f"{'   ' * level}- {text}"
            else:
                counts = {}
            lines.append(text)
        return "\n".join(lines)

    def _piece(self, run: Element) -> str:
        if run.tag == "m":
            return symbols.equation(run)
        text = "\n" if run.tag == "br" else run.findtext("t", "")
        if (marks := run.find("rPr")) is None or not text.strip():
            return text
        if rise := int(float(marks.get("baseline", "0").rstrip("%"))):
            text = raised(text) if rise > 0 else lowered(text)
        if marks.get("strike", "noStrike") != "noStrike":
            text = f"~~{text}~~"
        link = self.related.get(next(iter(marks.xpath("hlinkClick/@r-id")), ""))
        return f"[{text}]({link.target})" if link and link.kind == "hyperlink" and link.target != text else text


def _shapes(group: Element) -> Iterator[Element]:
    for child in group:
        if child.tag in {"grpSp", "AlternateContent", "Choice"}:
            yield from _shapes(child)
        elif child.tag in {"sp", "pic", "graphicFrame"} and _role(child) not in _NOT_CONTENT:
            yield from [] if child.xpath("*/cNvPr[@hidden='1']") else [child]


def _role(shape: Element) -> str:
    """Returns the shape's placeholder type, or "" if it is not a placeholder."""
    placeholder = shape.find("*/nvPr/ph")
    return "" if placeholder is None else str(placeholder.get("type", "obj"))


def _numerals(scheme: str) -> str:
    """Returns Word's name for a numbering scheme such as alphaLcPeriod."""
    return ("upper" if "Uc" in scheme else "lower") + {"alpha": "Letter", "roman": "Roman"}.get(scheme[:5], "")
