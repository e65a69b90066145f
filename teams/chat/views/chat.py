"""The conversation. Each partial serves both the page and its live updates."""

from typing import Any, cast
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.csrf import ensure_csrf_cookie

from runtimes.loop.activity import rounds_of
from runtimes.manager.models import Grant
from teams.chat.views.sidebar import topics_beside
from teams.goals.examples import EXAMPLES
from teams.goals.models import FROM_MEMORY, Goal
from teams.goals.views import panel_context
from teams.models import Message, Topic, Turn
from teams.turns.waits import waits_in
from yaoyao.agents.actions.agents import EVERYONE
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.text import fold
from yaoyao.events import log
from yaoyao.web.pages import page

PAGE_SIZE = 60
WHEN_TO_PICK = {
    Goal.Mode.TEAM: _("This chat's own agents. You can steer them as they work."),
    Goal.Mode.SUB_AGILE: _("For one piece of software: built, tested and reviewed in phases."),
    Goal.Mode.SWARM: _("For work that splits into parts, which agents take on side by side."),
}


@ensure_csrf_cookie
@page
def topic(request: HttpRequest, actor: Actor, topic_id: UUID) -> HttpResponse:
    # Read before the content, so that the socket replays a change that falls between the two.
    last_event = log.last_seq(actor.workspace_id)
    shown = find(Topic.objects.visible_to(actor).as_read_by(actor).select_related("team__lead"), topic_id)
    at = request.GET.get("at", "")
    hit = int(at) if at.isdecimal() and len(at) < 10 else None
    last, read = shown.last_number(), cast(Any, shown).read_through
    middle = hit or (read if last - read >= PAGE_SIZE else None)
    context = {
        "last_event": last_event,
        "hit": hit,
        **_people(shown, actor),
        "examples": EXAMPLES if not last and _is_new_here(actor, shown) else {},
        "deliver_note": "" if shown.team.reaches_the_web() else FROM_MEMORY,
        "modes": _modes(actor),
        **topics_beside(shown),
        **_page_of(shown.messages.filter(number__lte=middle + PAGE_SIZE // 2) if middle else shown.messages.all()),
        "has_later": middle and middle + PAGE_SIZE // 2 < last,
        **_activity(shown, actor),
        **panel_context(shown),
    }
    return render(request, "chat/topic.html", context)


@page
def earlier(request: HttpRequest, actor: Actor, topic_id: UUID, number: int) -> HttpResponse:
    shown = find(Topic.objects.visible_to(actor), topic_id)
    context = {**_people(shown, actor), **_page_of(shown.messages.filter(number__lt=number))}
    return render(request, "chat/messages.html", context)


@page
def later(request: HttpRequest, actor: Actor, topic_id: UUID, number: int) -> HttpResponse:
    shown = find(Topic.objects.visible_to(actor), topic_id)
    found = list(_with_cards(shown.messages.filter(number__gt=number)).order_by("number")[: PAGE_SIZE + 1])
    context = {**_people(shown, actor), "conversation": found[:PAGE_SIZE], "has_later": len(found) > PAGE_SIZE}
    return render(request, "chat/messages.html", context)


@page
def heading(request: HttpRequest, actor: Actor, topic_id: UUID, template: str = "chat/heading.html") -> HttpResponse:
    shown = find(Topic.objects.visible_to(actor).select_related("team__lead"), topic_id)
    return render(request, template, _people(shown, actor))


@page
def message(request: HttpRequest, actor: Actor, message_id: UUID) -> HttpResponse:
    shown = find(_with_cards(Message.objects.visible_to(actor)), message_id)
    return render(
        request,
        "chat/message.html",
        {"message": shown, **(_people(shown.topic, actor) if "@" in fold(shown.text) else {})},
    )


@page
def activity(request: HttpRequest, actor: Actor, topic_id: UUID) -> HttpResponse:
    shown = find(Topic.objects.visible_to(actor), topic_id)
    return render(request, "chat/activity.html", {"topic": shown, **_activity(shown, actor)})


@page
def steps(request: HttpRequest, actor: Actor, turn_id: UUID) -> HttpResponse:
    turn = find(Turn.objects.visible_to(actor), turn_id)
    is_in_parts = turn.topic.messages.filter(turn=turn, kind=Message.Kind.TEXT).count() > 1
    return render(request, "chat/steps.html", {"turn": turn, "rounds": rounds_of(turn), "is_in_parts": is_in_parts})


def _people(shown: Topic, actor: Actor) -> dict[str, Any]:
    members, colleagues = list(shown.team.roster()), list(shown.team.colleagues_of(actor.user_id))
    return {
        "topic": shown,
        "team": shown.team,
        "members": members,
        "colleagues": colleagues,
        "everyone": EVERYONE[get_language() == "zh-hans"],
        "mentionable": [actor.name, *(one.name for one in members), *(one.username for one in colleagues)],
    }


def _is_new_here(actor: Actor, shown: Topic) -> bool:
    goals = Goal.objects.filter(workspace=actor.workspace_id)
    return shown.team.lead.can_manage_team and goals[: len(EXAMPLES)].count() < len(EXAMPLES)


def _modes(actor: Actor) -> list[dict[str, Any]]:
    withheld = Grant.withheld_from(actor.workspace_id)
    return [{"mode": mode, "advice": advice, "is_withheld": mode in withheld} for mode, advice in WHEN_TO_PICK.items()]


def _with_cards(messages: QuerySet[Message]) -> QuerySet[Message]:
    return messages.select_related("quote", "approval", "turn", "memory").prefetch_related("attachments")


def _page_of(messages: QuerySet[Message]) -> dict[str, Any]:
    latest = list(_with_cards(messages).order_by("-number")[: PAGE_SIZE + 1])
    return {"conversation": latest[:PAGE_SIZE][::-1], "has_earlier": len(latest) > PAGE_SIZE}


def _activity(shown: Topic, actor: Actor) -> dict[str, Any]:
    begun = shown.turns.live().exclude(state=Turn.State.QUEUED).select_related("agent", "assignment", "goal")
    return {"turns": list(begun.order_by("created_at")), "waits": waits_in(shown, actor)}
