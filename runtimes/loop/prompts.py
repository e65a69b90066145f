"""What a turn is told. The wording is in templates/prompts; here is what goes in, and how much."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from artifacts.documents import Document
from artifacts.formats.text import suffix_of
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH, is_glob
from artifacts.sandbox import inventory
from artifacts.tables.reading import SUFFIXES as TABLE_SUFFIXES
from runtimes.backends.base import Prompt
from runtimes.loop import history
from runtimes.loop.knowledge import Briefing
from runtimes.loop.rendering import render
from runtimes.tools import offering
from runtimes.tools.shell import RunCommand
from teams.goals import facts
from teams.goals.actions import reviews, tracing
from teams.goals.actions.inspecting import inspect_goal
from teams.goals.check_context import CheckContext
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from teams.reviews.claims import ruled_in, untraced
from teams.reviews.inspections import Inspection
from teams.reviews.models import Criterion
from teams.staffing.proposals import Seat, unmet_needs
from yaoyao.agents.models import Agent
from yaoyao.agents.windows import Window
from yaoyao.core.db import reread
from yaoyao.core.prepared import prepared
from yaoyao.core.text import count_words
from yaoyao.core.zones import zone_named

MAX_MESSAGES_WITH_INPUTS = 40
MAX_LISTED = 12
MAX_EXCERPTS = 6
USUAL_WINDOW = Window()
SENT_BACK_TOO_OFTEN = 2


@dataclass(frozen=True)
class Excerpt:
    artifact: Artifact
    text: str
    length: int

    @property
    def is_cut(self) -> bool:
        return len(self.text) < self.length


def opening(turn: Turn, window: Window, summarise: history.Summarise | None) -> tuple[Prompt, dict[str, Any]]:
    """The turn's prompt, and the values for the turn's `seen_` fields that record what the prompt shows."""
    context, seen, past = setting(turn, window), {}, history.History()
    if turn.assignment:
        template = "assignment"
        context |= assignment_context(turn.assignment, window)
        asked = f"{context['goal'].request}\n{turn.assignment.brief}"
    else:
        goal = Goal.objects.filter(topic=turn.topic_id).first()
        led = goal if turn.goal_id else None
        past, new = history.load(turn, led, window, summarise), history.new_messages(turn, led)
        if led:
            template = "lead"
            context |= {**goal_context(led, window), "new": new}
            seen = {"seen_revision": led.revision, "seen_files": seen_whole(context["excerpts"])}
        else:
            template = "chat"
            context |= {"past_goal": goal, "colleagues": colleagues(turn), "new": new}
        asked = "\n".join([led.request if led else "", *new])
    briefing = Briefing(turn, window, asked)
    knowledge = briefing.shown()
    context["knowledge"] = knowledge.in_instructions
    needs = offering.Needs(
        turn,
        window,
        asked,
        has_earlier_messages=bool(past.earlier or context.get("said_is_cut")),
        has_library=briefing.has_library,
        has_library_tables=any(suffix_of(path) in TABLE_SUFFIXES for path in briefing.documents),
        has_memories=bool(briefing.memories),
        has_more_memories=not briefing.all_memories_fit,
    )
    context["tools"] = tools = [tool.tool_name for tool in offering.offered(needs)]
    if RunCommand.tool_name in tools and (needs.has_code or (window.is_large and turn.goal_id)):
        context["sandbox"] = inventory.of(turn.agent.profile.sandbox_environment, turn.topic.packages)
    prompt = Prompt(
        instructions=render("instructions", context),
        tools=tools,
        earlier=past.earlier,
        history=past.lines,
        window_end=0 if turn.assignment else turn.window_end or 0,
        task=dated(turn, "\n\n".join(filter(None, [knowledge.in_task, render(template, context)]))),
        knowledge=knowledge,
        images=_images(turn),
    )
    if turn.agent.profile.is_remote:
        prompt.inputs, prompt.outputs = _inputs(turn), named_paths(turn.assignment) if turn.assignment else []
    return prompt, seen


def dated(turn: Turn, task: str) -> str:
    """Put today's date before the task, so that it comes after the parts of the prompt that never change by day."""
    zone = zone_named(turn.topic.time_zone) or UTC
    return f"Today is {timezone.now().astimezone(zone):%A, %Y-%m-%d} (time zone {zone}).\n\n{task}"


def goal_state(turn: Turn) -> str:
    """The goal's current state, for a lead whose earlier steps are no longer shown and may have changed the goal."""
    if not turn.leads_goal:
        return ""
    goal = reread(Goal, turn.goal_id)
    return render("goal_state", {"goal": goal, "assignments": goal.assignments.select_related("agent")})


def named_paths(assignment: Assignment) -> list[str]:
    checked = (one.rule.path for one in assignment.criteria if one.rule)
    return [path for path in dict.fromkeys(checked) if path and not is_glob(path)]


def _inputs(turn: Turn) -> list[str]:
    """The paths of the files that a remote agent needs for this turn. It gets no other file of the topic."""
    if work := turn.assignment:
        uploads = turn.topic.tree.artifacts.uploads().filter(is_unpacked=False).values_list("path", flat=True)
        return [*{*uploads, *(file.path for one in [work, *work.depends_on.all()] for file in one.files())}]
    end = turn.window_end or 0
    recent = turn.topic.messages.filter(number__gt=end - MAX_MESSAGES_WITH_INPUTS, number__lte=end)
    return list({path for path in recent.values_list("attachments__path", flat=True) if path})


def _images(turn: Turn) -> list[str]:
    """The pictures in the messages that the turn answers. The agent can open any other picture with read_file."""
    if not (turn.triggers and turn.agent.profile.takes_images):
        return []
    sent = turn.topic.messages.filter(number__in=turn.triggers).prefetch_related("attachments")
    files = (Document(file) for message in sent for file in message.attachments.all())
    return [file.artifact.sha256 for file in files if file.is_image and not file.problem][:MAX_EXCERPTS]


def setting(turn: Turn, window: Window = USUAL_WINDOW) -> dict[str, Any]:
    team = turn.topic.team
    return {
        "turn": turn,
        "agent": turn.agent,
        "team": team,
        "others": [] if turn.assignment_id else list(team.roster().exclude(id=turn.agent_id)),
        "window": window,
        "briefing": Briefing(turn, window, turn.goal.request if turn.goal else ""),
        "report_chars": window.excerpt_chars // MAX_LISTED,
    }


def colleagues(turn: Turn) -> list[str]:
    """The names of other agents. A small model seldom looks agents up, and invents members unless it is shown some."""
    others = Agent.objects.visible_to(turn.actor).filter(archived=False).exclude(id=turn.agent_id)
    return list(others.values_list("name", flat=True)[:MAX_LISTED])


def goal_context(goal: Goal, window: Window = USUAL_WINDOW) -> dict[str, Any]:
    """The goal as its lead is shown it. Only work that awaits a decision is in full, so a large plan stays short."""
    assignments = list(goal.assignments.select_related("agent"))
    to_decide = [one for one in assignments if one.status in Assignment.FOR_THE_LEAD][:MAX_LISTED]
    rest = [one for one in assignments if one not in to_decide]
    # Before there is any work there is nothing to check. The person's commands run on the upload instead.
    has_work = goal.counted_versions().filter(turn__goal=goal).exists()
    documents, inspection = inspect_goal(goal) if has_work else ([], Inspection(files=[], checks=[], outcomes=[]))
    handed_in = {one: facts.open_files(one) for one in to_decide}
    under_review = [document for one in to_decide if one.status == one.Status.REVIEW for document in handed_in[one]]
    in_progress = any(one.status in {one.Status.PENDING, one.Status.RUNNING} for one in rest)
    open_claims = untraced(ruled_in(goal.id, inspection.tracing, inspection.deliverables(goal.named_deliverables)))
    most_claims = 3 * MAX_LISTED if window.is_large else MAX_LISTED // 2
    newest_first = sorted(documents, key=lambda document: document.artifact.created_at, reverse=True)
    return {
        "goal": goal,
        "is_chinese": is_chinese(goal.request),
        "findings": goal.findings_in(inspection if documents else None),
        "objections": reviews.objections_to(goal),
        "untraced": open_claims[:most_claims],
        "more_untraced": max(0, len(open_claims) - most_claims),
        "tracing_advice": tracing.ADVICE,
        "regressions": facts.regressions(goal, inspection),
        "baselines": [] if has_work else CheckContext(goal).baselines(),
        "inspection": inspection,
        "to_decide": [(one, [document.path for document in handed_in[one][:MAX_LISTED]]) for one in to_decide],
        "recent": rest[-MAX_LISTED:],
        "older": max(0, len(rest) - MAX_LISTED),
        "in_progress": in_progress,
        "files": [document.path for document in newest_first[:MAX_LISTED]],
        "more_files": max(0, len(documents) - MAX_LISTED),
        "is_unchanged": facts.repeats_last_delivery(goal, inspection.valid_files),
        "uploads": _uploads(goal),
        "excerpts": excerpts(under_review or ([] if in_progress else _patch_first(newest_first)), window),
        "unmet_needs": _unmet_needs(goal, assignments) if to_decide else [],
    }


def is_chinese(request: str) -> bool:
    """Whether the request is in Chinese.

    The prompts are in English, and a small model uses English unless told not to.
    """
    return len(re.findall("[一-鿿]", request)) * 2 > count_words(request) and not re.search("[ぁ-ヿ]", request)


def _unmet_needs(goal: Goal, assignments: list[Assignment]) -> list[Seat]:
    """The roles that the team may lack. Work that keeps being sent back may have no suitable member."""
    sent_back = [one for one in assignments if one.attempts > 1 or one.status == one.Status.FAILED]
    if sum(one.attempts - (one.status != one.Status.FAILED) for one in sent_back) < SENT_BACK_TOO_OFTEN:
        return []
    return unmet_needs(goal.topic.team, "\n\n".join([goal.request, *(one.brief for one in sent_back)]))


def assignment_context(assignment: Assignment, window: Window = USUAL_WINDOW) -> dict[str, Any]:
    def paths(work: Assignment) -> list[str]:
        checked = work.inspection
        return [file.path for file in checked.files] if checked else [file.path for file in work.files()]

    goal = assignment.goal
    under_review = assignment.files().order_by("-created_at") if assignment.gives_opinion else []
    said, room = reviews.said_about(goal), window.history_bytes // 6
    return {
        "said": said[-room:],
        "said_is_cut": len(said) > room,
        # A phase's brief already includes the goal's criteria.
        "goal_criteria": [] if assignment.phase else [one for one in goal.criteria if _is_news_to_a_member(one, goal)],
        "excerpts": excerpts(map(Document, under_review), window),
        "baselines": CheckContext(goal).baselines() if assignment.phase == Assignment.Phase.DEVELOPMENT else [],
        "assignment": assignment,
        "goal": goal,
        "is_chinese": is_chinese(goal.request),
        "dependencies": [(other, paths(other)[:MAX_LISTED]) for other in assignment.dependencies()],
        "own_files": paths(assignment)[:MAX_LISTED] if assignment.notes else [],
        "uploads": _uploads(goal),
    }


def _is_news_to_a_member(criterion: Criterion, goal: Goal) -> bool:
    """Whether to show the criterion to a member. Checks that were drawn from a request only repeat the request."""
    is_drawn = criterion.author == Criterion.Author.REQUEST and criterion.rule
    return not (is_drawn or criterion.is_sign_off or criterion.text == goal.request)


@prepared
def _uploaded(tree_id: UUID) -> QuerySet[Artifact, str]:
    return Artifact.objects.filter(tree=tree_id).uploads().order_by("-created_at").values_list("path", flat=True)


def _uploads(goal: Goal) -> list[str]:
    """The uploaded paths to list in a prompt. A repository is listed by its folders, and then by its topmost files."""
    paths = list(dict.fromkeys(_uploaded(goal.topic_id)))
    if len(paths) <= MAX_LISTED:
        return sorted(paths, key=lambda path: path.count("/"))
    shown = [path for path in paths if not path.startswith(".")]
    folders = Counter(path.partition("/")[0] for path in shown if "/" in path).most_common(MAX_LISTED)
    topmost = [path for path in shown if "/" not in path][:MAX_LISTED]
    return [*(f"{name}/ ({count})" for name, count in folders), *topmost, f"{len(paths)} in all (use list_files)"]


def _patch_first(documents: list[Document]) -> list[Document]:
    """Put the patch first, since it shows a change to a large file that the file's beginning would not show."""
    patches = [document for document in documents if document.path == PATCH_PATH]
    changes_uploads = patches and Artifact.objects.filter(tree=patches[0].artifact.tree_id).uploads().exists()
    return (
        [*patches, *(one for one in documents if one not in patches and one.artifact.version == 1)]
        if changes_uploads
        else documents
    )


def excerpts(documents: Iterable[Document], window: Window = USUAL_WINDOW) -> list[Excerpt]:
    shown = [document for document in list(documents)[:MAX_EXCERPTS] if document.text]
    share = window.excerpt_chars // max(1, len(shown))
    return [Excerpt(one.artifact, (one.text or "")[:share], len(one.text or "")) for one in shown]


def seen_whole(shown: Iterable[Excerpt]) -> list[str]:
    return [str(excerpt.artifact.id) for excerpt in shown if not excerpt.is_cut]
