"""The team for a classification."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, TypeAdapter, ValidationError, field_validator

from teams.composition.roles import ROLES, technologies_in
from teams.composition.vocabulary import AVAILABILITY, DIMENSIONS, REGULATION

BASE_TEAM = ("orch-planner", "eng-backend", "review-code")
FEATURE_AGENT_MAP = {
    "database_complexity": "eng-database",
    "ui_complexity": "eng-frontend",
    "external_apis": "eng-api",
    "deployment_complexity": "ops-devops",
    "testing_requirements": "eng-qa",
    "auth_complexity": "ops-security",
}
ENTERPRISE_AGENTS = {AVAILABILITY: "ops-sre", REGULATION: "ops-compliance", "": "data-analytics"}
"""The enterprise roles, each keyed by the kind of hit that is evidence for it."""

Count = Annotated[int, Field(strict=True, ge=0)]


class CompositionError(ValueError):
    """The classification or the patterns are malformed."""


class _Hit(BaseModel):
    dimension: str
    keyword: str


class _Classification(BaseModel):
    tier: Literal["simple", "standard", "complex", "enterprise"]
    features: dict[str, Count]
    agent_count: Annotated[Count, Field(ge=1)]
    override: StrictBool = False
    hits: list[_Hit] = []

    @field_validator("features")
    @classmethod
    def _has_known_dimensions(cls, features: dict[str, int]) -> dict[str, int]:
        if unknown := features.keys() - DIMENSIONS:
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(DIMENSIONS)}")
        return features

    def keywords(self, group: str) -> list[str]:
        return [hit.keyword for hit in self.hits if hit.dimension == group]


class _Pattern(BaseModel):
    # Patterns may come from a knowledge base that keeps more about each than these four fields.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str | None = None
    pattern: str | None = None
    description: str | None = None
    category: str | None = None

    @property
    def text(self) -> str:
        return ".\n".join(filter(None, self.model_dump().values()))


_PATTERNS = TypeAdapter(list[_Pattern])


@dataclass
class Need:
    type: str
    priority: int
    source: str
    weight: int = 0
    evidence: list[str] = field(default_factory=list)

    def rank(self) -> tuple[int, ...]:
        """The sort key.

        The base team keeps its order, since the planner leads. Patterns count less than the text does.
        """
        return (1,) if self.priority == 1 else (self.priority, -self.weight, -len(self.evidence))

    def as_json(self) -> dict[str, Any]:
        role = ROLES[self.type].category
        return {
            "type": self.type,
            "role": role,
            "priority": self.priority,
            "source": self.source,
            "evidence": self.evidence,
        }


class SwarmComposer:
    def compose(
        self, classification: Mapping[str, Any], org_patterns: Sequence[Mapping[str, Any]] | None = None
    ) -> dict[str, Any]:
        given, patterns = _checked(classification, org_patterns)
        needs = {need.type: need for need in _needs(given)}
        for keyword in dict.fromkeys(keyword for pattern in patterns for keyword in technologies_in(pattern.text)):
            need = needs.setdefault(keyword.group, Need(keyword.group, 2, "org_knowledge"))
            need.priority = min(need.priority, 2)
            if keyword.name not in need.evidence:
                need.evidence.append(keyword.name)

        ranked = sorted(needs.values(), key=Need.rank)
        size = max(given.agent_count, len(BASE_TEAM))
        team, uncovered = ranked[:size], ranked[size:]
        uses_patterns = any(need.source == "org_knowledge" for need in team)
        source = "override" if given.override else "org_knowledge" if uses_patterns else "classifier"
        return {
            "agents": [need.as_json() for need in team],
            "uncovered": [need.as_json() for need in uncovered],
            "rationale": _rationale(given, team, uncovered, source),
            "composition_source": source,
        }


def needs_of(classification: Mapping[str, Any]) -> list[Need]:
    """Every role that the text calls for, whatever the size of the team."""
    return list(_needs(_checked(classification, None)[0]))


def _checked(classification: object, patterns: object) -> tuple[_Classification, list[_Pattern]]:
    what = "classification"
    try:
        given = _Classification.model_validate(classification)
        what = "org_patterns"
        checked = _PATTERNS.validate_python([] if patterns is None else patterns)
    except ValidationError as error:
        problems = (
            ".".join(map(str, [what, *problem["loc"]])) + f": {problem['msg']}" for problem in error.errors()[:5]
        )
        raise CompositionError("; ".join(problems)) from None
    if empty := [index for index, pattern in enumerate(checked) if not pattern.text]:
        raise CompositionError(f"org_patterns.{empty[0]}: it has no {', '.join(_Pattern.model_fields)}")
    return given, checked


def _needs(given: _Classification) -> Iterable[Need]:
    for type in BASE_TEAM:
        yield Need(type, 1, "base")
    for dimension, type in FEATURE_AGENT_MAP.items():
        if count := given.features.get(dimension):
            yield Need(type, 2, dimension, count, given.keywords(dimension))
    if given.tier == "enterprise":
        for group, type in ENTERPRISE_AGENTS.items():
            yield Need(type, 3, "enterprise", len(given.keywords(group)), given.keywords(group))


def _rationale(given: _Classification, team: list[Need], uncovered: list[Need], source: str) -> str:
    active = ", ".join(f"{dimension} {count}" for dimension, count in given.features.items() if count)
    sentences = [
        f"Tier: {given.tier}{', forced by LOKI_COMPLEXITY' if given.override else ''}",
        f"Hits: {active or 'none'}",
        f"Team of {len(team)}: {', '.join(need.type for need in team)}",
        uncovered and f"No room for: {', '.join(need.type for need in uncovered)}",
        f"Source: {source}",
    ]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)
