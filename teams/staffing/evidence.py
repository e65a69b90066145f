"""A classification's hits, laid out for the page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from teams.staffing.models import Group

CONTEXT_CHARS = 160


@dataclass(frozen=True)
class Piece:
    text: str
    hit: Mapping[str, Any] | None = None

    @property
    def label(self) -> str:
        return str(Group(self.hit["dimension"]).label) if self.hit else ""


def by_group(classification: Mapping[str, Any]) -> list[tuple[Group, list[dict[str, Any]]]]:
    grouped = ((group, [hit for hit in classification["hits"] if hit["dimension"] == group]) for group in Group)
    return [(group, hits) for group, hits in grouped if hits]


def highlighted(text: str, classification: Mapping[str, Any]) -> Iterator[Piece]:
    """The text around each hit. Long stretches with none are cut, so the page does not grow with the document."""
    done = 0
    for hit in sorted([*classification["hits"], *classification["skipped"]], key=lambda hit: hit["start"]):
        if hit["start"] >= done:
            yield Piece(_shortened(text[done : hit["start"]]))
            yield Piece(hit["text"], hit)
            done = hit["end"]
    yield Piece(_shortened(text[done:]))


def _shortened(text: str) -> str:
    return text if len(text) < 3 * CONTEXT_CHARS else f"{text[:CONTEXT_CHARS]}…\n\n…{text[-CONTEXT_CHARS:]}"
