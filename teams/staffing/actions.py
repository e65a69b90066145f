import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from artifacts.storage import Blob
from teams.chat.actions import messages, teams, uploads
from teams.chat.actions.teams import expect_enough_members
from teams.composition import vocabulary
from teams.composition.roles import ROLES, covered_by
from teams.composition.suggestion import OTHER_TEAMS
from teams.models import Team, Turn
from teams.staffing.models import Classification, Keyword, Pattern
from teams.staffing.proposals import Proposal
from teams.staffing.serializers import ClassificationSerializer, KeywordSerializer, PatternSerializer
from yaoyao.accounts.access import lock
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record, check_fields, find, represent
from yaoyao.core.errors import Forbidden, Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import fold
from yaoyao.events import log

REQUIREMENTS_PATH = "requirements.md"


@transaction.atomic
def form_team(
    actor: Actor,
    proposal: Proposal,
    requirements: Blob,
    *,
    name: str = "",
    members: Mapping[str, UUID | None] | None = None,
    lead_may_manage: bool = False,
) -> Team:
    """`members` gives each role's agent, or None for a new one, with the lead first. By default it is the proposal."""
    lock(actor)
    if members is None:
        members = {seat.role.type: seat.agent.id if seat.agent else None for seat in proposal.members}
    expect_enough_members(len(members))
    limits.enforce("max_team_agents", len(members), _("Too many members"))

    if len(reused := list(filter(None, members.values()))) > len(set(reused)):
        raise Invalid(_("One agent is chosen for two roles. Give each role its own."), field="members")
    language, everyone = proposal.suggestion.language, Agent.objects.visible_to(actor).filter(archived=False)
    roster: list[UUID] = []
    for type, agent_id in members.items():
        role, agent = ROLES[type], find(everyone, agent_id) if agent_id else None
        new_name = teams.unused_name(role.names[language], everyone.values_list("name", flat=True))
        may_manage = lead_may_manage and not roster
        roster.append(
            teams.find_or_create_agent(actor, agent, new_name, role.instructions[language], may_manage=may_manage).id
        )

    taken = Team.objects.visible_to(actor).values_list("name", flat=True)
    team = teams.create_team(
        actor, name=name or teams.unused_name(proposal.team_name, taken), members=roster, lead=roster[0]
    )
    _attach(actor, _classification_of(actor, proposal), team)
    if requirements.size_bytes and (topic := team.default_topic):
        uploads.upload_file(actor, topic.id, REQUIREMENTS_PATH, requirements)
        notice = _("This team was formed from {path}, which it can read. Turn on Deliver, and say what you want first.")
        messages.notify(topic, notice.format(path=REQUIREMENTS_PATH))
    return team


def note_suggestion(turn: Turn, proposal: Proposal) -> None:
    """Keep an agent's latest suggestion in a topic, in case a team comes of it. The caller holds the turn."""
    Classification.objects.filter(team=None, suggested_by=turn.agent_id, suggested_in=turn.topic_id).delete()
    _classification_of(turn.actor, proposal, suggested_by=turn.agent, suggested_in=turn.topic).save()
    audit_override(turn.actor, proposal)


def credit_suggestion(turn: Turn, team: Team) -> None:
    """Link the agent's latest suggestion to the team that it has just formed, if the team follows the suggestion.

    The caller holds the turn.
    """
    latest = Classification.objects.filter(team=None, suggested_by=turn.agent_id, suggested_in=turn.topic_id).first()
    if latest is None:
        return
    suggested = OTHER_TEAMS.get(latest.kind) or [need["type"] for need in latest.composition["agents"]]
    members = team.roster().exclude(id=turn.agent_id)
    if any(type in suggested for member in members for type in covered_by(member.name, member.instructions)):
        _attach(turn.actor, latest, team)


@transaction.atomic
def audit_override(actor: Actor, proposal: Proposal) -> None:
    score = proposal.suggestion.classification
    if score["override"]:
        lock(actor)
        data = {"id": _digest(proposal.text), "tier": score["tier"], "was": {"tier": score["scored_tier"]}}
        log.record(actor, "tier.overridden", {**data, "name": "LOKI_COMPLEXITY"})


@transaction.atomic
def save_pattern(actor: Actor, pattern_id: UUID | None, **fields: str) -> Pattern:
    lock(actor)
    patterns = Pattern.objects.visible_to(actor)
    pattern = find(patterns, pattern_id) if pattern_id else Pattern(workspace_id=actor.workspace_id)
    limits.enforce("max_patterns", patterns.count() + (not pattern_id), _("Too many patterns"))
    before = represent(PatternSerializer, pattern) if pattern_id else None
    _save(pattern, fields)
    log.record(actor, "pattern.saved", log.with_changes(before, represent(PatternSerializer, pattern)))
    return pattern


@transaction.atomic
def remove_pattern(actor: Actor, pattern_id: UUID) -> None:
    lock(actor)
    pattern = find(Pattern.objects.visible_to(actor), pattern_id)
    pattern.delete()
    log.record(actor, "pattern.removed", {"id": pattern_id, "name": pattern.name})


@transaction.atomic
def save_keyword(actor: Actor, keyword_id: UUID | None, *, group: str, name: str, spellings: str = "") -> Keyword:
    actor = _as_admin(actor)
    for term in vocabulary.split(name, spellings):
        if problem := vocabulary.problem_with(term):
            message = _("“{term}” cannot be a keyword: {problem}.").format(term=term, problem=problem)
            raise Invalid(message, field="name" if term in name else "spellings")
    keyword = find(Keyword.objects.all(), keyword_id) if keyword_id else Keyword()
    before = represent(KeywordSerializer, keyword) if keyword_id else None
    _save(keyword, {"group": group, "name": " ".join(fold(name).split()), "spellings": spellings})
    log.record(actor, "keyword.saved", log.with_changes(before, represent(KeywordSerializer, keyword)), log.STAFF)
    return keyword


@transaction.atomic
def remove_keyword(actor: Actor, keyword_id: UUID) -> None:
    actor = _as_admin(actor)
    keyword = find(Keyword.objects.all(), keyword_id)
    keyword.delete()
    log.record(actor, "keyword.removed", {"id": keyword_id, "name": keyword.name}, log.STAFF)


def _as_admin(actor: Actor) -> Actor:
    if not actor.is_staff:
        raise Forbidden(_("Only admins can change the vocabulary."))
    lock(actor)
    return replace(actor, kind="admin")


def _save(record: Record, fields: Mapping[str, str]) -> None:
    for name, value in fields.items():
        setattr(record, name, value.strip())
    check_fields(record)
    record.save()


def _classification_of(actor: Actor, proposal: Proposal, **fields: Any) -> Classification:
    suggestion = proposal.suggestion
    return Classification(
        workspace_id=actor.workspace_id,
        text_sha256=_digest(proposal.text),
        kind=suggestion.kind,
        classification=suggestion.classification,
        composition=suggestion.composition,
        **fields,
    )


def _attach(actor: Actor, classification: Classification, team: Team) -> None:
    classification.team = team
    classification.save()
    log.record(actor, "classification.created", represent(ClassificationSerializer, classification))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
