"""The pictures, charts and diagrams that Word, Excel and PowerPoint all hold in the same way."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from artifacts.formats.content import Content, Picture
from artifacts.formats.packages import Element, Package, Relationship, value_at

MAX_POINTS = 200
_KINDS = {"bar": "bar", "line": "line", "area": "line", "pie": "pie", "doughnut": "pie", "scatter": "scatter"}

Cells = Callable[[str], list[Any]]
"""Gives the values of a range such as Sales!$B$2:$B$9."""


def described(
    drawing: Element,
    package: Package,
    related: Mapping[str, Relationship],
    content: Content,
    cells: Cells | None = None,
) -> Iterator[str]:
    """Yields Markdown for each picture, chart and diagram in the drawing."""
    description = next(iter(drawing.xpath("(.//docPr | .//cNvPr)/@descr")), "")
    for element in drawing.iter("blip", "imagedata", "chart", "relIds"):
        found = related.get(element.get("r-embed") or element.get("r-id") or element.get("r-dm"))
        if not (found and package.has(found.target)):
            continue
        if element.tag == "chart":
            yield content.mention(_chart(package.xml(found.target), cells))
        elif element.tag == "relIds":
            lines = ("".join(line.xpath(".//t/text()")) for line in package.xml(found.target).iter("p"))
            yield "\n".join(f"- {line}" for line in lines if line)
        else:
            yield content.mention(Picture(found.target), description)


def _chart(chart: Element, cells: Cells | None) -> Picture:
    title = "".join(chart.xpath("chart/title//t/text() | chart/title//v/text()"))
    series = list(chart.iter("ser"))
    if not series:
        return Picture(title=title)
    names = [" ".join(map(str, _points(one, "tx", cells))) or one.findtext("tx/v", "") for one in series]
    columns = [[_number(value) for value in _points(one, "val | yVal", cells)] for one in series]
    labels, count = _points(series[0], "cat | xVal", cells), max(map(len, columns))
    kind = _KINDS.get(series[0].getparent().tag.removesuffix("Chart").removesuffix("3D"), "bar")
    labels = [*map(_number, labels)] if kind == "scatter" else labels
    padded = [column + [None] * (count - len(column)) for column in [labels or [*range(1, count + 1)], *columns]]
    return Picture(kind=kind, title=title, rows=[["", *names], *map(list, zip(*padded, strict=False))])


def _points(series: Element, path: str, cells: Cells | None) -> list[Any]:
    for source in series.xpath(path):
        if cells and (values := cells(source.findtext(".//f", ""))):
            return values[:MAX_POINTS]
        kept = {int(point.get("idx")): point.findtext("v") for point in reversed(list(source.iter("pt")))}
        return [kept.get(index) for index in range(min(int(value_at(source, ".//ptCount") or len(kept)), MAX_POINTS))]
    return []


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        number = float(f"{float(str(value).strip('$€£¥￥元%')):.12g}")
        return int(number) if number.is_integer() else number
    return None
