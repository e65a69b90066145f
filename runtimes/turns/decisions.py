"""A turn that owes a decision cannot end in prose. This asks for it as a schema-bound answer."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from artifacts import quotes
from artifacts.documents import Document
from runtimes.backends.base import Prompt, ToolCall
from runtimes.tools import files, goals, teams
from runtimes.tools.base import Tool
from runtimes.tools.opinions import GiveOpinion
from runtimes.tools.schema import compact_schema
from runtimes.turns import prompts
from runtimes.turns.transcript import Transcript
from teams.goals.actions.opinions import owed_evidence
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from yaoyao.core.db import reread
from yaoyao.core.limits import limits

MAX_PLANNED = 4
MAX_PASSAGES = 30

Calls = Iterator[tuple[type[Tool], dict[str, Any]]]


class Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


def _text(longest: int) -> Any:
    """The schema bounds it so that a small model stops. A longer one is still taken."""
    return Annotated[str, Field(json_schema_extra={"maxLength": longest})]


def _text_file() -> Any:
    return Annotated[str, Field(json_schema_extra={"pattern": r"^[A-Za-z0-9_/-]{1,50}\.[a-z]{1,5}$"})]


def _one_of(values: list[str]) -> Any:
    return Annotated[str, Field(json_schema_extra={"enum": [*values]})]


def _list(item: Any, most: int) -> Any:
    return Annotated[list[item], Field(min_length=1, max_length=most)]


def _model(name: str, /, **fields: Any) -> type[BaseModel]:
    return create_model(name, __base__=Answer, **fields)


@dataclass(frozen=True)
class Decision:
    name: str
    prompt: Prompt
    shape: type[BaseModel]
    act: Callable[[Any], Calls]
    seen_files: Sequence[str] = ()

    @property
    def schema(self) -> dict[str, Any]:
        return compact_schema(self.shape, keep=frozenset({"maxLength", "additionalProperties"}))

    def calls(self, text: str) -> list[ToolCall]:
        """The ordinary tool calls that the answer amounts to. An answer outside the schema amounts to none."""
        found = re.search(r"\{.*\}", text, re.DOTALL)
        try:
            answer = self.shape.model_validate_json(found[0] if found else "")
        except ValidationError:
            return []
        return [
            ToolCall(id=f"{self.name}-{place}", name=tool.tool_name, arguments=json.dumps(arguments))
            for place, (tool, arguments) in enumerate(self.act(answer))
        ]


def due(turn: Turn, transcript: Transcript) -> Decision | None:
    if turn.assignment and turn.assignment.gives_opinion:
        return _due_opinion(turn, reread(Assignment, turn.assignment_id))
    if turn.assignment:
        return _due_from_member(turn, turn.assignment, transcript)
    return _due_from_lead(turn) if turn.goal_id else _due_from_manager(turn, transcript)


def _due_from_manager(turn: Turn, transcript: Transcript) -> Decision | None:
    """An agent that wrote about its workspace tools, and called none, is asked if it meant to form a team."""
    only_narrated = "workspace_" in transcript.last_words and not transcript.has_acted
    if not (only_narrated and turn.is_person_started and turn.agent.can_manage_team):
        return None
    colleagues = [agent.name for agent in prompts.colleagues(turn)]
    if not colleagues:
        return None

    def act(answer: Any) -> Calls:
        if answer.asks_for_team:
            yield teams.CreateTeam, {"name": answer.name, "memberIds": answer.members}

    _history, new = prompts.window(turn, None)
    context = {**prompts.setting(turn), "new": new, "colleagues": colleagues}
    prompt = Prompt(instructions=prompts.render("decider", context), task=prompts.render("forming", context))
    members = _list(_one_of(colleagues), limits.max_team_agents - 1)
    return Decision("form", prompt, _model("Team", asks_for_team=bool, name=_text(30), members=members), act)


def _due_from_member(turn: Turn, assignment: Assignment, transcript: Transcript) -> Decision | None:
    """A member that has written nothing, and was sent back or only described the call, is asked for the file itself."""
    only_narrated = files.WriteFile.tool_name in transcript.last_words
    if (assignment.attempts < 2 and not only_narrated) or assignment.has_new_work():
        return None
    named = prompts.named_paths(assignment)

    def act(answer: Any) -> Calls:
        yield files.WriteFile, {"path": answer.file, "content": answer.content}

    # It has no tools here, so it is shown the files that it would replace.
    excerpts = prompts.excerpts(map(Document, turn.topic.tree.artifacts.filter(path__in=named).newest()))
    picture = {**prompts.assignment_picture(assignment), "decision": "write", "excerpts": excerpts}
    context = {**prompts.setting(turn), **picture}
    prompt = Prompt(instructions=prompts.render("decider", context), task=prompts.render("assignment", context))
    shape = _model("File", file=_one_of(named) if named else _text_file(), content=str)
    return Decision("write", prompt, shape, act, prompts.seen_whole(excerpts))


def _due_opinion(turn: Turn, assignment: Assignment) -> Decision | None:
    if assignment.opinion:
        return None
    context = {**prompts.setting(turn), **prompts.assignment_picture(assignment), "decision": "opinion"}
    proofs = _Proofs(owed_evidence(assignment), [file.path for file in assignment.files()], context["excerpts"])

    def act(answer: Any) -> Calls:
        passed = answer.passed and proofs.are_met(answer)
        findings = answer.findings or "No findings."
        yield GiveOpinion, {"passed": passed, "findings": findings, "evidence": proofs.evidence(answer)}

    prompt = Prompt(instructions=prompts.render("decider", context), task=prompts.render("assignment", context))
    return Decision("opinion", prompt, _model("Opinion", **proofs.fields(), findings=_text(400), passed=bool), act)


def _due_from_lead(turn: Turn) -> Decision | None:
    """What the lead must decide, if its turn would otherwise leave an open goal with nothing to run."""
    goal = reread(Goal, turn.goal_id)
    will_go_on = goal.has_news or goal.assignments.filter(is_news=True).exists()
    if not goal.is_executing or goal.halt or will_go_on or goal.live_turns().exclude(id=turn.id).exists():
        return None

    picture = prompts.goal_picture(goal)
    inspection = picture["inspection"]
    if picture["to_decide"]:
        name, shape, act = "review", *_review([assignment for assignment, _paths in picture["to_decide"]])
    elif inspection.valid_files and not inspection.failures and not picture["is_unchanged"]:
        name, shape, act = "finish", *_finish(goal, [file.path for file in inspection.valid_files], picture["excerpts"])
    elif _may_plan(goal, turn):
        name, shape, act = "plan", *_plan([member.name for member in turn.topic.team.roster()])
    else:
        return None

    history, new = prompts.window(turn, goal)
    context = {**prompts.setting(turn), **picture, "new": new, "decision": name}
    prompt = Prompt(
        instructions=prompts.render("decider", context), history=history, task=prompts.render("decision", context)
    )
    return Decision(name, prompt, shape, act)


def _may_plan(goal: Goal, turn: Turn) -> bool:
    """A plan that has been tried is not asked for again, unless a person has spoken."""
    tried = goal.assignments.filter(created_at__gte=goal.generation_began_at).exists()
    return (turn.is_person_started or not tried) and goal.assignments.count() < limits.max_assignments


def _plan(members: list[str]) -> tuple[type[BaseModel], Callable[[Any], Calls]]:
    piece = _model("Piece", file=_text_file(), title=_text(60), member=_one_of(members), brief=_text(400))

    def act(answer: Any) -> Calls:
        # Small models list a report's sections as separate pieces, which would overwrite each other.
        by_file = defaultdict(list)
        for item in answer.assignments:
            by_file[item.file].append(item)
        before: list[str] = []
        for path, items in by_file.items():
            arguments = {
                "agentId": items[0].member,
                "title": items[0].title,
                "brief": "\n".join(item.brief for item in items),
                "acceptanceCriteria": [{"text": path, "check": {"path": path}}],
                # They also get dependencies wrong, so each piece simply builds on the one before it.
                "dependsOn": before,
            }
            yield goals.AssignTask, arguments
            before = [items[0].title]

    return _model("Plan", assignments=_list(piece, MAX_PLANNED)), act


def _review(assignments: list[Assignment]) -> tuple[type[BaseModel], Callable[[Any], Calls]]:
    def choices(assignment: Assignment) -> list[str]:
        can_accept = assignment.status == Assignment.Status.REVIEW and assignment.files().exists()
        can_retry = assignment.attempts < limits.max_attempts
        return ["accept"] * can_accept + ["retry"] * can_retry + ["cancel"]

    fields = {
        f"assignment_{place}": _model("Verdict", reason=_text(200), decision=_one_of(choices(assignment)))
        for place, assignment in enumerate(assignments, 1)
    }

    def act(answer: Any) -> Calls:
        for assignment, (_name, item) in zip(assignments, answer, strict=True):
            which, reason = {"assignmentId": str(assignment.id)}, item.reason or item.decision
            if item.decision == "cancel":
                yield goals.CancelAssignment, {**which, "reason": reason}
            else:
                yield goals.ReviewAssignment, {**which, "decision": item.decision, "review": reason}

    return _model("Review", **fields), act


@dataclass(frozen=True)
class _Proofs:
    """The part of an answer that quotes a file for each of these criteria."""

    indexes: list[int]
    paths: list[str]
    shown: Sequence[prompts.Excerpt]

    @cached_property
    def passages(self) -> dict[str, str]:
        """Each with its file. Small models cannot copy a sentence without changing it, so they choose one."""
        share = MAX_PASSAGES // max(1, len(self.shown))
        return {passage: one.artifact.path for one in self.shown for passage in quotes.samples(one.text, share)}

    def fields(self) -> dict[str, Any]:
        quote = _one_of(list(self.passages)) if self.passages else _text(80)
        proof = _model("Proof", file=_one_of(self.paths[:40]), quote=quote, met=bool)
        return {f"criterion_{index}": proof for index in self.indexes}

    def are_met(self, answer: Any) -> bool:
        return all(getattr(answer, f"criterion_{index}").met for index in self.indexes)

    def evidence(self, answer: Any) -> list[dict[str, Any]]:
        given = {index: getattr(answer, f"criterion_{index}") for index in self.indexes}
        return [
            {"index": index, "path": self.passages.get(item.quote, item.file), "quote": item.quote}
            for index, item in given.items()
        ]


def _finish(
    goal: Goal, delivered: list[str], shown: Sequence[prompts.Excerpt]
) -> tuple[type[BaseModel], Callable[[Any], Calls]]:
    indexes = [index for index, one in enumerate(goal.criteria) if not (one.check or one.sign_off)]
    proofs = _Proofs(indexes, delivered, shown)

    def act(answer: Any) -> Calls:
        yield (
            goals.FinishTeamTask,
            {
                "status": "complete" if proofs.are_met(answer) else "waiting",
                "result": answer.summary,
                "acceptanceRevision": goal.revision,
                "evidence": proofs.evidence(answer),
            },
        )

    return _model("Finish", **proofs.fields(), summary=_text(300)), act
