"""Every tool call goes through here, to be checked, authorised and run."""

import json
from typing import Any
from uuid import UUID

from django.db import transaction
from pydantic import ValidationError
from pydantic_core import from_json

from runtimes.tools import offering, servers
from runtimes.tools.base import Call, CallSupport, Denied, Tool, refused
from runtimes.tools.offering import END_TURN, TOOLS
from runtimes.tools.own import OwnTool
from runtimes.tools.servers import SEPARATOR, Toolbox
from runtimes.tools.workspace import WorkspaceTool
from teams.models import Turn
from teams.turns.actions import turns
from yaoyao.agents.tools import OWN_TOOL, Permission
from yaoyao.agents.windows import Window
from yaoyao.core.errors import Invalid, Refusal, describe
from yaoyao.core.strict_models import decoded, without_nuls
from yaoyao.core.text import one_line, storable
from yaoyao.events import log
from yaoyao.events.receipts import Request, Result


class MalformedCall(Invalid):
    code = "bad_arguments"


class UnknownTool(MalformedCall):
    code = "unknown_tool"


class CutOff(MalformedCall):
    code = "cut_off"
    message = "Your output was cut off, so this call did not run. Send less at once; add to a file with edit_file."


MALFORMED_CODES = {MalformedCall.code, UnknownTool.code, CutOff.code}


def call_tool(
    turn: Turn,
    name: str,
    arguments: str,
    request_id: UUID,
    support: CallSupport | None = None,
    toolbox: Toolbox | None = None,
) -> Result:
    """Run one tool call. A refusal is an ordinary result. `request_id` is used unless the call gives its own id."""
    try:
        if name == servers.CALL_ANY:
            name, arguments = _unwrapped(arguments)
        support = support or CallSupport()
        return {"ok": True, **_call(turn, _find(turn, name, toolbox, support.window), arguments, request_id, support)}
    except Refusal as refusal:
        return refused(refusal)


def closing_words_in(name: str, arguments: str) -> str | None:
    """The call's `endTurn` text, or None if the call does not end the turn. Some models fill every argument with ""."""
    given = decoded(arguments) if END_TURN in arguments and _named(name) else None
    words = given.get(END_TURN) if isinstance(given, dict) else None
    if str(words).strip().lower() in {"", "none", "null", "false", "no"}:
        return None
    return "" if str(words).lower() == "true" else storable(str(words)).strip()


def _unwrapped(arguments: str) -> tuple[str, str]:
    given = _parsed(arguments)
    name, inner = str(given.get("name", "")), decoded(given.get("arguments") or {})
    if SEPARATOR not in name:
        raise UnknownTool(f"Give the name of a tool that {servers.FIND_ANY} has listed.")
    return name, json.dumps(inner)


def changes_data(name: str) -> bool:
    tool = _named(name)
    return tool.changes_data if tool else SEPARATOR in name


def is_one_commit(name: str) -> bool:
    return bool((tool := _named(name)) and tool.is_one_commit)


def _named(name: str) -> type[Tool] | None:
    """The tool with this name, with or without the `workspace_` prefix, which small models drop."""
    return TOOLS.get(name) or TOOLS.get(f"workspace_{name}")


def _find(turn: Turn, name: str, toolbox: Toolbox | None, window: Window) -> type[Tool]:
    if turn.is_review:
        tool = next((one for one in offering.for_the_reviewer(turn) if one.tool_name == name), None)
    elif name == OWN_TOOL and turn.agent.profile.is_program:
        return OwnTool
    else:
        tool = _named(name) or (toolbox.named(turn, name) if toolbox else None)
        if tool and turn.only_reads and SEPARATOR not in name:
            tool = next(iter(offering.that_only_read([tool])), None)
    if tool:
        return tool
    known = offering.definitions(turn, [], toolbox, window)
    raise UnknownTool(f"There is no tool “{one_line(name, 60)}”. You have: {', '.join(one.name for one in known)}.")


def _call(turn: Turn, tool: type[Tool], arguments: str, request_id: UUID, support: CallSupport) -> Result:
    tool.authorise(turn)

    given = _parsed(arguments)
    if tool.tool_name in TOOLS:
        given.pop(END_TURN, None)
    if issubclass(tool, WorkspaceTool):
        request_id = _request_id(given.pop("requestId", None) or request_id)
    request = Request(turn.actor, str(request_id), [tool.tool_name, given])
    _show_activity(turn, tool, given)
    try:
        return _run(Call(tool, turn, request, support), given)
    except Refusal:
        if issubclass(tool, WorkspaceTool) and tool.is_one_commit:
            # The call's count was rolled back with its effect, so count the call again.
            _count_call(tool, turn)
        # A call that is made again may be refused only because it has already had its effect.
        if tool.changes_data and turns.held_by(turn.actor).exists() and (first := request.replay()) is not None:
            return first
        raise


def _show_activity(turn: Turn, tool: type[Tool], given: dict[str, Any]) -> None:
    # A hidden workspace has no readers, and a call that only writes to the store is over at once.
    if turn.workspace.owner_id and not tool.is_one_commit:
        subject = next((given[name] for name in ("path", "query", "url", "command") if name in given), "")
        data = {
            "id": turn.id,
            "topic": turn.topic_id,
            "tool": tool.tool_name,
            "subject": one_line(storable(str(subject)), 80),
        }
        log.stream(turn.workspace_id, "turn.acting", data, turn.topic.audience)


def _run(call: Call, given: dict[str, Any]) -> Result:
    tool, turn = call.tool, call.turn
    if issubclass(tool, WorkspaceTool):
        if not tool.is_one_commit:
            _count_call(tool, turn)
    elif not tool.changes_data:
        turns.expect_authority(turns.current(turn))
    try:
        validated = tool.model_validate(given)
    except ValidationError as error:
        takes = ", ".join(tool.definition().schema["properties"]) or "no arguments"
        raise MalformedCall(f"{describe(error)}. {tool.tool_name} takes: {takes}.") from None
    _expect_permission(call, given)
    return validated.run(call)


@transaction.atomic
def _count_call(tool: type[Tool], turn: Turn) -> None:
    held = turns.hold_again(turn)
    turns.expect_authority(held)
    tool.count_call(held)


def _expect_permission(call: Call, given: dict[str, Any]) -> None:
    name = call.tool.tool_name
    permission = call.tool.permission(call)
    if permission == Permission.DENY:
        raise Denied(f"{name} is turned off for you. Only an admin can turn it on. Do without it, and say so.")
    if permission == Permission.ASK:
        call.expect_approval(name, given)


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        given = from_json(arguments.strip() or "{}", allow_inf_nan=False)
    except ValueError as error:
        raise MalformedCall(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(given, dict):
        raise MalformedCall("The arguments must be a JSON object.")
    return dict(without_nuls(given))


def _request_id(value: object) -> UUID:
    try:
        return UUID(str(value))
    except ValueError:
        raise MalformedCall("requestId must be a UUID. You may leave it out.") from None
