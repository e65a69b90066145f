"""The composer's suggestion for one workspace: with its patterns, the admins' keywords, and the agents that it has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext_lazy as _

from teams.composition import CompositionError, PRDClassifier, vocabulary
from teams.composition.composer import needs_of
from teams.composition.roles import ROLES, Role, covered_by
from teams.composition.suggestion import SOFTWARE, Suggestion, suggest
from teams.models import Team
from teams.staffing import requirements
from teams.staffing.models import Classification, Keyword, Pattern
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits

MAX_TITLE_CHARS = 60
KIND_LABELS = {
    "software": _("Software team"),
    "research": _("Research team"),
    "analysis": _("Analysis team"),
    "writing": _("Writing team"),
}
TIER_LABELS = {"simple": _("simple"), "standard": _("standard"), "complex": _("complex"), "enterprise": _("enterprise")}


@dataclass(frozen=True)
class Seat:
    role: Role
    name: str
    agent: Agent | None = None
    """The existing agent that fits."""
    source: str = ""
    evidence: Sequence[str] = field(default_factory=list)


@dataclass(frozen=True)
class Proposal:
    text: str
    suggestion: Suggestion
    members: list[Seat]
    left_out: list[Seat]
    """The roles that are needed, but had no room in the tier or in a chat team."""
    others: list[Seat]

    @property
    def team_name(self) -> str:
        """The document's title, if it has one."""
        first, _break, rest = self.text.strip()[: MAX_TITLE_CHARS * 2].partition("\n")
        title = first.strip("#*_ \t")
        is_title = rest and 0 < len(title) <= MAX_TITLE_CHARS and not title.endswith((".", "。", ":", "：", "!", "！"))
        return title if is_title else str(KIND_LABELS[self.suggestion.kind])


def propose(
    actor: Actor, text: str, *, org_patterns: Sequence[Mapping[str, Any]] | None = None, kind: str | None = None
) -> Proposal:
    if org_patterns is None:
        org_patterns = list(Pattern.objects.visible_to(actor).values(*Pattern.FIELDS))
    try:
        suggestion = suggest(requirements.checked(text), org_patterns, classifier=classifier(), kind=kind)
    except CompositionError as error:
        raise Invalid(str(error), field="org_patterns") from None

    needs = {need["type"]: need for need in [*suggestion.agents, *suggestion.uncovered]}
    free = [agent for agent in usable_agents(actor) if agent.id != actor.agent_id]
    as_written = {hit["keyword"]: hit["text"] for hit in suggestion.classification["hits"]}
    seats = []
    for type in dict.fromkeys([*needs, *ROLES]):
        role, need = ROLES[type], needs.get(type, {})
        agent, evidence = _take_best(role, free), [as_written.get(name, name) for name in need.get("evidence", [])]
        seats.append(Seat(role, role.names[suggestion.language], agent, need.get("source", ""), evidence))
    size = min(len(suggestion.agents), limits.max_team_agents)
    return Proposal(text, suggestion, seats[:size], seats[size : len(needs)], seats[len(needs) :])


def unmet_needs(team: Team, text: str) -> list[Seat]:
    """The roles that a text, or the requirements that the team was made from, call for and no member fills."""
    suggestion = suggest(text, classifier=classifier())
    founding = Classification.objects.filter(team=team, kind=SOFTWARE).values_list("classification", flat=True)
    scores = [*founding, *([suggestion.classification] if suggestion.kind == SOFTWARE else [])]
    covered = {type for member in team.roster() for type in covered_by(member.name, member.instructions)}
    needs = {need.type: need for score in scores for need in needs_of(score) if need.evidence}
    return [
        Seat(ROLES[type], ROLES[type].names[suggestion.language], evidence=need.evidence)
        for type, need in needs.items()
        if type not in covered
    ]


def usable_agents(actor: Actor) -> list[Agent]:
    granted = Profile.objects.granted_to(actor.workspace_id)
    return list(Agent.objects.visible_to(actor).filter(archived=False, profile__in=granted))


def classifier() -> PRDClassifier:
    return _classifier_with(tuple(Keyword.objects.values_list("group", "name", "spellings")))


@lru_cache(maxsize=1)
def _classifier_with(additions: Iterable[tuple[str, str, str]]) -> PRDClassifier:
    terms = [
        (vocabulary.Keyword(group, name), term)
        for group, name, spellings in additions
        for term in vocabulary.split(name, spellings)
    ]
    return PRDClassifier(vocabulary.builtin().plus(terms) if terms else None)


def _take_best(role: Role, free: list[Agent]) -> Agent | None:
    """Take the best free agent for a role.

    One made for the role, even if renamed, beats one with only a fitting name.
    """
    made_for_it = (agent for agent in free if agent.instructions in role.instructions.values())
    agent = next(made_for_it, None) or next((agent for agent in free if role.is_called(agent.name)), None)
    if agent:
        free.remove(agent)
    return agent
