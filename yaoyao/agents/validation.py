"""Whether a profile's settings make sense. Each refusal names the field at fault."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from yaoyao.agents.models import Profile
from yaoyao.agents.providers import PROVIDERS
from yaoyao.agents.tools import GOVERNED, Permission, Search
from yaoyao.core.errors import Invalid

_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?", re.IGNORECASE)


def validate(profile: Profile, old: Profile, given: Mapping[str, Any]) -> None:
    _check_url(profile.url, "base_url")
    if urlsplit(profile.url).path.rstrip("/").endswith("/chat/completions"):
        raise Invalid(_("Leave /chat/completions off the end of the base URL."), field="base_url")
    _check_key(given, "api_key", is_sent_elsewhere=profile.has_api_key and _differ(profile.url, old.url))
    _check_key(
        given, "search_key", is_sent_elsewhere=profile.has_search_key and _differ(profile.search_url, old.search_url)
    )
    _check_search(profile)
    _check_tools(profile)
    if (profile.input_price is None) != (profile.output_price is None):
        raise Invalid(_("Give both prices, or neither."), field="output_price")
    for folder in set(profile.sandbox_environment) - set(old.sandbox_environment):
        _check_mount(folder)


def _differ(url: str, other: str) -> bool:
    return urlsplit(url).netloc != urlsplit(other).netloc


def _check_url(url: str, field: str) -> None:
    try:
        parts = urlsplit(url)
        is_web_address = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:
        is_web_address = False
    if not is_web_address:
        of_search = _("The search URL must look like https://search.example.com.")
        raise Invalid(
            of_search if field == "search_url" else _("The base URL must look like https://example.com/v1."),
            field=field,
        )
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
        _check_url(profile.search_url, "search_url")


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
    if settings.DATA_DIR.is_relative_to(path.resolve()) or path.resolve().is_relative_to(settings.DATA_DIR):
        message = _("“{folder}” would show Yaoyao's own data to every command. Choose another folder.")
        raise Invalid(message.format(folder=folder), field="sandbox_environment")
