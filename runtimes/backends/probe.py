"""Trying a profile with a real request, before anything relies on it."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from artifacts.models import Artifact
from artifacts.storage import Blob
from runtimes.backends import backend_for
from runtimes.backends.base import Backend, BackendError, ExternalToolCall, NoTools, Step, ToolCall
from runtimes.backends.exchange import FIRST_PROMPT, PING, Exchange, Finding
from runtimes.web import searching
from teams.models.usage import Usage
from yaoyao.agents.actions.profiles import save_profile
from yaoyao.agents.actions.tool_servers import draft_tool_server, save_tool_server
from yaoyao.agents.models import Profile, ToolServer
from yaoyao.agents.tools import Search
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Invalid
from yaoyao.core.text import one_line, storable
from yaoyao.events.receipts import Result

MAX_SECONDS = 180
SLOW_SECONDS = 15
TRIES = 2

_QUERY = "weather"


class ProfileUnusable(Invalid):
    code = "profile_unusable"


class NoToolCall(ProfileUnusable):
    pass


@dataclass(frozen=True)
class Introduction:
    name: str = ""
    description: str = ""
    findings: Sequence[Finding] = ()

    def as_settings(self) -> dict[str, Any]:
        """The results of the test that are stored on the profile."""
        refuses_images = any(one.name == "image" and one.was_refused for one in self.findings)
        kept = [{"name": one.name, "works": one.works, "text": one.text} for one in self.findings]
        return {"last_test": kept, **({"takes_images": False} if refuses_images else {})}


def probe(profile: Profile) -> Introduction:
    """Test a profile. Raises, naming the setting at fault, unless the model calls a tool and any search works.

    A remote agent is given no work. It only has to accept our key, and its description of itself is returned.
    """
    try:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            if profile.is_remote:
                from runtimes.backends.a2a import A2aBackend

                card = A2aBackend(profile, _Trial(Path(folder))).introduce()
                return Introduction(one_line(storable(card.name), 60), one_line(storable(card.description), 500))
            return Introduction(findings=_try_tools(profile, Path(folder)))
    except BackendError as error:
        raise (NoToolCall if isinstance(error, NoTools) else ProfileUnusable)(error.reason, field=error.field) from None


def retest(actor: Actor, profile: Profile) -> Callable[[], Profile]:
    """Test a saved profile now, outside any transaction. Returns a function that records that it passed."""
    try:
        found = probe(profile).as_settings()
    except NoToolCall:
        save_profile(actor, profile.id, calls_tools=False)
        raise
    return lambda: save_profile(actor, profile.id, calls_tools=True, **found)


def connect_tool_server(
    actor: Actor, profile_id: UUID, server_id: UUID | None, **settings: Any
) -> Callable[[], ToolServer]:
    """Ask the server for its tools now, outside any transaction. Returns a function that saves it with those tools."""
    from runtimes.tools.connections import discover

    tools = discover(draft_tool_server(actor, profile_id, server_id, **settings))
    return lambda: save_tool_server(actor, profile_id, server_id, tools=tools, **settings)


def _try_tools(profile: Profile, folder: Path) -> list[Finding]:
    deadline = time.monotonic() + MAX_SECONDS

    def watch(text: str) -> None:
        if time.monotonic() > deadline:
            raise BackendError(_("The model did not answer in {seconds} seconds.").format(seconds=MAX_SECONDS))

    for _try in range(TRIES):
        trial = _Trial(folder)
        backend = backend_for(profile, trial)
        began, reply = time.monotonic(), backend.reply([FIRST_PROMPT], [PING], watch)
        calls = [*reply.calls, *(one.call for one in trial.steps if isinstance(one, ExternalToolCall))]
        if PING.name in {call.name for call in calls}:
            is_slow = time.monotonic() - began > SLOW_SECONDS
            findings = list(Exchange(profile, backend).after(reply, is_slow)) if profile.kind == "model" else []
            _try_search(profile, backend)
            return findings
    message = _("The model answers, but did not call a tool when asked to. Agents need one that does.")
    raise NoTools(message, "model_profile" if profile.model_profile else "model")


def _try_search(profile: Profile, backend: Backend) -> None:
    if profile.search == Search.PROVIDER:
        try:
            backend.search(_QUERY)
        except BackendError as error:
            raise ProfileUnusable(error.reason, field="search") from None
    elif profile.search:
        searching.search(profile, _QUERY)


@dataclass
class _Trial:
    """The host of a prompt that belongs to no turn. It has one tool, no files and no budget."""

    folder: Path
    grant: str = field(default_factory=secrets.token_urlsafe)
    needs_tools: bool = True
    steps: list[Step] = field(default_factory=list)

    def record(self, step: Step) -> None:
        self.steps.append(step)

    def use(self, call: ToolCall) -> Result:
        # Some programs ask permission for every tool, including ours.
        return {"ok": call.name == PING.name or f"_{PING.name}" in call.arguments}

    def show(self, paths: Sequence[str] | None = None) -> list[Artifact]:
        return []

    def written(self) -> list[Artifact]:
        return []

    def keep(self, changes: Mapping[str, Blob | None], refused: Sequence[str]) -> None:
        pass

    def keep_to_budget(self) -> None:
        pass

    def charge(self, usage: Usage) -> None:
        pass
