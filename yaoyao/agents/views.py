from dataclasses import asdict
from uuid import UUID

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from artifacts import sandbox
from runtimes.backends.probe import probe
from teams.goals.actions.authority import change_agent, change_profile
from yaoyao.agents.actions.agents import create_agent
from yaoyao.agents.actions.profiles import draft_profile
from yaoyao.agents.forms import AgentForm, ProfileForm
from yaoyao.agents.models import DEFAULT_PROFILE, Agent, Profile
from yaoyao.agents.providers import PROVIDERS
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Forbidden
from yaoyao.web.pages import page, posted, refusals_on


@page
def profiles(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = Profile.objects.all() if actor.is_staff else Profile.objects.granted_to(actor.workspace_id)
    return render(request, "agents/profiles.html", {"profiles": shown.order_by("name")})


@page
def edit_profile(request: HttpRequest, actor: Actor, profile_id: UUID | None = None) -> HttpResponse:
    if not actor.is_staff:
        raise Forbidden(_("Only admins can set up models."))
    profile = find(Profile.objects.all(), profile_id) if profile_id else None
    is_first = not Profile.objects.exists()
    suggested = {"provider": "openai", "model": PROVIDERS["openai"].model, "takes_images": True}
    initial = model_to_dict(profile) if profile else suggested
    form = ProfileForm(posted(request), initial=initial)
    if form.is_valid():
        settings = form.settings()
        settings["name"] = settings["name"] or (DEFAULT_PROFILE if is_first else settings["model"][:60])
        with refusals_on(form):
            probe(draft_profile(profile_id, **settings))
            saved = change_profile(actor, profile_id, calls_tools=True, **settings)
            messages.success(
                request, _("{model} is connected: it answered, and called a tool.").format(model=saved.model)
            )
            return redirect("home" if is_first else "profiles")
    presets = {name: asdict(provider) for name, provider in PROVIDERS.items()}
    context = {"form": form, "profile": profile, "presets": presets, "sandbox_problem": sandbox.problem()}
    return render(request, "agents/profile.html", context)


@page
def agents(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(
        request,
        "agents/agents.html",
        {
            "agents": Agent.objects.visible_to(actor)
            .select_related("profile", "created_by")
            .order_by("archived", "created_at")
        },
    )


@page
def edit_agent(request: HttpRequest, actor: Actor, agent_id: UUID | None = None) -> HttpResponse:
    agent = find(Agent.objects.visible_to(actor), agent_id) if agent_id else None
    if not agent and not Profile.objects.granted_to(actor.workspace_id).exists():
        return redirect("home")
    form = AgentForm(actor, posted(request), initial=model_to_dict(agent) if agent else None)
    if form.is_valid():
        fields = {**form.cleaned_data, "profile": form.cleaned_data["profile"].id}
        with refusals_on(form):
            saved = change_agent(actor, agent.id, **fields) if agent else create_agent(actor, **fields)
            messages.success(request, _("{name} is saved.").format(name=saved.name))
            return redirect("agents")
    return render(request, "agents/agent.html", {"form": form, "agent": agent})
