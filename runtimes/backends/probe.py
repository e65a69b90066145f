"""Trying a profile with a real request, before anything relies on it."""

import time

from django.utils.translation import gettext as _

from runtimes.backends import backend_for
from runtimes.backends.base import Backend, BackendError, Prompt
from runtimes.tools.base import Definition
from runtimes.web import searching
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import Search
from yaoyao.core.errors import Invalid

MAX_SECONDS = 120
TRIES = 2

PING = Definition(
    "ping", "Send a word.", {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
)
_QUERY = "weather"
_PROMPT = Prompt(
    instructions="You test a connection by calling a tool.", task="Call the ping tool with the word hello."
)


class ProfileUnusable(Invalid):
    code = "profile_unusable"


class NoToolCall(ProfileUnusable):
    pass


def probe(profile: Profile) -> None:
    """Raise, naming the setting at fault, unless the model answers with a tool call and any search works."""
    deadline = time.monotonic() + MAX_SECONDS

    def watch(text: str) -> None:
        if time.monotonic() > deadline:
            raise BackendError(_("The model did not answer in {seconds} seconds.").format(seconds=MAX_SECONDS))

    try:
        backend = backend_for(profile)
        for _try in range(TRIES):
            if any(call.name == PING.name for call in backend.reply([_PROMPT], [PING], watch).calls):
                return _try_search(profile, backend)
    except BackendError as error:
        raise ProfileUnusable(error.reason, field=error.field) from None
    message = _("The model answers, but did not call a tool when asked to. Agents need one that does.")
    raise NoToolCall(message, field="model")


def _try_search(profile: Profile, backend: Backend) -> None:
    if profile.search == Search.PROVIDER:
        try:
            backend.search(_QUERY)
        except BackendError as error:
            raise ProfileUnusable(error.reason, field="search") from None
    elif profile.search:
        searching.search(profile, _QUERY)
