from dataclasses import asdict
from typing import Any
from uuid import UUID, uuid4

from django.contrib import messages
from django.db import transaction
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from artifacts import sandbox
from artifacts.skills.models import Skill
from runtimes.backends.probe import Introduction, NoToolCall, connect_tool_server, probe
from teams.reviews import reviewers
from yaoyao.agents.actions.agents import create_agent, give_missing_models, update_agent
from yaoyao.agents.actions.profiles import draft_profile, expect_admin, free_name, save_profile
from yaoyao.agents.actions.tool_servers import save_tool_server
from yaoyao.agents.forms import (
    AgentForm,
    AnyProfileForm,
    ProfileForm,
    ProgramForm,
    RemoteForm,
    ReviewerForm,
    ToolServerForm,
)
from yaoyao.agents.models import NO_PROFILE, Agent, Profile
from yaoyao.agents.providers import PROVIDERS, TAKES_IMAGES
from yaoyao.core.actors import Actor
from yaoyao.core.db import as_id, find, reread, with_ids
from yaoyao.web.pages import page, posted, refusals_on

_PAGES: dict[str, tuple[type[AnyProfileForm], str]] = {
    Profile.Kind.MODEL: (ProfileForm, "agents/profile.html"),
    Profile.Kind.ACP: (ProgramForm, "agents/program.html"),
    Profile.Kind.A2A: (RemoteForm, "agents/remote.html"),
}


@page
def profiles(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = Profile.objects.all() if actor.is_staff else Profile.objects.granted_to(actor.workspace_id)
    shown = shown.select_related("model_profile").prefetch_related("tool_servers").order_by("name")
    reviewer, candidates = reviewers.chosen(actor.workspace_id), reviewers.candidates(actor.workspace_id)
    form = ReviewerForm(candidates, reviewer, posted(request))
    if form.is_bound:
        expect_admin(actor)
    if form.is_valid():
        with refusals_on(form):
            reviewers.choose(actor, with_ids(form.cleaned_data)["profile"])
            messages.success(request, _("The reviewer model is saved."))
            return redirect("profiles")
    context = {"reviewer": reviewer, "candidates": candidates, "suggested": reviewers.suggested(actor.workspace_id)}
    return render(request, "agents/profiles.html", {"profiles": shown, "form": form, **context})


@page
def edit_profile(
    request: HttpRequest, actor: Actor, profile_id: UUID | None = None, kind: str = Profile.Kind.MODEL
) -> HttpResponse:
    expect_admin(actor)
    profile = find(Profile.objects.all(), profile_id) if profile_id else None
    kind = profile.kind if profile else kind
    form_class, template = _PAGES[kind]
    form = form_class(posted(request), initial=_as_typed(profile) if profile else _suggested(kind))
    if form.is_valid():
        is_first = not Profile.objects.exists()
        with refusals_on(form):
            if is_tested := form.needs_a_test():
                saved = _test_and_save(request, actor, form, profile, kind)
            else:
                saved = save_profile(actor, profile_id, **form.settings())
                messages.success(request, _("{name} is saved.").format(name=saved.name))
            if (profile is None or profile.for_everyone) and not saved.for_everyone:
                messages.info(
                    request, _("Only your own workspace may use it. Grant it to others in Admin, under Models.")
                )
            if not is_first:
                return redirect(reverse("profiles", query={"tested": saved.name} if is_tested else None))
            return redirect("home")
    presets = {name: asdict(provider) for name, provider in PROVIDERS.items()}
    context = {"form": form, "profile": profile, "presets": presets, "takes_images": TAKES_IMAGES}
    return render(request, template, {**context, "sandbox_problem": sandbox.problem()})


@page
def edit_tool_server(
    request: HttpRequest, actor: Actor, profile_id: UUID, server_id: UUID | None = None
) -> HttpResponse:
    expect_admin(actor)
    profile = find(Profile.objects.local(), profile_id)
    server = find(profile.tool_servers.all(), server_id) if server_id else None
    form = ToolServerForm(server, posted(request))
    if form.is_valid():
        with refusals_on(form, url="address", command="address"):
            given = form.settings()
            if server and "untested" in request.POST:
                save_tool_server(actor, profile_id, server_id, **given)
                return redirect("profiles")
            saved = connect_tool_server(actor, profile_id, server_id, **given)()
            messages.success(request, _("{name} is connected, and saved.").format(name=saved.name))
            has_new_tools = saved.tools.keys() - (server.tools if server else {}).keys()
            return redirect("tool-server", profile_id, saved.id) if has_new_tools else redirect("profiles")
    return render(request, "agents/tool_server.html", {"form": form, "profile": profile, "server": server})


@page
def agents(request: HttpRequest, actor: Actor) -> HttpResponse:
    if profile_id := as_id(request.POST.get("profile", "")):
        give_missing_models(actor, profile_id)
        return redirect("agents")
    listed = Agent.objects.visible_to(actor).select_related("profile", "created_by").order_by("archived", "created_at")
    without_model = [agent for agent in listed if agent.profile_id == NO_PROFILE]
    offered = Profile.objects.granted_to(actor.workspace_id).default() if without_model else None
    return render(request, "agents/agents.html", {"agents": listed, "without_model": without_model, "offered": offered})


@page
def edit_agent(request: HttpRequest, actor: Actor, agent_id: UUID | None = None) -> HttpResponse:
    agent = find(Agent.objects.visible_to(actor), agent_id) if agent_id else None
    if not agent and not Profile.objects.granted_to(actor.workspace_id).exists():
        return redirect("home")
    skills = [skill.name for skill in Skill.objects.available_in(actor.workspace_id)]
    form = AgentForm(actor, posted(request), skills=skills, initial=model_to_dict(agent) if agent else None)
    if form.is_valid():
        fields = with_ids(form.changes if agent else form.cleaned_data)
        with refusals_on(form):
            saved = update_agent(actor, agent.id, **fields) if agent else create_agent(actor, **fields)
            messages.success(request, _("{name} is saved.").format(name=saved.name))
            return redirect("agents")
    return render(request, "agents/agent.html", {"form": form, "agent": agent})


def _as_typed(profile: Profile) -> dict[str, Any]:
    sealed = {
        "api_key": profile.sealed_api_key,
        "remove_key": profile.sealed_api_key,
        "search_key": profile.sealed_search_key,
        "environment": profile.sealed_environment,
    }
    derived = {"confinement": profile.confinement, "environment": profile.environment_names}
    return {**model_to_dict(profile), **derived, AnyProfileForm.SEALED: sealed}


def _suggested(kind: str) -> dict[str, Any]:
    if kind == Profile.Kind.ACP:
        model = Profile.objects.of_models().default()
        return {"preset": Profile.Preset.HERMES, "model_profile": model, "confinement": Profile.Confinement.CONFINED}
    return {"provider": "openai", "model": PROVIDERS["openai"].model, "takes_images": True}


def _test_and_save(request: HttpRequest, actor: Actor, form: AnyProfileForm, old: Profile | None, kind: str) -> Profile:
    profile_id, settings = old.id if old else None, {"name": "", **form.settings(), "kind": kind}
    # An omitted name is derived from the other settings, so they must be validated first.
    draft = draft_profile(profile_id, **{**settings, "name": settings["name"] or uuid4().hex})
    draft.name = settings["name"] or (old.name if old else free_name(draft))
    try:
        introduction, news = probe(draft), _("{name} is connected: it answered, and called a tool.")
        calls_tools = True
    except NoToolCall:
        if kind != Profile.Kind.ACP or draft.preset:
            raise
        introduction, news = (
            Introduction(),
            _("{name} answers, but called no tool. It can be a member, but not manage."),
        )
        calls_tools = False
    if draft.is_remote:
        news = _("{name} is connected: its card is in order, and it let us in.")

    if not settings["name"]:
        settings["name"] = reread(Profile, old.id).name if old else free_name(draft, introduction.name)
    with transaction.atomic():
        saved = save_profile(actor, profile_id, calls_tools=calls_tools, **{**settings, **introduction.as_settings()})
        if form.cleaned_data.get("also_an_agent") and not old and saved.is_granted_to(actor.workspace_id):
            create_agent(actor, name=saved.name, instructions=introduction.description, profile=saved.id)
    messages.success(request, news.format(name=saved.model or saved.name))
    for finding in introduction.findings:
        if finding.works is False:
            messages.warning(request, finding.text)
    return saved
