"""Resolves the styles and list numbering of a Word document's paragraphs."""

import re
from collections.abc import Iterator

from artifacts.formats.packages import Element, Package, value_at

MAX_ANCESTORS = 20
_ROMAN = {"xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


class Styles:
    def __init__(self, package: Package) -> None:
        parts = package.targets(package.main, "styles")
        self._styles = {one.get("styleId"): one for part in parts for one in package.xml(part).iter("style")}

    def value(self, element: Element, path: str) -> str | None:
        """A property of a paragraph or a run: its own, or else its style's."""
        values = (value_at(one, path) for one in (element, *self._lineage(element)))
        return next((value for value in values if value is not None), None)

    def is_on(self, run: Element, name: str) -> bool:
        return self.value(run, f"rPr/{name}") not in {None, "0", "false", "off"}

    def heading_level(self, paragraph: Element) -> int:
        # Style ids depend on Word's language, but the names of built-in styles do not.
        if named := re.fullmatch(r"heading ([1-9])|title", self.name(paragraph)):
            return min(int(named[1] or 1), 6)
        outline = int(self.value(paragraph, "pPr/outlineLvl") or 9)
        return outline + 1 if outline < 6 else 0

    def name(self, paragraph: Element) -> str:
        return (value_at(next(self._lineage(paragraph), None), "name") or "").lower()

    def _lineage(self, element: Element) -> Iterator[Element]:
        style = self._styles.get(value_at(element, "pPr/pStyle" if element.tag == "p" else "rPr/rStyle"))
        for _ancestor in range(MAX_ANCESTORS):
            if style is None:
                return
            yield style
            style = self._styles.get(value_at(style, "basedOn"))


class Numbering:
    """Computes list numbers, since Word stores only the rules for counting.

    Pass it the paragraphs in document order.
    """

    def __init__(self, package: Package, styles: Styles) -> None:
        parts = [package.xml(part) for part in package.targets(package.main, "numbering")]
        self._styles = styles
        self._lists = {one.get("numId"): one for part in parts for one in part.iterfind("num")}
        self._definitions = {one.get("abstractNumId"): one for part in parts for one in part.iterfind("abstractNum")}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._begun: set[tuple[str | None, int]] = set()

    def label(self, paragraph: Element) -> tuple[str, int] | None:
        """Returns the paragraph's list label, such as “2.1” or “-”, with its level."""
        name = self._styles.value(paragraph, "pPr/numPr/numId")
        depth = min(int(self._styles.value(paragraph, "pPr/numPr/ilvl") or 0), 8)
        if (listing := self._lists.get(name)) is None or (level := self._level(listing, depth)) is None:
            return None
        counts = self._counts.setdefault(value_at(listing, "abstractNumId"), {})
        restart = value_at(listing, f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (name, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else int(value_at(level, "start") or 0)
        self._begun.add((name, depth))
        for deeper in range(depth + 1, 9):
            counts.pop(deeper, None)
        if value_at(level, "numFmt") == "bullet":
            return "-", depth

        def number(found: re.Match[str]) -> str:
            its = self._level(listing, int(found[1]) - 1)
            count = counts.get(int(found[1]) - 1, int(value_at(its, "start") or 1))
            return spelt(count, "" if level.find("isLgl") is not None else value_at(its, "numFmt") or "")

        return re.sub(r"%([1-9])", number, value_at(level, "lvlText") or ""), depth

    def _level(self, listing: Element, depth: int) -> Element | None:
        definition = self._definitions.get(value_at(listing, "abstractNumId"))
        if style := value_at(definition, "numStyleLink"):
            definition = next((one for one in self._definitions.values() if value_at(one, "styleLink") == style), None)
        levels = (one.find(f".//lvl[@ilvl='{depth}']") for one in (listing, definition) if one is not None)
        return next((level for level in levels if level is not None), None)


def spelt(count: int, style: str) -> str:
    if not 0 < count < 100:
        return str(count)
    if style.endswith(("Letter", "Roman")):
        letters = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26) if "Letter" in style else _roman(count)
        return letters.upper() if style.startswith("upper") else letters
    if style.startswith(("chinese", "japanese", "taiwanese", "ideographDigital")):
        tens, units = ("零一二三四五六七八九"[digit] for digit in divmod(count, 10))
        return f"{tens}十{units}".removeprefix("零十").removeprefix("一" * (count > 9)).removesuffix("零")
    if style == "ideographTraditional" and count <= 10:
        return "甲乙丙丁戊己庚辛壬癸"[count - 1]
    if style.startswith("decimalEnclosedCircle") and count <= 20:
        return chr(ord("①") + count - 1)
    return f"{count:02}" if style == "decimalZero" else str(count)


def _roman(count: int) -> str:
    letters = ""
    for letter, value in _ROMAN.items():
        times, count = divmod(count, value)
        letters += letter * times
    return letters
