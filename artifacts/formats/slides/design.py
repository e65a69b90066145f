"""The empty presentation that slides are added to: ours, or the workspace's template."""

import re
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import pptx
from django.utils.translation import gettext as _
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from artifacts.formats import design
from yaoyao.core.errors import Invalid

TITLES = {PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE}
BODIES = {PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT, PP_PLACEHOLDER.SUBTITLE}
# Where each kept layout has its title and its text, in points: left, top, width and height.
_TITLE, _BODY = (48, 28, 864, 76), (48, 116, 864, 372)
_PLACES = {
    "Title Slide": [(72, 140, 816, 150), (72, 304, 816, 130)],
    "Title and Content": [_TITLE, _BODY],
    "Section Header": [(72, 180, 816, 110), (72, 304, 816, 80)],
    "Title Only": [_TITLE],
}
_FOOTERS = {
    PP_PLACEHOLDER.DATE: (48, 500, 160, 24),
    PP_PLACEHOLDER.FOOTER: (220, 500, 520, 24),
    PP_PLACEHOLDER.SLIDE_NUMBER: (812, 500, 100, 24),
}


@dataclass(frozen=True)
class Layouts:
    cover: Any
    section: Any
    content: Any
    title_only: Any


def new_presentation(template: bytes | None) -> tuple[Any, Layouts]:
    deck: Any = pptx.Presentation(BytesIO(template) if template else None)
    for slide in list(listing := deck.slides._sldIdLst):
        deck.part.drop_rel(slide.rId)
        listing.remove(slide)
    # Sections and custom shows still refer to the removed slides.
    for stale in deck.element.xpath("p:extLst | p:custShowLst"):
        deck.element.remove(stale)
    if not template:
        _restyle(deck)
    return deck, _layouts(list(deck.slide_layouts))


def placeholders(holder: Any, kinds: set[Any]) -> list[Any]:
    return [one for one in holder.placeholders if one.placeholder_format.type in kinds]


def _layouts(layouts: list[Any]) -> Layouts:
    titled = [one for one in layouts if placeholders(one, TITLES)]
    kinds = {one.element.get("type"): one for one in reversed(titled)}
    with_text = [one for one in titled if len(placeholders(one, BODIES - {PP_PLACEHOLDER.SUBTITLE})) == 1]
    if not with_text:
        raise Invalid(_("The template has no layout with a title and one box for text."))
    content = max(with_text, key=lambda one: (box := placeholders(one, BODIES)[0]).width * box.height)
    cover = kinds.get("title", titled[0])
    return Layouts(cover, kinds.get("secHead", cover), content, kinds.get("titleOnly", content))


def _restyle(deck: Any) -> None:
    """Applies our design, because python-pptx's default is the 4:3 theme of PowerPoint 2007."""
    deck.slide_width, deck.slide_height = Pt(960), Pt(540)
    deck.element.sldSz.attrib.pop("type", None)
    master = deck.slide_master
    theme = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    xml = (
        theme.blob.decode()
        .replace("宋体", design.CHINESE_FONT)
        .replace('<a:ea typeface=""', f'<a:ea typeface="{design.CHINESE_FONT}"')
    )
    accents = {f"accent{number}": colour for number, colour in enumerate(design.SERIES[:6], 1)}
    for name, colour in {
        "dk1": design.INK,
        "dk2": design.MUTED,
        "lt2": design.TINT,
        "hlink": design.ACCENT,
        **accents,
    }.items():
        xml = re.sub(
            f"<a:{name}>.*?</a:{name}>", f'<a:{name}><a:srgbClr val="{colour}"/></a:{name}>', xml, flags=re.DOTALL
        )
    theme._blob = xml.encode()
    title = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")[0]
    title.set("algn", "l")
    title[-1].attrib.update({"sz": "2800", "b": "1"})
    title[-1][0][0].set("val", "accent1")
    _place(master, [_TITLE, _BODY])
    for layout in list(deck.slide_layouts):
        if layout.name not in _PLACES:
            deck.slide_layouts.remove(layout)
            continue
        _place(layout, _PLACES[layout.name])
        if layout.name in {"Title Slide", "Section Header"}:
            _as_a_cover(layout)


def _place(holder: Any, places: list[tuple[int, int, int, int]]) -> None:
    for index, shape in enumerate(holder.placeholders):
        box = _FOOTERS.get(shape.placeholder_format.type) or places[index]
        shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def _as_a_cover(layout: Any) -> None:
    """Styles a layout as a cover, with white text on the accent colour."""
    layout.background.fill.solid()
    layout.background.fill.fore_color.theme_color = MSO_THEME_COLOR.ACCENT_1
    for shape, anchor in zip(placeholders(layout, TITLES | BODIES), "bt", strict=True):
        body = shape.element.txBody
        body.bodyPr.set("anchor", anchor)
        style = '<a:lvl1pPr marL="0" indent="0" algn="l"><a:buNone/><a:defRPr><a:solidFill><a:schemeClr val="bg1"/>'
        body.replace(
            body[1], parse_xml(f"<a:lstStyle {nsdecls('a')}>{style}</a:solidFill></a:defRPr></a:lvl1pPr></a:lstStyle>")
        )
