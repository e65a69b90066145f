"""Our side of a prompt: what the program says, which tools it calls, and what it asks permission for."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from acp import schema
from pydantic_core import to_jsonable_python

from runtimes.backends.acp import listener
from runtimes.backends.base import FILES, ExternalToolCall, Host, Step, ToolCall, ToolResult
from runtimes.backends.outside import Speech
from runtimes.programs.workcopy import WorkCopy
from runtimes.tools.base import AwaitingPerson
from runtimes.tools.dispatch import changes_data
from runtimes.tools.offering import TOOLS
from yaoyao.agents.tools import OWN_TOOL
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.events.receipts import Result
from yaoyao.process.thread_bridge import ThreadBridge

MAX_OWN_DEEDS = 200
MAX_SHOWN_CHARS = 2000
ASK_AGAIN_SECONDS = 0.25
HELD = {"ok": False, "code": "held", "message": "A person must answer first. End your turn; you will be told."}
_PATHS = {"path", "source", "join", "glob", "deliverables"}
_ON_FILES = {"edit", "delete", "move"}


class Client:
    """The ACP client. Its coroutines run on the shared event loop, and everything else runs in the turn's thread."""

    def __init__(self, host: Host, bridge: ThreadBridge, copy: WorkCopy, cwd: str, *, is_confined: bool) -> None:
        self.cwd = cwd
        self.host, self.bridge, self.copy, self.is_confined = host, bridge, copy, is_confined
        self.speech = Speech()
        self.is_prompted = False
        """Until then, what a program sends is its session's history."""
        self.held: ToolCall | None = None
        """A call that no one answered in time. The prompt ends, and the turn parks with this call."""
        self.must_end = asyncio.Event()
        self.active_at = time.monotonic()
        self._one_call = asyncio.Lock()
        self._own: dict[str, dict[str, Any]] = {}
        self._own_deeds = 0

    async def session_update(self, session_id: str, update: Any, **extras: Any) -> None:
        if not self.is_prompted or self.held:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.bridge.submit(self.speech.add, text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self.bridge.submit(self.speech.add, text, True)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.bridge.submit(self._note_own_tool, self._known(update))

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **extras: Any
    ) -> schema.RequestPermissionResponse:
        step = self._known(tool_call)
        # All that a confined program can change is its copy, and our file tools would not ask either.
        is_allowed = self.is_confined and step.get("kind") in _ON_FILES
        if not is_allowed:
            asked = {"step": step.get("title", "?"), "details": step.get("raw_input") or step.get("content")}
            is_allowed = (await self.call(OWN_TOOL, asked))["ok"]
        # An approval covers this step alone, so “always” is never chosen.
        wanted = "allow_once" if is_allowed else "reject_once"
        chosen = next((one for one in options if one.kind == wanted and not self.held), None)
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id) if chosen else None
        return schema.RequestPermissionResponse(outcome=outcome or schema.DeniedOutcome(outcome="cancelled"))

    async def call(self, name: str, arguments: dict[str, Any]) -> Result:
        # Programs stop waiting for an answer; Hermes does so after a minute.
        deadline = time.monotonic() + limits.approval_wait_seconds
        async with self._one_call:
            if self.held or not self.is_prompted:
                return HELD
            call = await self.bridge.call(self._begin_call, name, arguments)
            while (result := await self.bridge.call(self._try, call)) is None:
                if time.monotonic() >= deadline:
                    self.held = call
                    self.must_end.set()
                    return HELD
                await asyncio.sleep(ASK_AGAIN_SECONDS)
            return result

    def collect(self) -> None:
        self.host.keep(*self.copy.changes())

    def _begin_call(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        self.host.record(self.speech.take())
        self.collect()
        text = json.dumps(_relative(arguments, self.cwd) if name in TOOLS else arguments, ensure_ascii=False)
        return ToolCall(id=f"call-{_times_made(name, text, self.host.steps)}", name=name, arguments=text)

    def _try(self, call: ToolCall) -> Result | None:
        try:
            with suppress(AwaitingPerson):
                result = self.host.use(call)
                self.host.record(ExternalToolCall(call=call, result=result))
                self.copy.lay_out(self.host.written())
                return result
            return None
        finally:
            self.active_at = time.monotonic()

    def _known(self, update: Any) -> dict[str, Any]:
        """Everything known about a tool call, merged from its updates. Each update holds only what has changed."""
        known = self._own.setdefault(update.tool_call_id, {})
        known |= to_jsonable_python(update.model_dump(exclude_none=True))
        return dict(known)

    def _note_own_tool(self, step: dict[str, Any]) -> None:
        title, status = step.get("title", ""), step.get("status")
        if self._own_deeds >= MAX_OWN_DEEDS or listener.NAME in title.partition(" ")[0]:
            return
        if self.speech.text:
            self.host.record(self.speech.take())
        if status in {"completed", "failed"}:
            self._own_deeds += 1
            call = ToolCall(id=step["tool_call_id"], name=one_line(title, 100), arguments=_shown(step.get("raw_input")))
            texts = (part.get("content", {}).get("text", "") for part in step.get("content", []))
            output = _shown(step.get("raw_output") or "\n".join(texts))
            self.host.record(
                ExternalToolCall(call=call, result={"ok": status == "completed", "code": status, "output": output})
            )


def _times_made(name: str, arguments: str, steps: Sequence[Step]) -> int:
    """How often this call was made before.

    A held call counts only once something has changed. Until then, repeating it gets the held call's approval and
    result.
    """
    times = held = 0
    for step in steps:
        if (
            isinstance(step, ExternalToolCall)
            and name != OWN_TOOL
            and (step.call.name == FILES or changes_data(step.call.name))
        ):
            times, held = times + held, 0
        if isinstance(step, ExternalToolCall | ToolResult) and (step.call.name, step.call.arguments) == (
            name,
            arguments,
        ):
            times, held = (times + 1, held) if isinstance(step, ExternalToolCall) else (times, 1)
    return times


def _relative(value: Any, cwd: str, is_path: bool = False) -> Any:
    """Make the paths in a value relative. A program gives paths as they appear in its own working folder."""
    if isinstance(value, dict):
        return {key: _relative(one, cwd, key in _PATHS) for key, one in value.items()}
    if isinstance(value, list):
        return [_relative(one, cwd, is_path) for one in value]
    return value.removeprefix(f"{cwd}/") if is_path and isinstance(value, str) else value


def _shown(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value or {}, ensure_ascii=False))[:MAX_SHOWN_CHARS]
