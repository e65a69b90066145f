"""Which tools a turn is offered. They are chosen when it begins, and then stay the same."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet

from artifacts import sandbox
from artifacts.formats.text import EDITABLE_WORKBOOKS, SOURCE_SUFFIXES, suffix_of
from artifacts.models import Artifact
from artifacts.tables.reading import SUFFIXES
from artifacts.tracing.sentences import states_figures
from runtimes.tools import (
    goals,
    knowledge,
    memories,
    opinions,
    reading,
    reviews,
    routines,
    shell,
    tables,
    teams,
    web,
    workbooks,
    writing,
)
from runtimes.tools.base import Definition, Tool
from runtimes.tools.servers import Toolbox
from runtimes.tools.workspace import goals_led_by
from teams.goals.actions.reviews import SHOWN_MESSAGE_CHARS, said_by_people
from teams.goals.check_context import runs_commands_unasked
from teams.goals.models import Assignment
from teams.knowledge.scope import sources_read_in
from teams.models import Turn
from yaoyao.agents.windows import Window
from yaoyao.core.prepared import prepared

COMMON: list[type[Tool]] = [
    writing.WriteFile,
    writing.EditFile,
    writing.DeleteFile,
    reading.ReadFile,
    reading.ListFiles,
    writing.AskUser,
]
WITH_TABLES: list[type[Tool]] = [tables.QueryTable, tables.WriteTable, tables.WriteChart]
WITH_WORKBOOKS: list[type[Tool]] = [workbooks.WriteWorkbook, workbooks.ReadCells, workbooks.EditWorkbook]
OUTSIDE: list[type[Tool]] = [web.WebSearch, web.FetchUrl, shell.RunCommand, shell.InstallPackages]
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
WHEN_NEEDED: list[type[Tool]] = [
    reading.SearchFiles,
    reading.ShowDiff,
    reading.SearchMessages,
    reading.ViewFile,
    tables.Calculate,
]
KNOWING: list[type[Tool]] = [
    memories.Remember,
    knowledge.SearchTopics,
    memories.Forget,
    memories.SearchMemories,
    knowledge.SearchLibrary,
    knowledge.UseSkill,
]
_MANAGING = [*IN_A_GOAL, *WITH_ASSIGNMENTS, *FORMING, *WITH_TEAMS, *WITH_CREATIONS, *STARTING]
SCHEDULING: list[type[Tool]] = [routines.ProposeRoutine]
JUDGING: list[type[Tool]] = [opinions.GiveOpinion]
REVIEWING: list[type[Tool]] = [reviews.SubmitReview, reviews.ReadMessages, reviews.ReadClaims, tables.Calculate]
TOOLS: dict[str, type[Tool]] = {
    tool.tool_name: tool
    for tool in [
        *COMMON,
        *WHEN_NEEDED,
        *WITH_TABLES,
        *WITH_WORKBOOKS,
        *OUTSIDE,
        *KNOWING,
        *SCHEDULING,
        *JUDGING,
        *REVIEWING,
        *_MANAGING,
    ]
}
READING: list[type[Tool]] = [
    reading.ReadFile,
    reading.ListFiles,
    reading.SearchFiles,
    reading.ViewFile,
    tables.QueryTable,
    workbooks.ReadCells,
    shell.TryCommand,
]
"""What a turn that judges work may do with files."""
SEARCHED_FROM_FILES = 5
LARGE_FILE_BYTES = 8000
MAX_TOOLS = 128
"""What OpenAI, Azure and DeepSeek take in one request."""
END_TURN = "endTurn"
_END_TURN_SCHEMA = {"type": "string", "description": "Only in your last call: your closing words. Ends your turn"}
_ASKS_FOR_TABLES = re.compile(r"chart|graph\b|plot|spreadsheet|workbook|csv|xlsx|\.png|\.svg|图|表格", re.IGNORECASE)
_ASKS_FOR_A_WORKBOOK = re.compile(r"formula|sheets|workbook|公式|工作[表簿]", re.IGNORECASE)
_VIEWABLE = {".docx", ".pdf", ".pptx", ".svg", *EDITABLE_WORKBOOKS}
_ASKS_TO_REMEMBER = re.compile(
    r"remem?ber|forget|memor|keep in mind|note that|save this|from now on|in future|记住|记得|记一下|记忆|忘|以后|今后",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    r"(yester|mon|tues|wednes|thurs|fri|satur|sun)day|earlier|previous|last (time|week|month|report)|other topic"
    r"|\b(you|we) (wrote|made|said|decided|agreed)|what did|上次|上周|上个月|昨天|之前|以前|话题",
    re.IGNORECASE,
)
_REPEATS = re.compile(
    r"\b(every|each|daily|weekly|monthly|hourly|routine|schedule|repeat)|每|定期|定时|例行", re.IGNORECASE
)
_ASKS_FOR_PYTHON = re.compile(r"python|pytest|\.py\b", re.IGNORECASE)


@dataclass
class Needs:
    """What a turn is likely to need, from its files and from what it was asked."""

    turn: Turn
    window: Window
    asked: str = ""
    has_earlier_messages: bool = False
    has_library: bool = False
    has_library_tables: bool = False
    has_memories: bool = False
    has_more_memories: bool = False

    @cached_property
    def files(self) -> list[tuple[str, int]]:
        return _files(self.turn.topic.tree_id)

    def has(self, suffixes: Container[str]) -> bool:
        return any(suffix_of(path) in suffixes for path, _size in self.files)

    @property
    def has_much_to_read(self) -> bool:
        return len(self.files) >= SEARCHED_FROM_FILES or any(size > LARGE_FILE_BYTES for _path, size in self.files)

    @property
    def has_tables(self) -> bool:
        return self.has(SUFFIXES) or self.has_library_tables

    @property
    def has_code(self) -> bool:
        return self.has(SOURCE_SUFFIXES)

    @property
    def has_python(self) -> bool:
        return any(path.endswith(".py") for path, _size in self.files) or bool(_ASKS_FOR_PYTHON.search(self.asked))


def offered(needs: Needs) -> list[type[Tool]]:
    """The tools for a turn.

    A large model gets a fixed list per role, to keep the cache valid. A small model gets few.
    """
    turn = needs.turn
    if turn.is_review:
        useless = {
            reading.ListFiles: not needs.has_much_to_read,
            reading.SearchFiles: not needs.has_much_to_read,
            tables.QueryTable: not (
                needs.has_tables or any(one.suffix in SUFFIXES for one in sources_read_in(turn.topic_id))
            ),
            workbooks.ReadCells: not needs.has(EDITABLE_WORKBOOKS),
            reading.ViewFile: not (turn.profile.takes_images and needs.has(_VIEWABLE)),
            shell.TryCommand: not needs.has_code,
            reviews.ReadClaims: not turn.review.tracing_id,
            reviews.ReadMessages: len(said_by_people(turn.review)) <= SHOWN_MESSAGE_CHARS,
        }
        return [tool for tool in for_the_reviewer(turn) if not useless.get(tool)]
    knowing = _for_knowledge(needs) + (SCHEDULING if _may_propose_a_routine(needs) else [])
    # A program reads the list only once.
    if needs.window.is_large or turn.profile.is_program:
        return _allowed(
            turn, [*_for_all_of_its_role(turn), *WHEN_NEEDED, *WITH_TABLES, *WITH_WORKBOOKS, *OUTSIDE, *knowing]
        )
    useless = {
        reading.SearchFiles: not needs.has_much_to_read,
        reading.ShowDiff: not needs.has_code,
        reading.SearchMessages: not needs.has_earlier_messages,
        tables.Calculate: not (needs.has_tables or (turn.goal_id and (needs.files or states_figures(needs.asked)))),
        reading.ViewFile: not needs.has(_VIEWABLE),
        workbooks.WriteWorkbook: not _ASKS_FOR_A_WORKBOOK.search(needs.asked),
        **dict.fromkeys([workbooks.ReadCells, workbooks.EditWorkbook], not needs.has(EDITABLE_WORKBOOKS)),
        shell.InstallPackages: not needs.has_python,
        **dict.fromkeys(WITH_TABLES, not (needs.has_tables or _ASKS_FOR_TABLES.search(needs.asked))),
    }
    others = [tool for tool in [*WHEN_NEEDED, *WITH_TABLES, *WITH_WORKBOOKS, *OUTSIDE] if not useless.get(tool)]
    return _allowed(turn, [*_for_its_role(turn), *others, *knowing])


def _may_propose_a_routine(needs: Needs) -> bool:
    turn = needs.turn
    leads_a_chat = turn.agent_id == turn.topic.team.lead_id and turn.agent.can_manage_team and not turn.goal_id
    return leads_a_chat and (needs.window.is_large or turn.profile.is_program or bool(_REPEATS.search(needs.asked)))


def _for_knowledge(needs: Needs) -> list[type[Tool]]:
    turn, takes_all = needs.turn, needs.window.is_large or needs.turn.profile.is_program
    # A member hears from the lead, not from a person, and a run's temporary agent keeps no memories.
    hears_people = turn.assignment_id is None and turn.workspace.owner_id is not None
    may_correct = needs.has_memories and turn.goal_id is None
    may_remember = hears_people and (takes_all or may_correct or bool(_ASKS_TO_REMEMBER.search(needs.asked)))
    is_useful = {
        memories.Remember: may_remember,
        knowledge.SearchTopics: takes_all or bool(_LOOKS_BACK.search(needs.asked)),
        memories.Forget: may_remember and needs.has_memories,
        memories.SearchMemories: needs.has_more_memories,
        knowledge.SearchLibrary: needs.has_library,
        knowledge.UseSkill: bool(turn.agent.skills),
    }
    return [tool for tool in KNOWING if is_useful[tool]]


def definitions(turn: Turn, names: list[str], toolbox: Toolbox | None, window: Window) -> list[Definition]:
    """The definitions of the turn's offered tools and of its tool servers' tools. The reviewer has no tool servers."""
    # A prompt that was stored without a list of tools gets the ones that it would be offered now.
    tools = [TOOLS[name] for name in names if name in TOOLS] or offered(Needs(turn, window))
    if turn.leads_goal and turn.agent.can_manage_team and goals.FinishTeamTask not in tools:
        # A small model's chat turn has started or resumed a goal. This is the only case in which a turn's tools change.
        tools += [tool for tool in _for_its_role(turn) if tool not in tools]
    ours = [_definition(tool, turn, window) for tool in (that_only_read(tools) if turn.only_reads else tools)]
    if toolbox is None or turn.is_review:
        return ours
    return [*ours, *toolbox.definitions(turn, MAX_TOOLS - len(ours), window)]


def _definition(tool: type[Tool], turn: Turn, window: Window) -> Definition:
    plain = tool.definition()
    if turn.profile.is_program or "properties" not in plain.schema:
        return plain
    # A small model is not told of an argument that it would hardly ever need.
    properties = {
        name: one for name, one in plain.schema["properties"].items() if window.is_large or name != "encoding"
    }
    if tool is reviews.SubmitReview and not turn.review.tracing_id:
        del properties["claims"]
    ending = {END_TURN: _END_TURN_SCHEMA} if tool.may_end_turn else {}
    return replace(plain, schema={**plain.schema, "properties": properties | ending})


def for_the_reviewer(turn: Turn) -> list[type[Tool]]:
    """The reviewer's tools. No one can approve its calls, so it runs commands only if members can without approval."""
    return [
        tool
        for tool in [*REVIEWING, *READING]
        if tool is not shell.TryCommand or runs_commands_unasked(turn.topic.team)
    ]


def that_only_read(tools: list[type[Tool]]) -> list[type[Tool]]:
    kept = [shell.TryCommand if tool is shell.RunCommand else tool for tool in tools]
    return [tool for tool in kept if tool in [*JUDGING, *REVIEWING] or not tool.changes_data]


@prepared
def _files(tree_id: UUID) -> QuerySet[Artifact, tuple[str, int]]:
    return Artifact.objects.filter(tree=tree_id).order_by().values_list("path", "size_bytes")


def _allowed(turn: Turn, tools: list[type[Tool]]) -> list[type[Tool]]:
    profile = turn.agent.profile
    allowed = [tool for tool in tools if profile.offers(tool.tool_name)]
    allowed = [tool for tool in allowed if profile.takes_images or tool is not reading.ViewFile]
    runs_commands = shell.RunCommand in allowed and not sandbox.problem()
    usable = [tool for tool in allowed if runs_commands or tool not in {shell.RunCommand, shell.InstallPackages}]
    return that_only_read(usable) if turn.only_reads else usable


def _for_all_of_its_role(turn: Turn) -> list[type[Tool]]:
    if turn.assignment_id or not turn.agent.can_manage_team:
        return _for_its_role(turn)
    return [*COMMON, *([*IN_A_GOAL, *WITH_ASSIGNMENTS] if turn.goal_id else _MANAGING)]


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
