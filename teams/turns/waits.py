"""Why a queued turn has not started, in words that name no chat which the reader cannot see."""

from dataclasses import dataclass

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from teams.models import Topic, Turn
from teams.turns.actions import scheduler
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.outages import ignore_outage
from yaoyao.jobs import workers


@dataclass(frozen=True)
class Wait:
    turn: Turn
    reason: str
    behind: Topic | None = None
    place: int | None = None
    """From 1, among the turns that wait for the same agent, or else for a slot."""


def waits_in(topic: Topic, reader: Actor) -> list[Wait]:
    queued = list(topic.turns.filter(state=Turn.State.QUEUED).select_related("agent__profile").order_by("created_at"))
    if not queued:
        return []
    running = list(Turn.objects.in_slots().select_related("agent"))
    visible = Topic.objects.visible_to(reader).select_related("team").in_bulk({turn.topic_id for turn in running})
    line = scheduler.waiting_in_order()
    lacks_workers = settings.SCALED_OUT and not _is_a_worker_alive()

    def explain(turn: Turn) -> Wait:
        name, profile = turn.name, turn.profile
        its_agents = [one for one in running if one.agent_id == turn.agent_id and not (one.is_review or turn.is_review)]
        is_full = len(its_agents) >= turn.agent.topics_at_once
        own = next((one for one in its_agents if one.topic_id == topic.id), its_agents[0] if is_full else None)
        rivals = [entry.id for entry in line if entry.agent_id == turn.agent_id or not own]
        place = rivals.index(turn.id) + 1 if turn.id in rivals else None
        on_profile = sum((other.reviewer_model_id or other.agent.profile_id) == profile.id for other in running)
        if lacks_workers:
            return Wait(turn, _("{name} waits for a worker, and none seems to be running").format(name=name))
        if turn.ready_at > timezone.now():
            return Wait(turn, _("{name} will try the model again").format(name=name))
        if own and own.topic_id == topic.id:
            return Wait(turn, _("{name} is queued behind its current turn").format(name=name), topic)
        if own and len(its_agents) > 1:
            message = _("{name} is busy in {count} other topics")
            return Wait(turn, message.format(name=name, count=len(its_agents)), place=place)
        if own and (other := visible.get(own.topic_id)):
            message = _("{name} is queued behind “{topic}” in {team}")
            return Wait(turn, message.format(name=name, topic=other.title, team=other.team.name), other, place)
        if own:
            return Wait(turn, _("{name} is queued behind another chat").format(name=name), place=place)
        if len(running) >= limits.max_running_turns or on_profile >= (profile.max_running_turns or len(running) + 1):
            return Wait(
                turn, _("{name} is queued behind other work, until a slot is free").format(name=name), place=place
            )
        return Wait(turn, _("{name} is about to start").format(name=name))

    return [explain(turn) for turn in queued]


def _is_a_worker_alive() -> bool:
    """Whether any worker is known to be alive. An outage is ignored so that pages still load while Redis is down."""
    with ignore_outage("Asking after the workers"):
        return workers.is_any_alive()
    return False
