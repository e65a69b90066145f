"""Laying out a graph of tasks as a picture: layers from top to bottom, with lanes for the edges that skip a layer."""

import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean

WIDTH = 326
"""What the panel has room for. A wider picture scrolls."""
BOX_HEIGHT = 50
BOX_WIDTHS = (98, 210)
GAP, LANE, RISE, PADDING = 10, 8, 30, 8
CHAR_WIDTH = 6.4


@dataclass(frozen=True)
class Task:
    key: Hashable
    title: str
    agent: str
    state: str
    label: str
    """The state, in words."""
    depends_on: Sequence[Hashable] = ()
    handed_from: Sequence[Hashable] = ()
    """The task's dependencies whose results came from another agent."""
    former_agent: str = ""


@dataclass
class Box:
    """A task's box. If `task` is None, the box is a lane through which an edge passes."""

    task: Task | None
    layer: int
    above: list["Box"] = field(default_factory=list)
    x: float = 0
    width: float = LANE

    @property
    def y(self) -> int:
        return 1 + self.layer * (BOX_HEIGHT + RISE)

    @property
    def middle(self) -> float:
        return self.x + self.width / 2

    @property
    def lines(self) -> list[str]:
        assert self.task
        who = " → ".join(filter(None, [self.task.former_agent, self.task.agent]))
        return [_fitted(text, self.width - 2 * PADDING) for text in (self.task.title, who, self.task.label)]


@dataclass(frozen=True)
class Edge:
    path: str
    source: Task
    target: Task

    @property
    def is_handoff(self) -> bool:
        return self.source.key in self.target.handed_from


@dataclass(frozen=True)
class Picture:
    width: float
    height: int
    boxes: list[Box]
    edges: list[Edge]
    box_height: int = BOX_HEIGHT

    @property
    def has_handoffs(self) -> bool:
        return any(edge.is_handoff for edge in self.edges)


def draw(tasks: Sequence[Task]) -> Picture | None:
    if not tasks:
        return None
    by_key, needs = {task.key: task for task in tasks}, _without_cycles(tasks)
    boxes: dict[Hashable, Box] = {}
    for key in TopologicalSorter(needs).static_order():
        boxes[key] = Box(by_key[key], max((boxes[other].layer + 1 for other in needs[key]), default=0))

    lanes: dict[tuple[Hashable, int], Box] = {}
    routes = []
    for task in tasks:
        for other in needs[task.key]:
            skipped = range(boxes[other].layer + 1, boxes[task.key].layer)
            route = [boxes[other], *(lanes.setdefault((other, n), Box(None, n)) for n in skipped), boxes[task.key]]
            for upper, lower in pairwise(route):
                lower.above.append(upper)
            routes.append((route, by_key[other], task))

    shown = [boxes[task.key] for task in tasks]
    layers: list[list[Box]] = [[] for _layer in range(max(box.layer for box in shown) + 1)]
    for box in [*shown, *lanes.values()]:
        layers[box.layer].append(box)
    width = _place(layers)
    edges = [Edge(_path(route), source, target) for route, source, target in routes]
    return Picture(width, layers[-1][0].y + BOX_HEIGHT + 1, shown, edges)


def _without_cycles(tasks: Sequence[Task]) -> dict[Hashable, list[Hashable]]:
    """Each task's dependencies, with cycles removed, since an external runtime may report any graph."""
    places = {task.key: place for place, task in enumerate(tasks)}
    needs = {task.key: [other for other in task.depends_on if other in places] for task in tasks}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError:
        return {key: [other for other in others if places[other] < places[key]] for key, others in needs.items()}
    return needs


def _place(layers: list[list[Box]]) -> float:
    """Centre each layer, ordering its boxes by the boxes above that they depend on. Returns the picture's width."""

    def span(layer: list[Box]) -> float:
        return sum(box.width for box in layer) + GAP * (len(layer) - 1)

    for layer in layers:
        real = [box for box in layer if box.task]
        room = (WIDTH - 2 - (span(layer) - sum(box.width for box in real))) // len(real)
        for box in real:
            box.width = max(BOX_WIDTHS[0], min(BOX_WIDTHS[1], room))
    width = max(WIDTH, *(span(layer) + 2 for layer in layers))
    for layer in layers:
        layer.sort(key=lambda box: fmean(upper.middle for upper in box.above) if box.above else 0)
        x = (width - span(layer)) / 2
        for box in layer:
            box.x, x = x, x + box.width + GAP
    return width


def _path(route: list[Box]) -> str:
    steps = [f"M{route[0].middle:g} {route[0].y + BOX_HEIGHT}"]
    for upper, lower in pairwise(route):
        bend, end = lower.y - RISE * 0.6, lower.y - 7
        steps.append(f"C{upper.middle:g} {bend + 4:g} {lower.middle:g} {bend - 4:g} {lower.middle:g} {end}")
        steps.append(f"V{lower.y - 2 if lower.task else lower.y + BOX_HEIGHT}")
    return " ".join(steps)


def _fitted(text: str, room: float) -> str:
    """Shorten the text to fit, since SVG text neither wraps nor clips."""
    used = 0.0
    for place, char in enumerate(text):
        used += CHAR_WIDTH * (2 if unicodedata.east_asian_width(char) in "WF" else 1.25 if char.isupper() else 1)
        if used > room:
            return text[: place - 1].rstrip() + "…"
    return text
