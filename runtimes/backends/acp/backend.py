"""The `acp` back end: a local program, started anew for each prompt, since it keeps the first grant that it sees."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from acp.schema import PromptResponse
from django.utils.translation import gettext as _

from runtimes.backends.acp import hermes
from runtimes.backends.acp.home import Home
from runtimes.backends.acp.run import Run, Wording
from runtimes.backends.base import (
    BackendError,
    ExternalText,
    ExternalToolCall,
    Host,
    Prompt,
    Reply,
    Step,
    ToolResult,
    Watch,
)
from runtimes.backends.model import ModelBackend
from runtimes.backends.outside import as_text, interrupted, unanswered
from runtimes.programs.process import ProgramFailed
from runtimes.tools.base import Definition
from teams.models.usage import Usage
from yaoyao.agents.models import Profile
from yaoyao.agents.windows import Window
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.outages import is_outage
from yaoyao.core.text import one_line
from yaoyao.process import heartbeat

MAX_DEEDS_RETOLD = 30


class AcpBackend:
    def __init__(self, profile: Profile, host: Host) -> None:
        self.profile, self.host = profile, host
        self.model = ModelBackend(profile.model_profile) if profile.model_profile else None
        self.window = self.model.window if self.model else Window()

    def reply(self, steps: Sequence[Step], tools: Sequence[Definition], watch: Watch) -> Reply:
        return self._prompt(lambda told: _wording(steps, told), tools, watch)

    def answer(self, prompt: Prompt, schema: dict[str, Any], watch: Watch) -> Reply:
        if self.model:
            return self.model.answer(prompt, schema, watch)
        text = f"{as_text(prompt, prompt.history)}\n\nUse no tool. The object's JSON Schema: {json.dumps(schema)}"
        return self._prompt(lambda told: text, [], watch)

    def search(self, query: str) -> tuple[Reply, list[dict[str, str]]]:
        raise BackendError(_("A program cannot search through a provider."))

    def has_price(self) -> bool:
        return self.model.has_price() if self.model else self.profile.cost_of(0, 0) is not None

    def take_aborted(self) -> Usage:
        return self.model.take_aborted() if self.model else Usage()

    def abandon(self, steps: Sequence[Step]) -> None:
        """There is nothing to cancel: the program ended when its prompt did."""

    def _prompt(self, wording: Wording, tools: Sequence[Definition], watch: Watch) -> Reply:
        if unanswered(self.host.steps):
            raise interrupted()
        home = Home(self.host.folder)
        with home.opened():
            run = Run(self.profile, self.host, home, self.model, tools)
            try:
                try:
                    answer = run.prompt(wording, watch)
                except BaseException:
                    # As with a model, the program's files are kept after a failure or a spent budget. After a stop, the
                    # host refuses.
                    if run.client.is_prompted:
                        with suppress(Refusal, OSError), heartbeat.paused():
                            run.client.collect()
                    raise
                run.client.collect()
                return self._reply(run, answer)
            except (ProgramFailed, LimitExceeded, OSError) as error:
                if is_outage(error):
                    raise
                raise self._explained(run, error) from None

    def _reply(self, run: Run, answer: PromptResponse | None) -> Reply:
        reply = run.client.speech.as_reply()
        # A lent model's calls were charged as they were made.
        reply = reply if run.relay else run.meter.charged(reply, self.profile)
        if run.client.held or not answer:
            return reply.model_copy(update={"calls": [run.client.held]})
        if failure := self._failure(run, answer, reply.text):
            # What the program streamed was its model's error message, not a reply.
            self.host.record(ExternalText())
            raise failure
        return reply.model_copy(update={"cut_off": answer.stop_reason == "max_tokens"})

    def _failure(self, run: Run, answer: PromptResponse, said: str) -> BackendError | None:
        if run.relay and run.relay.failure:
            return run.relay.failure
        names = {"profile": self.profile.name, "reason": answer.stop_reason, "said": one_line(said, 240)}
        if answer.stop_reason not in {"end_turn", "max_tokens"}:
            return BackendError(_("The program “{profile}” gave up ({reason}). {said}").format(**names).strip())
        if run.is_hermes and not (run.meter.tokens or (run.relay and run.relay.was_called)):
            return BackendError(_("The model “{profile}” failed. ({said})").format(**names))
        return run.without_tools() if self.host.needs_tools and not run.listener.was_listed else None

    def _explained(self, run: Run, error: Exception) -> BackendError:
        if run.relay and run.relay.failure:
            return run.relay.failure
        if run.client.is_prompted:
            message = _("The program “{profile}” failed. {why}")
            return BackendError(message.format(profile=self.profile.name, why=error), "command")
        message = _("The program “{profile}” did not start. {why}")
        advice = [
            hermes.how_to_install() if self.profile.preset else "",
            "" if self.profile.is_trusted else _("If it needs files outside its installation, add their folder."),
        ]
        return BackendError(
            " ".join([message.format(profile=self.profile.name, why=error), *filter(None, advice)]), "command"
        )


def _wording(steps: Sequence[Step], told: int | None) -> str:
    opening, last = steps[0], steps[-1]
    assert isinstance(opening, Prompt)
    if not isinstance(last, ToolResult):
        return as_text(
            opening, [one for one in opening.history if told is None or (one.number > told and not one.is_own)]
        )
    news = f"Your call waited for a person, who has answered: {_told(last)}\nGo on with your work."
    if told is not None:
        return news
    done = [_told(step) for step in steps[:-1] if isinstance(step, ExternalToolCall | ToolResult)][-MAX_DEEDS_RETOLD:]
    earlier = ["You have made these calls already:", *(one_line(line, 600) for line in done)] if done else []
    return "\n\n".join([as_text(opening, opening.history), *earlier, news])


def _told(step: ExternalToolCall | ToolResult) -> str:
    return f"{step.call.name} {one_line(step.call.arguments, 300)} gave {json.dumps(step.result, ensure_ascii=False)}"
