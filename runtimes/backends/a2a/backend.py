"""The `a2a` back end: an agent on another server. It is sent a prompt and files, and sends back words and files."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from a2a import types
from a2a.types import TaskState
from a2a.utils.errors import TaskNotFoundError
from django.utils.translation import gettext as _

from artifacts.storage import Blob
from runtimes.backends.a2a import parts, remote
from runtimes.backends.a2a.remote_task import RemoteTask
from runtimes.backends.base import (
    BackendError,
    ExternalText,
    ExternalToolCall,
    Host,
    InDoubt,
    Misconfigured,
    Prompt,
    Reply,
    Sent,
    Step,
    ToolCall,
    ToolResult,
    Unavailable,
    Watch,
)
from runtimes.backends.outside import as_text, interrupted, unanswered
from runtimes.tools.base import Definition
from runtimes.tools.writing import AskUser
from teams.models.usage import Usage
from teams.turns.actions.turns import TurnOver
from yaoyao.agents.models import Profile
from yaoyao.agents.windows import Window
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, storable
from yaoyao.process import heartbeat
from yaoyao.process.event_loop import spawn
from yaoyao.process.thread_bridge import ThreadBridge

CANCEL_SECONDS = 5
NO_TASK = "yaoyao-connection-test"


class A2aBackend:
    window = Window()

    def __init__(self, profile: Profile, host: Host) -> None:
        self.profile, self.host = profile, host

    def reply(self, steps: Sequence[Step], tools: Sequence[Definition], watch: Watch) -> Reply:
        opening, pending, bridge = steps[0], unanswered(steps), ThreadBridge()
        assert isinstance(opening, Prompt)
        if pending and not pending.task:
            raise interrupted()
        remote_task = RemoteTask(self.host, bridge, _task_id(steps))
        last = next(step for step in reversed(steps) if not isinstance(step, Sent | ExternalText | ExternalToolCall))
        question = last.call.id.partition(" ")[0] if isinstance(last, ToolResult) else None
        message = self._message(opening, last) if question or not pending else []
        patience = self.profile.first_token_seconds or limits.first_token_seconds

        def tick() -> None:
            watch(remote_task.speech.text)
            if time.monotonic() - remote_task.active_at > patience:
                text = _("The agent “{profile}” was silent for {seconds} seconds.")
                failure = BackendError if remote_task.task.id or not remote_task.is_sent else InDoubt
                raise failure(text.format(profile=self.profile.name, seconds=patience))

        try:
            bridge.run(self._converse(remote_task, message, opening.outputs, question if pending else None), tick)
        except TurnOver:
            raise
        except TaskNotFoundError:
            text = _("The agent “{profile}” has lost the task. It is uncertain how far it got.")
            raise InDoubt(text.format(profile=self.profile.name)) from None
        except remote.FAULTS as error:
            failure = remote.explain(error, self.profile)
            if isinstance(failure, Unavailable) and remote_task.is_sent and not remote_task.task.id:
                doubt = _("It is uncertain whether it got the task.")
                failure = InDoubt(f"{failure.reason} {doubt}")
            raise failure from None
        return self._reply(remote_task)

    def answer(self, prompt: Prompt, schema: dict[str, Any], watch: Watch) -> Reply:
        """Return an empty reply.

        A remote agent never leads, and asking again for a file would start another remote task.
        """
        return Reply(model_calls=0)

    def search(self, query: str) -> tuple[Reply, list[dict[str, str]]]:
        raise BackendError(_("A remote agent cannot search through a provider."))

    def has_price(self) -> bool:
        return True

    def take_aborted(self) -> Usage:
        return Usage()

    def abandon(self, steps: Sequence[Step]) -> None:
        async def cancel() -> None:
            with suppress(*remote.FAULTS, BackendError):
                async with asyncio.timeout(CANCEL_SECONDS), remote.connected(self.profile) as agent:
                    await agent.client.cancel_task(types.CancelTaskRequest(id=task_id))

        if task_id := _task_id(steps):
            spawn(cancel()).result()

    def introduce(self) -> types.AgentCard:
        """Read the agent's card and test the key, without giving the agent any work."""

        async def greet() -> types.AgentCard:
            async with asyncio.timeout(limits.connect_seconds), remote.connected(self.profile) as agent:
                try:
                    await agent.client.get_task(types.GetTaskRequest(id=NO_TASK))
                except remote.FAULTS as error:
                    # Any answer in the protocol will do, and “no such task” is the usual one.
                    if not remote.is_an_answer(error):
                        raise
                return agent.card

        try:
            return heartbeat.wait_for(greet())
        except remote.FAULTS as error:
            raise remote.explain(error, self.profile) from None

    def _message(self, opening: Prompt, last: Step) -> list[types.Part]:
        if isinstance(last, ToolResult):
            return parts.to_parts(last.result.get("answer") or last.result["message"], [])
        return parts.to_parts(as_text(opening, opening.history), self.host.show(opening.inputs))

    async def _converse(
        self, remote_task: RemoteTask, message: list[types.Part], wanted: Sequence[str], answered: str | None
    ) -> None:
        """`answered` marks a question whose answer may not have arrived.

        If the task still asks it, the answer is resent.
        """
        async with remote.connected(self.profile) as agent:
            if answered:
                await remote_task.poll_runtime(agent)
            if message and answered in {None, remote_task.status_mark}:
                await remote_task.send(agent, message)
            if remote_task.is_at_work and not remote_task.task.id:
                raise ValueError("it sent neither a task nor a message")
            await remote_task.follow(agent)
            if remote_task.task.status.state == TaskState.TASK_STATE_COMPLETED:
                pieces = parts.pieces_of(remote_task.task.artifacts, remote_task.task.status.message.parts, wanted)
                remote_task.active_at = time.monotonic() + limits.archive_seconds
                files, refused = await parts.archive(
                    [one for one in pieces if one.name], agent.http, remote_task.bridge
                )
                await remote_task.bridge.call(
                    self._deliver, remote_task, files, refused, [one for one in pieces if not one.name]
                )

    def _deliver(
        self, remote_task: RemoteTask, files: dict[str, Blob], refused: list[str], talk: list[parts.Piece]
    ) -> None:
        last_words = [
            *(parts.words_in(one.parts) for one in talk),
            parts.words_in(remote_task.task.status.message.parts),
        ]
        # An agent that streams its answer usually ends with all of it again.
        if any(last_words) and remote_task.speech.text not in "".join(last_words):
            self.host.record(remote_task.speech.take())
        if any(last_words):
            remote_task.speech.take()
            remote_task.speech.add("\n\n".join(dict.fromkeys(filter(None, last_words))))
        self.host.keep(files, refused)

    def _reply(self, remote_task: RemoteTask) -> Reply:
        status, reply = remote_task.task.status, remote_task.speech.as_reply()
        said = storable(parts.words_in(status.message.parts)).strip()
        names = {"profile": self.profile.name, "said": one_line(said, 300)}
        match status.state:
            case TaskState.TASK_STATE_COMPLETED:
                return reply
            case TaskState.TASK_STATE_INPUT_REQUIRED:
                question = {
                    "question": said[: limits.max_message_chars] or _("I need more to go on. What can you add?")
                }
                call = ToolCall(
                    id=f"{remote_task.status_mark} {len(self.host.steps)}",
                    name=AskUser.tool_name,
                    arguments=json.dumps(question),
                )
                return reply.model_copy(update={"calls": [call]})
            case TaskState.TASK_STATE_AUTH_REQUIRED:
                message = _("The agent “{profile}” wants credentials that it was not given. {said}")
                raise Misconfigured(message.format(**names).strip(), "api_key")
        state = TaskState.Name(status.state).removeprefix("TASK_STATE_").lower()
        message = _("The agent “{profile}” ended its task as {state}. {said}")
        raise BackendError(message.format(state=state, **names).strip())


def _task_id(steps: Sequence[Step]) -> str:
    return next((step.task for step in reversed(steps) if isinstance(step, Sent)), "")
