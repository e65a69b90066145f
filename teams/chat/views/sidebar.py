from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from teams.models import Team, Topic
from teams.overview.inbox import Item, inbox
from yaoyao.accounts.models import User, Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.events import log
from yaoyao.web.pages import ACTOR, page


@dataclass
class Surroundings:
    """The data for the layout around every page. Each part is loaded only by a page that shows it."""

    actor: Actor
    user: User

    @cached_property
    def last_event(self) -> int:
        return log.last_seq(self.actor.workspace_id)

    @cached_property
    def workspaces(self) -> list[Workspace]:
        return self.user.workspaces_in_order

    @property
    def workspace(self) -> Workspace | None:
        return next((one for one in self.workspaces if one.id == self.actor.workspace_id), None)

    @property
    def is_owner(self) -> bool:
        return bool(self.workspace and self.workspace.owner_id == self.user.pk)

    @cached_property
    def chats(self) -> list[Team]:
        return list(Team.objects.visible_to(self.actor).select_related("lead").order_by("created_at"))

    @property
    def has_archived_chats(self) -> bool:
        return any(chat.archived for chat in self.chats)

    @cached_property
    def unread(self) -> set[UUID]:
        """The ids of the topics with unread messages, and of their chats."""
        topics: Any = Topic.objects.visible_to(self.actor).filter(archived=False).as_read_by(self.actor)
        return {
            one for pair in topics.filter(last_message__gt=F("read_through")).values_list("id", "team") for one in pair
        }

    @cached_property
    def inbox(self) -> list[Item]:
        return inbox(self.actor, everywhere=True)


def context(request: HttpRequest) -> dict[str, Any]:
    actor, user = request.META.get(ACTOR), getattr(request, "user", None)
    return {"around": Surroundings(actor, user)} if actor and isinstance(user, User) else {}


def topics_beside(topic: Topic) -> dict[str, Any]:
    groups: dict[str, list[Topic]] = {"": []}
    archived: list[Topic] = []
    topics = topic.team.topics.filter(is_being_deleted=False)
    for one in topics.annotate(goal_status=F("goal__status")).order_by("-created_at"):
        (archived if one.archived else groups.setdefault(one.group, [])).append(one)
    return {"topic": topic, "team": topic.team, "topic_groups": list(groups.items()), "archived_topics": archived}


@page
def chats(request: HttpRequest, actor: Actor, topic_id: UUID | None = None) -> HttpResponse:
    beside = topics_beside(find(Topic.objects.visible_to(actor), topic_id)) if topic_id else {}
    return render(request, "chat/chats.html", {**beside, "here": request.GET.get("here")})
