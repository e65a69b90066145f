"""Which tools a turn is offered, and the one door through which every call goes."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from pydantic import ValidationError
from pydantic_core import from_json

from artifacts import sandbox
from artifacts.documents import SOURCE_SUFFIXES
from artifacts.formats.text import suffix_of
from artifacts.models import Artifact
from artifacts.tables.reading import SUFFIXES
from runtimes.tools import files, goals, opinions, reviews, shell, tables, teams, web
from runtimes.tools.base import Call, Definition, Denied, Tool, refused
from runtimes.tools.own import OwnTool
from runtimes.tools.servers import SEPARATOR, Toolbox
from runtimes.tools.workspace import WorkspaceTool, goals_led_by
from teams.actions import turns
from teams.goals.actions.reviews import SHOWN_MESSAGE_CHARS, said_by_people
from teams.goals.models import Assignment
from teams.goals.reach import runs_commands_unasked
from teams.models import Turn
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import OWN_TOOL, Permission
from yaoyao.core.db import reread
from yaoyao.core.errors import Invalid, Refusal, describe
from yaoyao.core.limits import limits
from yaoyao.core.prepared import prepared
from yaoyao.core.shapes import without_nuls
from yaoyao.core.text import one_line
from yaoyao.events.receipts import Request, Result

COMMON: list[type[Tool]] = [
    files.WriteFile,
    files.EditFile,
    files.DeleteFile,
    files.ReadFile,
    files.ListFiles,
    files.AskUser,
]
WITH_TABLES: list[type[Tool]] = [tables.QueryTable, tables.WriteTable, tables.WriteChart]
OUTSIDE: list[type[Tool]] = [web.WebSearch, web.FetchUrl, shell.RunCommand]
IN_A_GOAL: list[type[Tool]] = [goals.UpdateTeamGoal, goals.GetTeamTask, goals.AssignTask, goals.FinishTeamTask]
WITH_ASSIGNMENTS: list[type[Tool]] = [goals.ReviewAssignment, goals.UpdateAssignment, goals.CancelAssignment]
FORMING: list[type[Tool]] = [
    teams.ListSources,
    teams.ListAgents,
    teams.SuggestTeam,
    teams.CreateAgent,
    teams.CreateTeam,
]
WITH_TEAMS: list[type[Tool]] = [teams.ListTeams, teams.UpdateTeam]
WITH_CREATIONS: list[type[Tool]] = [teams.UpdateCreatedAgent, teams.ArchiveCreatedAgent]
STARTING: list[type[Tool]] = [teams.StartTeamTask, goals.ResumeTeamTask]
WITH_MANY_FILES: list[type[Tool]] = [files.SearchFiles]
_MANAGING = [*IN_A_GOAL, *WITH_ASSIGNMENTS, *FORMING, *WITH_TEAMS, *WITH_CREATIONS, *STARTING]
JUDGING: list[type[Tool]] = [opinions.GiveOpinion]
REVIEWING: list[type[Tool]] = [reviews.SubmitReview, reviews.ReadMessages, reviews.Calculate]
TOOLS = {
    tool.tool_name: tool
    for tool in [*COMMON, *WITH_MANY_FILES, *WITH_TABLES, *OUTSIDE, *JUDGING, *REVIEWING, *_MANAGING]
}
READING: list[type[Tool]] = [files.ReadFile, files.ListFiles, files.SearchFiles, tables.QueryTable, shell.TryCommand]
"""What a turn that judges work may do with files."""
SEARCHED_FROM_FILES = 5


class MalformedCall(Invalid):
    code = "bad_arguments"


class UnknownTool(MalformedCall):
    code = "unknown_tool"


class CutOff(MalformedCall):
    code = "cut_off"
    message = "Your output was cut off, so this call did not run. Send less at once; add to a file with edit_file."


MALFORMED_CODES = {MalformedCall.code, UnknownTool.code, CutOff.code}


def offered(turn: Turn) -> list[type[Tool]]:
    """Only the tools that this turn can use now."""
    stored = _files(turn.topic.tree_id)
    is_much = len(stored) >= SEARCHED_FROM_FILES or any(size > limits.max_read_chars for _path, size in stored)
    has_tables = any(path.lower().endswith(tuple(SUFFIXES)) for path, _size in stored)
    if turn.is_review:
        has_code = any(suffix_of(path) in SOURCE_SUFFIXES for path, _size in stored)
        useless = {
            files.ListFiles: not is_much,
            files.SearchFiles: not is_much,
            tables.QueryTable: not has_tables,
            shell.TryCommand: not has_code,
            reviews.ReadMessages: len(said_by_people(turn.review)) <= SHOWN_MESSAGE_CHARS,
        }
        return [tool for tool in _for_the_reviewer(turn) if not useless.get(tool)]
    tools = [*_for_its_role(turn), *(WITH_MANY_FILES * is_much), *(WITH_TABLES * has_tables), *OUTSIDE]
    return _allowed(turn, tools)


def _for_the_reviewer(turn: Turn) -> list[type[Tool]]:
    """No one is there to approve a call, so it runs commands only where members may do so unasked."""
    return [
        tool
        for tool in [*REVIEWING, *READING]
        if tool is not shell.TryCommand or runs_commands_unasked(turn.topic.team)
    ]


def _that_only_read(tools: list[type[Tool]]) -> list[type[Tool]]:
    kept = [shell.TryCommand if tool is shell.RunCommand else tool for tool in tools]
    return [tool for tool in kept if tool in JUDGING or not tool.changes_data]


@prepared
def _files(tree_id: UUID) -> QuerySet[Artifact, tuple[str, int]]:
    return Artifact.objects.filter(tree=tree_id).order_by().values_list("path", "size_bytes")


def offered_throughout(turn: Turn) -> list[type[Tool]]:
    """All that this turn may come to use, for a program that reads the list only once."""
    if turn.assignment_id or not turn.agent.can_manage_team:
        role = _for_its_role(turn)
    else:
        role = [*COMMON, *([*IN_A_GOAL, *WITH_ASSIGNMENTS] if turn.goal_id else _MANAGING)]
    return _allowed(turn, [*role, *WITH_MANY_FILES, *WITH_TABLES, *OUTSIDE])


def _allowed(turn: Turn, tools: list[type[Tool]]) -> list[type[Tool]]:
    profile = reread(Profile, turn.agent.profile_id)
    allowed = [tool for tool in tools if profile.offers(tool.tool_name)]
    usable = [tool for tool in allowed if tool is not shell.RunCommand or not sandbox.problem()]
    return _that_only_read(usable) if turn.only_reads else usable


def _for_its_role(turn: Turn) -> list[type[Tool]]:
    if turn.assignment and turn.assignment.gives_opinion:
        return [*COMMON, *JUDGING]
    if turn.assignment_id or not turn.agent.can_manage_team:
        return COMMON
    if turn.goal_id:
        return [
            *COMMON,
            *IN_A_GOAL,
            *(WITH_ASSIGNMENTS if Assignment.objects.filter(goal=turn.goal_id).exists() else []),
        ]

    led, asked = goals_led_by(turn), turn.is_person_started
    steers_a_goal = asked and led.filter(origin=turn.topic_id, execution_ended_at=None).exists()
    groups: list[tuple[bool, list[type[Tool]]]] = [
        (True, [*COMMON, *FORMING]),
        (asked, [teams.StartTeamTask]),
        (turn.agent.led_teams.filter(private_to=None).exists(), WITH_TEAMS),
        (turn.agent.creations.filter(archived=False).exists(), WITH_CREATIONS),
        (led.exists(), [goals.GetTeamTask]),
        (asked and led.exclude(execution_ended_at=None).exists(), [goals.ResumeTeamTask]),
        (steers_a_goal, [goals.UpdateTeamGoal, goals.AssignTask, goals.UpdateAssignment, goals.CancelAssignment]),
    ]
    return [tool for can_use, tools in groups if can_use for tool in tools]


def definitions(turn: Turn, tools: list[type[Tool]], toolbox: Toolbox | None) -> list[Definition]:
    """Of these tools, and of those of the turn's tool servers. The reviewer has no servers."""
    outside = toolbox.definitions(turn) if toolbox and not turn.is_review else []
    return [*(tool.definition() for tool in tools), *outside]


def call_tool(
    turn: Turn,
    name: str,
    arguments: str,
    request_id: UUID,
    ask_provider: Callable[[str], Result] | None = None,
    toolbox: Toolbox | None = None,
) -> Result:
    """Run one call. A refusal is an ordinary result. `request_id` serves unless the call names its own."""
    try:
        return {"ok": True, **_call(turn, _find(turn, name, toolbox), arguments, request_id, ask_provider)}
    except Refusal as refusal:
        return refused(refusal)


def changes_data(name: str) -> bool:
    tool = _named(name)
    return tool.changes_data if tool else SEPARATOR in name


def _named(name: str) -> type[Tool] | None:
    """Small models drop the prefix."""
    return TOOLS.get(name) or TOOLS.get(f"workspace_{name}")


def _find(turn: Turn, name: str, toolbox: Toolbox | None) -> type[Tool]:
    if turn.is_review:
        tool = next((one for one in _for_the_reviewer(turn) if one.tool_name == name), None)
    elif name == OWN_TOOL and turn.agent.profile.is_program:
        return OwnTool
    else:
        tool = _named(name) or (toolbox.named(turn, name) if toolbox else None)
        if tool and turn.only_reads and SEPARATOR not in name:
            tool = next(iter(_that_only_read([tool])), None)
    if tool:
        return tool
    known = definitions(turn, offered(turn), toolbox)
    raise UnknownTool(f"There is no tool “{one_line(name, 60)}”. You have: {', '.join(one.name for one in known)}.")


def _call(
    turn: Turn, tool: type[Tool], arguments: str, request_id: UUID, ask_provider: Callable[[str], Result] | None
) -> Result:
    tool.authorise(turn)

    given = _parsed(arguments)
    if issubclass(tool, WorkspaceTool):
        request_id = _request_id(given.pop("requestId", None) or request_id)
    request = Request(turn.actor, str(request_id), [tool.tool_name, given])
    try:
        return _run(Call(tool, turn, request, ask_provider), given)
    except Refusal:
        # A call that is made again may be refused only because it has already had its effect.
        if tool.changes_data and turns.held_by(turn.actor).exists() and (first := request.replay()) is not None:
            return first
        raise


def _run(call: Call, given: dict[str, Any]) -> Result:
    tool, turn = call.tool, call.turn
    if issubclass(tool, WorkspaceTool):
        with transaction.atomic():
            counted = turns.hold_again(turn)
            turns.expect_authority(counted)
            calls = counted.workspace_calls + 1
            limits.enforce("max_workspace_calls_per_turn", calls, "Too many workspace calls in one turn")
            counted.change(workspace_calls=calls)
    elif not tool.changes_data:
        turns.expect_authority(turns.current(turn.actor))

    try:
        validated = tool.model_validate(given)
    except ValidationError as error:
        takes = ", ".join(tool.definition().schema["properties"]) or "no arguments"
        raise MalformedCall(f"{describe(error)}. {tool.tool_name} takes: {takes}.") from None
    _expect_permission(call, given)
    return validated.run(call)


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
