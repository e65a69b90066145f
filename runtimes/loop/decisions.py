"""Asking for a schema-bound answer when a turn must make a decision, and so cannot end in prose."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from artifacts import conversions
from artifacts.actions import UnseenVersion
from artifacts.documents import Document
from artifacts.paths import PATCH_PATH, is_glob
from runtimes.backends.base import Prompt, ToolResult
from runtimes.loop import answers, history, prompts, resizing
from runtimes.loop.answers import Calls, Decision
from runtimes.loop.rendering import render
from runtimes.loop.transcript import Transcript
from runtimes.tools import goals, teams, writing
from runtimes.tools.opinions import GiveOpinion
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from yaoyao.core.db import reread
from yaoyao.core.limits import limits

MAX_PLANNED = 4


def due(turn: Turn, transcript: Transcript) -> Decision | None:
    if turn.assignment and turn.assignment.gives_opinion:
        return _due_opinion(turn, reread(Assignment, turn.assignment_id))
    if turn.assignment:
        return _due_from_member(turn, turn.assignment, transcript)
    return _due_from_lead(turn, transcript) if turn.goal_id else _due_from_manager(turn, transcript)


def _due_from_manager(turn: Turn, transcript: Transcript) -> Decision | None:
    """An agent that wrote about its workspace tools, and called none, is asked if it meant to form a team."""
    only_narrated = "workspace_" in transcript.last_words and not transcript.has_acted
    if not (only_narrated and turn.is_person_started and turn.agent.can_manage_team):
        return None
    colleagues = prompts.colleagues(turn)
    if not colleagues:
        return None

    def act(answer: Any) -> Calls:
        if answer.asks_for_team:
            yield teams.CreateTeam, {"name": answer.name, "memberIds": answer.members}

    new = history.new_messages(turn, None)
    context = {**prompts.setting(turn), "new": new, "colleagues": colleagues}
    prompt = Prompt(instructions=render("decider", context), task=render("forming", context))
    members = answers.list_of(answers.one_of(colleagues), limits.max_team_agents - 1)
    return Decision(
        "form", prompt, answers.shape("Team", asks_for_team=bool, name=answers.text(30), members=members), act
    )


def _due_from_member(turn: Turn, assignment: Assignment, transcript: Transcript) -> Decision | None:
    """Asks for the file itself if the member was sent back, or meant to write, and has still not written it."""
    refusals = {step.result.get("code") for step in transcript.current if isinstance(step, ToolResult)}
    meant_to = UnseenVersion.code in refusals or writing.WriteFile.tool_name in transcript.last_words
    if assignment.attempts < 2 and not meant_to:
        return None
    named = prompts.named_paths(assignment)
    if turn.artifacts.exists():
        # The member wrote something, but small models put the file in a folder of their own choice.
        present = set(turn.topic.tree.artifacts.filter(path__in=named).values_list("path", flat=True))
        named = [path for path in named if path not in present and conversions.takes_text(path)]
        if not named:
            return None
    # The model has no tools here, so it is shown the files that it would replace.
    excerpts = prompts.excerpts(map(Document, turn.topic.tree.artifacts.filter(path__in=named).newest()))
    resizes = list(resizing.needed(excerpts, assignment.criteria))
    picture = {**prompts.assignment_context(assignment), "decision": "write", "excerpts": excerpts, "resizes": resizes}
    context = {**prompts.setting(turn), **picture}
    prompt = Prompt(instructions=render("decider", context), task=render("assignment", context))
    return Decision("write", prompt, *_file(named, resizes), prompts.seen_whole(excerpts))


def _file(paths: list[str], resizes: list[resizing.Resize]) -> tuple[type[BaseModel], Callable[[Any], Calls]]:
    """With no `paths`, the model names the file."""
    bound = resizing.bound_for(resizes, paths)

    def act(answer: Any) -> Calls:
        yield writing.WriteFile, {"path": answer.file, "content": resizing.in_whole_sentences(answer.content, bound)}

    name = answers.one_of(paths) if paths else answers.file_name()
    return answers.shape("File", file=name, content=resizing.content_within(bound)), act


def _due_opinion(turn: Turn, assignment: Assignment) -> Decision | None:
    if assignment.opinion:
        return None
    context = {**prompts.setting(turn), **prompts.assignment_context(assignment), "decision": "opinion"}

    def act(answer: Any) -> Calls:
        yield GiveOpinion, {"passed": answer.passed, "findings": answer.findings or "No findings."}

    prompt = Prompt(instructions=render("decider", context), task=render("assignment", context))
    return Decision("opinion", prompt, answers.shape("Opinion", findings=answers.text(400), passed=bool), act)


def _due_from_lead(turn: Turn, transcript: Transcript) -> Decision | None:
    """What the lead must decide, if its turn would otherwise leave an open goal with nothing to run."""
    goal = reread(Goal, turn.goal_id)
    will_go_on = goal.has_news or goal.assignments.filter(is_news=True).exists()
    if not goal.is_executing or goal.halt or will_go_on or goal.live_turns().exclude(id=turn.id).exists():
        return None

    picture = prompts.goal_context(goal)
    has_files = picture["files"] and not picture["is_unchanged"]
    has_failed = any(finding.passed is False for finding in picture["findings"])
    if picture["to_decide"]:
        name, shape, act = "review", *_review([assignment for assignment, _paths in picture["to_decide"]])
    elif has_files:
        # If the files pass, the lead has nothing to decide: the reviewer reads them next.
        return _mend(turn, transcript, picture) if has_failed else None
    elif _may_plan(goal, turn):
        name, shape, act = "plan", *_plan(goal, [member.name for member in turn.topic.team.roster()])
    else:
        return None

    context = {**prompts.setting(turn), **picture, "new": history.new_messages(turn, goal), "decision": name}
    chat = transcript.steps[0].model_dump(include={"earlier", "history"})
    prompt = Prompt(instructions=render("decider", context), task=render("decision", context), **chat)
    return Decision(name, prompt, shape, act)


def _may_plan(goal: Goal, turn: Turn) -> bool:
    """Whether to ask the lead for a plan. Once a plan has been tried, only a person's message allows another."""
    tried = goal.assignments.filter(created_at__gte=goal.generation_began_at).exists()
    return (turn.is_person_started or not tried) and goal.assignments.count() < limits.max_assignments


def _plan(goal: Goal, members: list[str]) -> tuple[type[BaseModel], Callable[[Any], Calls]]:
    checks = [one.rule for one in goal.criteria if one.rule and one.rule.path and not one.rule.command]
    piece = answers.shape(
        "Piece",
        file=answers.file_name(),
        title=answers.text(60),
        member=answers.one_of(members),
        brief=answers.text(400),
    )

    def checks_on(path: str) -> list[dict[str, Any]]:
        """The goal's checks on this path, so that the member who writes the file learns at once how it fails them."""
        own = [check for check in checks if check.path == path and check.as_json().keys() != {"path"}]
        return [{"text": check.describe(), "check": check.as_json()} for check in own][: limits.max_criteria - 1]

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
                "acceptanceCriteria": [{"text": path, "check": {"path": path}}, *checks_on(path)],
                # Small models also get dependencies wrong, so each piece simply builds on the one before it.
                "dependsOn": before,
            }
            yield goals.AssignTask, arguments
            before = [items[0].title]

    return answers.shape("Plan", assignments=answers.list_of(piece, MAX_PLANNED)), act


def _review(assignments: list[Assignment]) -> tuple[type[BaseModel], Callable[[Any], Calls]]:
    def choices(assignment: Assignment) -> list[str]:
        can_accept = assignment.status == Assignment.Status.REVIEW and assignment.files().exists()
        can_retry = assignment.attempts < limits.max_attempts
        return ["accept"] * can_accept + ["retry"] * can_retry + ["cancel"]

    fields = {
        f"assignment_{place}": answers.shape(
            "Verdict", reason=answers.text(200), decision=answers.one_of(choices(assignment))
        )
        for place, assignment in enumerate(assignments, 1)
    }

    def act(answer: Any) -> Calls:
        for assignment, (_name, item) in zip(assignments, answer, strict=True):
            which, reason = {"assignmentId": str(assignment.id)}, item.reason or item.decision
            if item.decision == "cancel":
                yield goals.CancelAssignment, {**which, "reason": reason}
            else:
                yield goals.ReviewAssignment, {**which, "decision": item.decision, "review": reason}

    return answers.shape("Review", **fields), act


def _mend(turn: Turn, transcript: Transcript, picture: dict[str, Any]) -> Decision | None:
    """Ask a lead that only talks while its files fail to rewrite one of them. This repeats after each try."""
    tries = [reply for reply in transcript.replies if reply.decision.startswith("mend")]
    if len(tries) >= limits.max_attempts or not all(reply.calls for reply in tries):
        return None
    failing = [one for one in picture["findings"] if one.passed is False]
    named = [one.criterion.rule.path for one in failing if one.criterion.rule and one.criterion.rule.path]
    shown = [excerpt.artifact.path for excerpt in picture["excerpts"] if not excerpt.is_cut]
    missing = [path for path in named if not is_glob(path) and path not in picture["files"]]
    candidates = [path for path in named if path in shown or path in missing] or shown
    writable = [path for path in dict.fromkeys(candidates) if path != PATCH_PATH and conversions.takes_text(path)]
    if not writable:
        return None
    resizes = list(resizing.needed(picture["excerpts"], [one.criterion for one in failing]))
    context = {**prompts.setting(turn), **picture, "decision": "mend", "resizes": resizes}
    prompt = Prompt(instructions=render("decider", context), task=render("decision", context))
    return Decision(
        f"mend-{len(tries) + 1}", prompt, *_file(writable, resizes), prompts.seen_whole(picture["excerpts"])
    )
