import os
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from itertools import chain, count
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from yaoyao.accounts import hooks
from yaoyao.accounts.access import lock, lock_all, person, withdraw_authorisation
from yaoyao.accounts.models import User, Workspace
from yaoyao.agents.models import DEFAULT_PROFILE, Profile
from yaoyao.agents.providers import COMPATIBLE, PROVIDERS, takes_images
from yaoyao.agents.serializers import AgentSerializer, ProfileSerializer, ProfileSettingsSerializer
from yaoyao.agents.tools import Search
from yaoyao.agents.validation import validate
from yaoyao.core import crypto
from yaoyao.core.actors import Actor
from yaoyao.core.db import check_fields, find, represent
from yaoyao.core.errors import Conflict, Forbidden, Invalid
from yaoyao.events import log

HERMES_COMMAND = "hermes acp"
_SECRETS = ("api_key", "search_key", "environment")


def draft_profile(profile_id: UUID | None, **settings: Any) -> Profile:
    """Returns the profile with these settings applied and validated, but not saved."""
    profile = find(Profile.objects.all(), profile_id) if profile_id else Profile()
    old = copy(profile)
    for name, value in settings.items():
        setattr(profile, name, value)
    if profile.preset:
        profile.command = profile.command or HERMES_COMMAND
        profile.model_profile = profile.model_profile or Profile.objects.of_models().default()
    if profile.model_profile:
        profile.max_running_turns = profile.max_running_turns or profile.model_profile.max_running_turns
    check_fields(profile)
    if profile.search != Search.TAVILY:
        profile.search_key = ""
    validate(profile, old, settings)
    if profile.provider != old.provider and PROVIDERS[profile.provider].is_local:
        profile.max_running_turns = profile.max_running_turns or 1
    if profile.model != old.model:
        profile.takes_images = settings.get("takes_images", takes_images(profile.model))
    if settings.keys() & {"provider", "model", "base_url", "context_window", "last_test"}:
        profile.learnt_window = None
    return profile


def free_name(profile: Profile, own_name: str = "") -> str:
    """Returns an unused name for a profile that was given none. `own_name` is the name that its agent reports."""
    taken = set(Profile.objects.values_list("name", flat=True))
    if profile.kind == Profile.Kind.MODEL:
        wanted = profile.model if taken else DEFAULT_PROFILE
    else:
        program = "Hermes" if profile.preset else PurePath(profile.command.partition(" ")[0]).name
        wanted = " ".join((own_name or program or urlsplit(profile.base_url).netloc).replace("@", "").split())
    numbered = (f"{wanted[:56]} {number}" for number in count(2))
    return next(name for name in chain([wanted[:60]], numbered) if name not in taken)


@transaction.atomic
def save_profile(
    actor: Actor | None,
    profile_id: UUID | None,
    *,
    workspaces: Iterable[Workspace | UUID] | None = None,
    **settings: Any,
) -> Profile:
    """Create or change a profile, as an admin or, with no actor, as the server."""
    if actor:
        expect_admin(actor)
    everyone = lock_all()
    old = find(Profile.objects.all(), profile_id) if profile_id else None
    had_it = _holders(old, everyone) if old else set()
    before = represent(ProfileSettingsSerializer, old) if old else None
    profile = draft_profile(profile_id, **settings)
    if actor and _privileges(profile) - _privileges(old) and profile.for_everyone and "for_everyone" not in settings:
        profile.for_everyone = False
        workspaces = [own_workspace(actor)] if workspaces is None else workspaces
    profile.save()
    if old and (old.is_trusted, old.reaches_network) > (profile.is_trusted, profile.reaches_network):
        # Programs that are already running have more access than the profile now allows.
        profile.agents.update(config_version=F("config_version") + 1)
    if workspaces is not None:
        profile.workspaces.set(workspaces)  # type: ignore[arg-type]

    has_it = _holders(profile, everyone)
    for workspace_id in had_it | has_it:
        editor = replace(actor, workspace_id=workspace_id, kind="admin") if actor else Actor.server(workspace_id)
        if workspace_id in has_it:
            log.record(editor, "profile.saved", represent(ProfileSerializer, profile))
        else:
            withdraw_authorisation(workspace_id)
            log.record(editor, "profile.removed", {"id": profile.id, "name": profile.name})
    data = log.with_changes(before, represent(ProfileSettingsSerializer, profile))
    if old and (replaced := [name for name in _SECRETS if _is_new_secret(old, name, settings.get(name))]):
        data["new_secrets"] = replaced
    # The server saves the environment's model at each start, which is recorded only if it has changed.
    if (actor or data.get("was", True) or "new_secrets" in data) and (author := actor or _environment()):
        log.record(replace(author, kind="admin"), "profile.saved", data, log.STAFF)
    hooks.authority_changed(None)
    return profile


@transaction.atomic
def delete_profile(actor: Actor, profile_id: UUID) -> None:
    """Deletes a profile with its keys and tool servers.

    Its agents stop, and have no model until someone chooses one.
    """
    expect_admin(actor)
    everyone, actor = lock_all(), replace(actor, kind="admin")
    profile = find(Profile.objects.all(), profile_id)
    if borrower := Profile.objects.filter(model_profile=profile).first():
        message = _("The program “{name}” runs on this model. Give it another, or remove it first.")
        raise Conflict(message.format(name=borrower.name))
    for agent in profile.agents.all():
        before = represent(AgentSerializer, agent)
        agent.change(profile=Profile.none(), config_version=agent.config_version + 1)
        changed = log.with_changes(before, represent(AgentSerializer, agent))
        lock(Actor.server(agent.workspace_id))
        log.record(replace(actor, workspace_id=agent.workspace_id), "agent.updated", changed)
    removed = {"id": profile.id, "name": profile.name}
    for workspace_id in _holders(profile, everyone):
        log.record(replace(actor, workspace_id=workspace_id), "profile.removed", removed)
    for server in profile.tool_servers.all():
        log.record(actor, "tool_server.removed", {"id": server.id, "name": server.name}, log.STAFF)
    log.record(actor, "profile.removed", removed, log.STAFF)
    profile.delete()
    hooks.authority_changed(None)


@transaction.atomic
def share_profiles(actor: Actor, owner: User, gets_them: bool) -> None:
    """Give the actor's workspace the profiles that are granted to everyone, or take them away."""
    expect_admin(actor)
    lock(actor)
    granted = Profile.objects.granted_to(actor.workspace_id)
    had = set(granted.all())
    workspace = Workspace.objects.filter(id=actor.workspace_id, gets_shared_profiles=not gets_them)
    if not workspace.update(gets_shared_profiles=gets_them):
        return
    data = {"id": owner.pk, "name": owner.username, "gets_shared_profiles": gets_them}
    log.record(actor, "user.updated", log.with_changes({"gets_shared_profiles": not gets_them}, data), log.STAFF)
    for profile in had.symmetric_difference(granted.all()):
        if gets_them:
            log.record(actor, "profile.saved", represent(ProfileSerializer, profile))
        else:
            withdraw_authorisation(actor.workspace_id)
            log.record(actor, "profile.removed", {"id": profile.id, "name": profile.name})
    hooks.authority_changed(actor.workspace_id)


@transaction.atomic
def grant_profiles(by: User, user: User, granted: Iterable[Profile]) -> None:
    """Sets the profiles that are granted to the user's workspace individually, rather than to everyone."""
    workspace_id = person(user).workspace_id
    had = set(Profile.objects.filter(workspaces=workspace_id))
    for profile in had.symmetric_difference(granted):
        others = list(profile.workspaces.exclude(id=workspace_id))
        save_profile(person(by), profile.id, workspaces=[*others, *([] if profile in had else [workspace_id])])


def learn_window(profile_id: UUID, tokens: int) -> None:
    """Saves the context window learnt when the endpoint refused a request as too long.

    The value is not a setting, so no event is recorded.
    """
    Profile.objects.filter(id=profile_id).update(learnt_window=tokens)


def own_workspace(actor: Actor) -> UUID:
    """Returns the id of the workspace that the actor owns. An admin may be acting in a colleague's workspace."""
    return Workspace.objects.filter(owner=actor.user_id).values_list("id", flat=True).get()


def save_default_profile(settings: Mapping[str, Any], name: str = DEFAULT_PROFILE) -> Profile:
    """Creates or updates the named profile, `default` unless given.

    It keeps the grants and limits that an admin set.
    """
    existing = Profile.objects.of_models().filter(name=name).values_list("id", flat=True).first()
    return save_profile(None, existing, **{**settings, "name": name})


def settings_from_environment(environ: Mapping[str, str] = os.environ) -> dict[str, Any] | None:
    model, base_url, key = (environ.get(f"YAOYAO_MODEL{name}", "").strip() for name in ("", "_BASE_URL", "_API_KEY"))
    if not model:
        if base_url:
            raise Invalid(_("YAOYAO_MODEL_BASE_URL is set, so YAOYAO_MODEL must name the model."))
        return None
    if base_url:
        return {
            "provider": COMPATIBLE,
            "model": model,
            "base_url": base_url,
            "api_key": key,
            **tool_settings_from(environ),
        }

    name, _colon, model = model.partition(":")
    named = [candidate for candidate, provider in PROVIDERS.items() if not provider.is_generic]
    if name not in named or not model:
        message = _("YAOYAO_MODEL must be provider:model, with one of {names}, unless YAOYAO_MODEL_BASE_URL is set.")
        raise Invalid(message.format(names=", ".join(named)))
    variable = PROVIDERS[name].key_variable
    key = key or environ.get(variable, "").strip()
    if variable and not key:
        raise Invalid(_("YAOYAO_MODEL needs a key: set {variable} or YAOYAO_MODEL_API_KEY.").format(variable=variable))
    return {
        "provider": name,
        "model": model,
        "base_url": _own_url(name, environ),
        "api_key": key,
        **tool_settings_from(environ),
    }


def reviewer_from_environment(
    main: Mapping[str, Any], environ: Mapping[str, str] = os.environ
) -> dict[str, Any] | None:
    """Reads the review model's settings from the environment.

    A model name without a provider uses the main connection. The main API key is never sent to another endpoint.
    """
    model, base_url, key = (
        environ.get(f"YAOYAO_REVIEW_MODEL{name}", "").strip() for name in ("", "_BASE_URL", "_API_KEY")
    )
    if not model:
        if base_url:
            raise Invalid(_("YAOYAO_REVIEW_MODEL_BASE_URL is set, so YAOYAO_REVIEW_MODEL must name the model."))
        return None
    if base_url:
        return {"provider": COMPATIBLE, "model": model, "base_url": base_url, "api_key": key}
    name, _colon, rest = model.partition(":")
    has_provider = bool(rest) and name in PROVIDERS and not PROVIDERS[name].is_generic
    if not has_provider or name == main["provider"]:
        connection = {"provider": main["provider"], "base_url": main["base_url"], "api_key": key or main["api_key"]}
        return {**connection, "model": rest if has_provider else model}
    variable = PROVIDERS[name].key_variable
    key = key or environ.get(variable, "").strip()
    if variable and not key:
        message = _("YAOYAO_REVIEW_MODEL needs a key: set {variable} or YAOYAO_REVIEW_MODEL_API_KEY.")
        raise Invalid(message.format(variable=variable))
    return {"provider": name, "model": rest, "base_url": _own_url(name, environ), "api_key": key}


def _own_url(provider: str, environ: Mapping[str, str]) -> str:
    variable = PROVIDERS[provider].url_variable
    url = environ.get(variable, "").strip()
    if variable and not url:
        raise Invalid(
            _("The provider {name} needs an address: set {variable}.").format(name=provider, variable=variable)
        )
    return url


def tool_settings_from(environ: Mapping[str, str]) -> dict[str, Any]:
    """Reads the tool and price settings from the environment. Settings that it omits stay as an admin saved them."""

    def items(text: str) -> list[str]:
        return [item.strip() for item in text.split(",") if item.strip()]

    readers: dict[str, Callable[[str], object]] = {
        "tools": lambda text: {item.partition("=")[0]: item.partition("=")[2] or "allow" for item in items(text)},
        "search": str.lower,
        "search_url": str,
        "search_key": str,
        "input_price": str,
        "output_price": str,
        "cached_input_price": str,
        "context_window": str,
        "max_output_tokens": str,
        "reasoning_effort": str.lower,
        "private_hosts": items,
        "sandbox_environment": items,
    }
    given = {name: environ.get(f"YAOYAO_{name.upper()}", "").strip() for name in readers}
    return {name: readers[name](text) for name, text in given.items() if text}


def expect_admin(actor: Actor) -> None:
    if not actor.is_staff:
        raise Forbidden(_("Only admins can set up models."))


def _is_new_secret(old: Profile, name: str, given: object) -> bool:
    try:
        return bool(given) and given != getattr(old, name)
    except crypto.Unreadable:
        return True


def _environment() -> Actor | None:
    """Returns the actor that the audit trail names for a change made by environment variables.

    Before set-up there is no audit trail, and the result is None.
    """
    workspace_id = Workspace.objects.filter(owner__is_staff=True).values_list("id", flat=True).first()
    return replace(Actor.server(workspace_id), name=_("The server's environment")) if workspace_id else None


def _privileges(profile: Profile | None) -> set[str]:
    """Returns the privileges that anyone who may use this program gains through it."""
    if profile is None:
        return set()
    lent = profile.model_profile
    has = {
        "the server's keys": profile.is_trusted,
        "its own keys": bool(profile.sealed_environment),
        "a model that is not for everyone": bool(lent and not lent.for_everyone),
    }
    return {name for name, is_there in has.items() if is_there}


def _holders(profile: Profile, everyone: list[UUID]) -> set[UUID]:
    sharing = Workspace.objects.filter(id__in=everyone if profile.for_everyone else [], gets_shared_profiles=True)
    return {*sharing.values_list("id", flat=True), *profile.workspaces.values_list("id", flat=True)}
