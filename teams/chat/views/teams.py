from typing import cast
from uuid import UUID

from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from teams.chat import presets
from teams.chat.actions import teams
from teams.chat.actions.teams import update_team
from teams.chat.forms import TeamForm
from teams.goals.examples import start_example
from teams.models import Team, Topic
from teams.models.chats import TopicQuerySet
from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.web.pages import page, posted, refusals_on
from yaoyao.web.request_context import WORKSPACE_COOKIE


@page
def home(request: HttpRequest, actor: Actor) -> HttpResponse:
    if WORKSPACE_COOKIE not in request.COOKIES and (usual := _usual_workspace(actor)):
        actor = person(cast(User, request.user), usual)
    if topic := _last_active(Topic.objects.visible_to(actor).filter(team__archived=False), actor):
        return redirect(topic)
    has_model = Profile.objects.granted_to(actor.workspace_id).exists()
    if actor.is_staff and not Profile.objects.exists():
        return redirect("new-profile")
    return render(request, "teams/welcome.html", {"has_model": has_model})


@page
def open_team(request: HttpRequest, actor: Actor, team_id: UUID) -> HttpResponse:
    topics = Topic.objects.visible_to(actor).filter(team=find(Team.objects.visible_to(actor), team_id))
    return redirect(_last_active(topics, actor) or "home")


@require_POST
@page
def starter_team(request: HttpRequest, actor: Actor) -> HttpResponse:
    return redirect("team", teams.create_starter_team(actor).id)


@require_POST
@page
def team_from_template(request: HttpRequest, actor: Actor, template: str) -> HttpResponse:
    return redirect("team", teams.create_team_from_template(actor, template).id)


@require_POST
@page
def direct_chat(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    return redirect("team", teams.open_direct_chat(actor, agent_id).id)


@page
def edit_team(request: HttpRequest, actor: Actor, team_id: UUID | None = None) -> HttpResponse:
    team = find(Team.objects.visible_to(actor), team_id) if team_id else None
    form = TeamForm(actor, posted(request), initial=model_to_dict(team) if team else None)
    if form.is_valid():
        fields = form.arguments()
        with refusals_on(form):
            saved = update_team(actor, team.id, **fields) if team else teams.create_team(actor, **fields)
            return redirect("team", saved.id)
    context = {
        "form": form,
        "edited": team,
        "agent_count": Agent.objects.visible_to(actor).filter(archived=False).count(),
        "templates": presets.TEMPLATES,
    }
    return render(request, "teams/team.html", context)


@require_POST
@page
def new_topic(request: HttpRequest, actor: Actor, team_id: UUID) -> HttpResponse:
    return redirect(teams.open_blank_topic(actor, team_id))


@require_POST
@page
def example(request: HttpRequest, actor: Actor, team_id: UUID) -> HttpResponse:
    return redirect(start_example(actor, team_id, request.POST.get("example", "")).topic)


def _usual_workspace(actor: Actor) -> UUID | None:
    """Where the person last wrote or, if they never have, where the newest team is."""
    theirs = Topic.objects.filter(team__workspace__people=actor.user_id)
    written = theirs.filter(messages__author_kind="person", messages__author_id=actor.id).order_by(
        "-messages__created_at"
    )
    places = (
        found.values_list("team__workspace", flat=True).first() for found in (written, theirs.order_by("-created_at"))
    )
    return next(filter(None, places), None)


def _last_active(topics: TopicQuerySet, actor: Actor) -> Topic | None:
    return topics.as_read_by(actor).order_by("archived", "-last_message_at").first()
