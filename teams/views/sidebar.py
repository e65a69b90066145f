from typing import Any
from uuid import UUID

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject

from teams.models import Team, Topic
from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.web.pages import page


def context(request: HttpRequest) -> dict[str, Any]:
    """The person's chats, read only by a page that shows them."""

    def load() -> list[Team]:
        user = request.user
        if not isinstance(user, User):
            return []
        return list(Team.objects.visible_to(person(user)).select_related("lead").order_by("created_at"))

    chats = SimpleLazyObject(load)
    return {"chats": chats, "has_archived_chats": lambda: any(chat.archived for chat in chats)}


def topics_beside(topic: Topic) -> dict[str, Any]:
    groups: dict[str, list[Topic]] = {"": []}
    for one in topic.team.topics.annotate(goal_status=F("goal__status")).order_by("-created_at"):
        groups.setdefault(one.group, []).append(one)
    return {"topic": topic, "team": topic.team, "topic_groups": list(groups.items())}


@page
def chats(request: HttpRequest, actor: Actor, topic_id: UUID) -> HttpResponse:
    return render(request, "chat/chats.html", topics_beside(find(Topic.objects.visible_to(actor), topic_id)))
