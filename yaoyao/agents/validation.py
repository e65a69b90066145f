"""Validates a profile's settings. Each error names the invalid field."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from yaoyao.agents.models import Profile, ToolServer
from yaoyao.agents.providers import PROVIDERS
from yaoyao.agents.tools import GOVERNED, WRITING, Permission, Search
from yaoyao.core.errors import Invalid

_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?", re.IGNORECASE)
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_HEADER = re.compile(r"[\w-]+", re.ASCII)
_OF_A_PROGRAM = ("preset", "command", "environment", "model_profile", "is_trusted", "reaches_network")
_NOT_FOR = {
    Profile.Kind.MODEL: _OF_A_PROGRAM,
    Profile.Kind.ACP: ("model", "base_url", "api_key", "takes_images"),
    Profile.Kind.A2A: (*_OF_A_PROGRAM, "model", "takes_images", "tools", "search", "sandbox_environment"),
}


def validate(profile: Profile, old: Profile, given: Mapping[str, Any]) -> None:
    if profile.kind != old.kind and not profile._state.adding:
        raise Invalid(_("Its kind cannot be changed. Add a new one, and move the agents to it."), field="kind")
    for field in _NOT_FOR[Profile.Kind(profile.kind)]:
        if given.get(field):
            raise Invalid(
                _("An entry of kind {kind} has no {field}.").format(kind=profile.kind, field=field), field=field
            )
    if profile.is_program:
        _check_program(profile)
        _check_secrets(given.get("environment", {}), old.environment_names, "environment", are_headers=False)
    elif profile.is_remote:
        _check_url(profile.base_url, "base_url", "https://agent.example.com")
    else:
        _check_model(profile)
    _check_key(given, "api_key", is_sent_elsewhere=profile.has_api_key and _differ(profile.url, old.url))
    _check_key(
        given, "search_key", is_sent_elsewhere=profile.has_search_key and _differ(profile.search_url, old.search_url)
    )
    _check_search(profile)
    _check_tools(profile)
    if (profile.input_price is None) != (profile.output_price is None):
        raise Invalid(_("Give both prices, or neither."), field="output_price")
    if profile.cached_input_price is not None and profile.input_price is None:
        raise Invalid(_("Give the prices of input and output too."), field="cached_input_price")
    for folder in set(profile.sandbox_environment) - set(old.sandbox_environment):
        _check_mount(folder)


def validate_tool_server(server: ToolServer, old: ToolServer, given: Mapping[str, Any]) -> None:
    if server.profile.is_remote:
        raise Invalid(_("A remote agent brings its own tools, and cannot be given any."))
    if bool(server.command) == bool(server.url):
        raise Invalid(_("Give either a command or a URL."), field="url")
    if server.url:
        _check_url(server.url, "url", "https://tools.example.com/mcp")
    else:
        _check_command(server.command)
    secrets = given.get("secrets", dict.fromkeys(old.secret_names))
    _check_secrets(secrets, old.secret_names, "secrets", are_headers=bool(server.url))
    if None in secrets.values() and _differ(server.url, old.url):
        raise Invalid(
            _("Saved secrets are never sent to another server. Enter the ones for this one."), field="secrets"
        )


def _check_model(profile: Profile) -> None:
    if not profile.model:
        raise Invalid(_("Name the model."), field="model")
    _check_url(profile.url, "base_url", PROVIDERS[profile.provider].url_example)
    if urlsplit(profile.url).path.rstrip("/").endswith("/chat/completions"):
        raise Invalid(_("Leave /chat/completions off the end of the base URL."), field="base_url")


def _check_program(profile: Profile) -> None:
    _check_command(profile.command)
    if profile.model_profile and profile.model_profile.kind != Profile.Kind.MODEL:
        raise Invalid(_("Choose a model, not a program or a remote agent."), field="model_profile")
    if profile.preset and not profile.model_profile:
        raise Invalid(_("Hermes needs a model. Connect one first, and choose it here."), field="model_profile")
    if any(profile.tools.get(tool, Permission.ALLOW) != Permission.ALLOW for tool in WRITING):
        message = _(
            "A program changes its copy of the files by itself, so writing them cannot be asked about or denied."
        )
        raise Invalid(message, field="tools")


def _check_command(command: str) -> None:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Invalid(_("The command cannot be read: {why}.").format(why=error), field="command") from None
    if not words:
        raise Invalid(_("Give the command that starts the program."), field="command")
    if "=" in words[0] or {"|", "&&", ";", ">", "<"} & {*words}:
        message = _("The command runs with no shell. Give one program and its arguments, and any variables below.")
        raise Invalid(message, field="command")


def _check_secrets(values: Mapping[str, str | None], saved: list[str], field: str, *, are_headers: bool) -> None:
    for place, (name, value) in enumerate(values.items(), 1):
        if not (_HEADER if are_headers else _VARIABLE).fullmatch(name) or (value is None and name not in saved):
            # The message does not quote the entry, which may be the secret itself.
            raise Invalid(_("Entry {n} is not a name and its value.").format(n=place), field=field)
        if value and are_headers and not (value.isascii() and value.isprintable()):
            raise Invalid(
                _("The value of {name} holds a character that it cannot have.").format(name=name), field=field
            )


def _differ(url: str, other: str) -> bool:
    return urlsplit(url).netloc != urlsplit(other).netloc


def _check_url(url: str, field: str, example: str) -> None:
    try:
        parts = urlsplit(url)
        is_web_address = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:
        is_web_address = False
    if not is_web_address:
        raise Invalid(_("The URL must look like {example}.").format(example=example), field=field)
    if parts.username or parts.query:
        raise Invalid(_("Leave credentials and parameters out of the URL; use the key field."), field=field)


def _check_key(given: Mapping[str, Any], field: str, *, is_sent_elsewhere: bool) -> None:
    key = given.get(field, "")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise Invalid(_("The key holds a space or a character that keys never have. Paste it again."), field=field)
    if is_sent_elsewhere and field not in given:
        raise Invalid(_("A saved key is never sent to another server. Enter the key for this one."), field=field)


def _check_search(profile: Profile) -> None:
    if profile.search == Search.PROVIDER and not PROVIDERS[profile.provider].searches:
        message = _("Only these providers search by themselves: {names}. Choose SearXNG or Tavily.")
        names = ", ".join(provider.label for provider in PROVIDERS.values() if provider.searches)
        raise Invalid(message.format(names=names), field="search")
    if profile.search == Search.TAVILY and not profile.has_search_key:
        raise Invalid(_("Tavily needs a key."), field="search_key")
    if profile.search == Search.SEARXNG or profile.search_url:
        _check_url(profile.search_url, "search_url", "https://search.example.com")


def _check_tools(profile: Profile) -> None:
    for tool, permission in profile.tools.items():
        if tool not in GOVERNED or permission not in Permission.values:
            message = _("“{tool}={permission}” is not known. Give allow, ask or deny for any of: {tools}.")
            raise Invalid(message.format(tool=tool, permission=permission, tools=", ".join(GOVERNED)), field="tools")
    for host in profile.private_hosts:
        if not _HOST.fullmatch(host):
            message = _("“{host}” is not a host such as wiki.internal or 10.0.0.5:8080.")
            raise Invalid(message.format(host=host), field="private_hosts")


def _check_mount(folder: str) -> None:
    path = Path(folder)
    if not (path.is_absolute() and path.is_dir()):
        message = _("“{folder}” is not the full path of a folder on this server.")
        raise Invalid(message.format(folder=folder), field="sandbox_environment")
    real = path.resolve()
    if any(own.is_relative_to(real) or real.is_relative_to(own) for own in settings.PRIVATE_FOLDERS):
        message = _("“{folder}” would show Yaoyao's own data to every command. Choose another folder.")
        raise Invalid(message.format(folder=folder), field="sandbox_environment")
