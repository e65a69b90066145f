"""The product's proposal: the composer's team for software, and a fitting one for anything else."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from teams.composition import matching, vocabulary
from teams.composition.classifier import PRDClassifier
from teams.composition.composer import SwarmComposer
from teams.composition.roles import ROLES
from yaoyao.core.text import CJK, fold

SOFTWARE = "software"
OTHER_TEAMS = {
    "research": ("orch-planner", "research-sources", "research-compare", "write-draft"),
    "analysis": ("orch-planner", "data-analytics", "write-draft"),
    "writing": ("orch-planner", "write-draft", "write-edit"),
}
KINDS = (SOFTWARE, *OTHER_TEAMS)
DOCUMENTS, BUILDING = {"marketing plan", "finance report"}, {"build", "feature", "code", "system"}
"""A text that first names one of these documents is about it, whatever it touches on, unless it asks for software."""
OPENING_CHARS = 4000
"""What a request is for, and its language, show in its opening."""


@dataclass(frozen=True)
class Suggestion:
    classification: dict[str, Any]
    composition: dict[str, Any]
    kind: str
    language: str

    @property
    def agents(self) -> list[dict[str, Any]]:
        if self.kind == SOFTWARE:
            return list(self.composition["agents"])
        return [
            {"type": type, "role": ROLES[type].category, "priority": 1, "source": self.kind, "evidence": []}
            for type in OTHER_TEAMS[self.kind]
        ]

    @property
    def uncovered(self) -> list[dict[str, Any]]:
        return list(self.composition["uncovered"]) if self.kind == SOFTWARE else []


def suggest(
    text: str,
    org_patterns: Sequence[Mapping[str, Any]] | None = None,
    *,
    classifier: PRDClassifier | None = None,
    kind: str | None = None,
) -> Suggestion:
    classification = (classifier or PRDClassifier()).classify(text)
    composition = SwarmComposer().compose(classification, org_patterns)
    opening = text.lstrip()[:OPENING_CHARS]
    return Suggestion(classification, composition, kind or _kind_of(opening, classification), _language_of(opening))


def _kind_of(opening: str, classification: Mapping[str, Any]) -> str:
    """The kind of project. A request states its purpose first, while a specification touches many dimensions."""
    hits = [hit for hit in matching.find(opening, _signs()) if not hit.skipped]
    signs = [hit.keyword.group for hit in hits]
    if hits and hits[0].keyword.name in DOCUMENTS and all(hit.keyword.name not in BUILDING for hit in hits):
        return signs[0]
    # Even a technology that is ruled out shows what the text is about.
    dimensions = {hit["dimension"] for hit in [*classification["hits"], *classification["skipped"]]}
    scores = Counter([SOFTWARE] * len(dimensions) + signs * 2 + signs[:1] * 3)
    if not scores.total():
        making = vocabulary.split(vocabulary.data("grammar")["making"])
        return SOFTWARE if not opening or any(words in fold(opening) for words in making) else "writing"
    return max(KINDS, key=lambda kind: scores[kind])


def _language_of(opening: str) -> str:
    return "zh" if len(re.findall(f"[{CJK}]", opening)) > len(re.findall("[A-Za-z]+", opening)) else "en"


@cache
def _signs() -> vocabulary.Vocabulary:
    return vocabulary.load("kinds")
