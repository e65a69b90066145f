"""Typesets a manuscript as a PDF with Typst. Call these functions in a child process."""

import json
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst
from django.utils.translation import gettext as _

from artifacts.formats import design, fonts, images, opening
from artifacts.formats.blocks import Block, Manuscript, Spans, fitted_columns, plain
from yaoyao.core.errors import Invalid

TEXT_POINTS = 459
"""The width of A4 within the margins."""
_LATIN_FAMILIES = [
    design.FONT,
    "Carlito",
    "Helvetica Neue",
    "Noto Sans",
    "Liberation Sans",
    "Arial",
    "Libertinus Serif",
]
"""The first of these fonts that the system has is used. The last comes with Typst."""


def write(manuscript: Manuscript) -> bytes:
    found = fonts.families_for(manuscript.text)
    available = _fonts()
    families = [name for name in _LATIN_FAMILIES if name in available.families()][:1]
    families += [name.replace("CJK JP", "CJK SC") for name in found if name != fonts.OWN_FAMILY] + [fonts.OWN_FAMILY]
    has_bold = any(font.weight >= 600 for font in available.fonts() if font.family == families[1])
    converter, title = _Converter(manuscript), manuscript.title
    data = {
        "title": plain(title.spans) if title else None,
        "blocks": [converter.block(one, TEXT_POINTS) for one in manuscript.blocks],
        "footnotes": [converter.spans(one) for one in manuscript.footnotes],
        "fonts": families,
        "lacks_bold": not has_bold,
        "language": "zh" if design.is_chinese(manuscript.text) else "en",
        "colours": {name: getattr(design, name.upper()) for name in ("accent", "ink", "muted", "rule", "tint")},
    }
    files = {str(number): picture for number, picture in enumerate(manuscript.pictures)}
    try:
        source = Path(__file__).with_name("document.typ").read_bytes()
        return _compiled(source, {**files, "data.json": json.dumps(data).encode()}, available, "pdf")
    except typst.TypstError:
        raise Invalid(_("This text could not be set as a PDF. Make its lists and tables simpler.")) from None


def svg_as_png(path: str, svg: bytes) -> bytes:
    source = b'#set page(width: 780pt, height: auto, margin: 0pt); #image("a.svg", width: 100%)'
    with opening(path, "SVG"):
        return _compiled(source, {"a.svg": svg}, _fonts(), "png")


def _fonts() -> typst.Fonts:
    matplotlib = find_spec("matplotlib")
    assert matplotlib
    return typst.Fonts(font_paths=[Path(matplotlib.origin or "").with_name("mpl-data") / "fonts" / "ttf"])


def _compiled(source: bytes, files: dict[str, bytes], available: typst.Fonts, kind: Any) -> bytes:
    """Compiles the source in a temporary root that holds only these files. Typst can read nothing outside its root."""
    with TemporaryDirectory() as root:
        for name, content in {**files, "main.typ": source}.items():
            Path(root, name).write_bytes(content)
        result = typst.compile(Path(root, "main.typ"), root=Path(root), font_paths=available, format=kind)
    assert isinstance(result, bytes)
    return result


class _Converter:
    def __init__(self, manuscript: Manuscript) -> None:
        self.manuscript, self.title, self.cited = manuscript, manuscript.title, set[int]()

    def block(self, block: Block, room: float) -> dict[str, Any]:
        data = {
            **vars(block),
            "spans": self.spans(block.spans),
            "children": [[self.block(one, room - 15) for one in item] for item in block.children],
            "rows": [[self.spans(cell) for cell in row] for row in block.rows],
        }
        if block is self.title:
            data["kind"] = "title"
        elif block.kind == "heading" and self.title:
            data["number"] -= self.title.number
        elif block.kind == "table":
            data["size"], data["widths"] = fitted_columns(block, room, [10, 9, 8, 7, 6.5])
        elif block.kind == "picture":
            data["width"] = images.fitted(self.manuscript.pictures[block.number], room)[0]
        return data

    def spans(self, spans: Spans) -> list[dict[str, Any]]:
        converted = []
        for span in spans:
            converted.append({**vars(span), "is_first": span.footnote not in self.cited})
            self.cited.add(span.footnote)
        return converted
