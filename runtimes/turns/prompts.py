"""What a turn is told. The wording is in templates/prompts; here is what goes in, and how much."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.template import Context, Engine, Origin
from django.template.loaders.filesystem import Loader as FilesystemLoader

from artifacts.documents import Document
from artifacts.models import Artifact
from artifacts.paths import is_glob
from runtimes.backends.base import Line, Prompt
from teams.goals import facts
from teams.goals.actions import reviews
from teams.goals.actions.inspecting import inspect_goal
from teams.goals.models import Assignment, Goal
from teams.goals.reach import Reach
from teams.models import Message, Turn
from teams.reviews.inspections import Inspection
from teams.staffing.proposals import Seat, unmet_needs
from yaoyao.accounts.models import User
from yaoyao.agents.models import Agent
from yaoyao.core.db import reread
from yaoyao.core.limits import limits
from yaoyao.core.prepared import prepared
from yaoyao.core.text import count_words

MAX_WINDOW_MESSAGES = 40
MAX_LISTED = 12
MAX_EXCERPTS = 6
EXCERPT_CHARS = 6000
SENT_BACK_TOO_OFTEN = 2


@dataclass(frozen=True)
class Excerpt:
    artifact: Artifact
    text: str
    length: int

    @property
    def is_cut(self) -> bool:
        return len(self.text) < self.length


def opening(turn: Turn) -> tuple[Prompt, dict[str, Any]]:
    """The turn's prompt, and the values of the turn's `seen_` fields that it earns."""
    context = setting(turn)
    seen: dict[str, Any] = {}
    history: list[Line] = []
    if turn.assignment:
        task = render("assignment", {**context, **assignment_picture(turn.assignment)})
    else:
        goal = Goal.objects.filter(topic=turn.topic_id).first()
        history, new = window(turn, goal if turn.goal_id else None)
        if goal and turn.goal_id:
            picture = goal_picture(goal)
            seen = {"seen_revision": goal.revision, "seen_files": seen_whole(picture["excerpts"])}
            task = render("lead", {**context, **picture, "new": new})
        else:
            context.update(past_goal=goal, colleagues=colleagues(turn))
            task = "\n\n".join(new)
    prompt = Prompt(instructions=render("instructions", context), history=history, task=task, images=_images(turn))
    prompt.window_end = 0 if turn.assignment else turn.window_end or 0
    if turn.agent.profile.is_remote:
        prompt.inputs, prompt.outputs = _inputs(turn), named_paths(turn.assignment) if turn.assignment else []
    return prompt, seen


def named_paths(assignment: Assignment) -> list[str]:
    checked = (one.rule.path for one in assignment.criteria if one.rule)
    return [path for path in dict.fromkeys(checked) if path and not is_glob(path)]


def _inputs(turn: Turn) -> list[str]:
    """What a remote agent needs for this turn, and no other file of the topic."""
    if work := turn.assignment:
        uploads = turn.topic.tree.artifacts.uploads().filter(is_unpacked=False).values_list("path", flat=True)
        return [*{*uploads, *(file.path for one in [work, *work.depends_on.all()] for file in one.files())}]
    end = turn.window_end or 0
    recent = turn.topic.messages.filter(number__gt=end - MAX_WINDOW_MESSAGES, number__lte=end)
    return list({path for path in recent.values_list("attachments__path", flat=True) if path})


def _images(turn: Turn) -> list[str]:
    """The pictures in the messages that the turn answers. It can open any other with read_file."""
    if not (turn.triggers and turn.agent.profile.takes_images):
        return []
    sent = turn.topic.messages.filter(number__in=turn.triggers).prefetch_related("attachments")
    files = (Document(file) for message in sent for file in message.attachments.all())
    return [file.artifact.sha256 for file in files if file.is_image and not file.problem][:MAX_EXCERPTS]


def setting(turn: Turn) -> dict[str, Any]:
    team = turn.topic.team
    return {
        "turn": turn,
        "agent": turn.agent,
        "team": team,
        "others": [] if turn.assignment_id else list(team.roster().exclude(id=turn.agent_id)),
    }


def colleagues(turn: Turn) -> QuerySet[Agent]:
    """A small model seldom looks agents up, and invents members unless it is shown some."""
    return Agent.objects.visible_to(turn.actor).filter(archived=False).exclude(id=turn.agent_id)[:MAX_LISTED]


def window(turn: Turn, goal: Goal | None) -> tuple[list[Line], list[str]]:
    """The topic as it stood when the turn began: earlier lines, and the new messages that the turn answers."""
    messages = turn.topic.messages.filter(number__lte=turn.window_end or 0).select_related("quote", "approval")
    messages = messages.prefetch_related("attachments").order_by("-number")
    # A goal's own picture tells its lead what the server and the members have said.
    earlier = messages.exclude(number__in=turn.triggers).exclude(kind__in=[Message.Kind.NOTICE, Message.Kind.CRITERIA])
    if goal:
        earlier = earlier.exclude(turn__goal=goal, kind=Message.Kind.TEXT)

    def restates_goal(message: Message) -> bool:
        return goal is not None and message.text == goal.request

    speakers = _speakers(turn)
    history, room = [], limits.max_window_chars
    for message in earlier[:MAX_WINDOW_MESSAGES]:
        is_own = message.author_id == str(turn.agent_id) and message.kind == Message.Kind.TEXT and bool(message.text)
        text = message.text if is_own else _spoken(message, speakers)
        if room <= 0:
            break
        if text and not restates_goal(message):
            shown = text if len(text) <= room else f"{text[:room]} [cut]"
            history.append(Line(is_own=is_own, text=shown, number=message.number))
            room -= len(text)
    new = [
        _spoken(message, speakers)
        for message in messages.filter(number__in=turn.triggers)
        if not restates_goal(message)
    ]
    return history[::-1], new[::-1]


def goal_picture(goal: Goal) -> dict[str, Any]:
    """The goal for its lead. Only what awaits a decision is shown in full, so it does not grow with the plan."""
    assignments = list(goal.assignments.select_related("agent"))
    to_decide = [one for one in assignments if one.status in Assignment.FOR_THE_LEAD][:MAX_LISTED]
    rest = [one for one in assignments if one not in to_decide]
    # Before there is any work there is nothing to check. The person's commands run on the upload instead.
    has_work = goal.counted_versions().filter(turn__goal=goal).exists()
    documents, inspection = inspect_goal(goal) if has_work else ([], Inspection(files=[], checks=[], outcomes=[]))
    handed_in = {one: facts.open_files(one) for one in to_decide}
    under_review = [document for one in to_decide if one.status == one.Status.REVIEW for document in handed_in[one]]
    in_progress = any(one.status in {one.Status.PENDING, one.Status.RUNNING} for one in rest)
    newest_first = sorted(documents, key=lambda document: document.artifact.created_at, reverse=True)
    return {
        "goal": goal,
        "is_chinese": is_chinese(goal.request),
        "findings": goal.findings_in(inspection if documents else None),
        "objections": reviews.objections_to(goal),
        "regressions": facts.regressions(goal, inspection),
        "baselines": [] if has_work else Reach(goal).baselines(),
        "inspection": inspection,
        "to_decide": [(one, [document.path for document in handed_in[one][:MAX_LISTED]]) for one in to_decide],
        "recent": rest[-MAX_LISTED:],
        "older": max(0, len(rest) - MAX_LISTED),
        "in_progress": in_progress,
        "files": [document.path for document in newest_first[:MAX_LISTED]],
        "more_files": max(0, len(documents) - MAX_LISTED),
        "is_unchanged": facts.repeats_last_delivery(goal, inspection.valid_files),
        "uploads": _uploads(goal),
        "excerpts": excerpts(under_review or ([] if in_progress else newest_first)),
        "unmet_needs": _unmet_needs(goal, assignments) if to_decide else [],
    }


def is_chinese(request: str) -> bool:
    """The prompts are in English, and a small model follows them unless it is told in so many words."""
    return len(re.findall("[一-鿿]", request)) * 2 > count_words(request) and not re.search("[ぁ-ヿ]", request)


def _unmet_needs(goal: Goal, assignments: list[Assignment]) -> list[Seat]:
    """Work that keeps being sent back may be work that no member is there for."""
    sent_back = [one for one in assignments if one.attempts > 1 or one.status == one.Status.FAILED]
    if sum(one.attempts - (one.status != one.Status.FAILED) for one in sent_back) < SENT_BACK_TOO_OFTEN:
        return []
    return unmet_needs(goal.topic.team, "\n\n".join([goal.request, *(one.brief for one in sent_back)]))


def render(name: str, context: dict[str, Any]) -> str:
    text = _engine().get_template(f"{name}.txt").render(Context(context, autoescape=False, use_l10n=False))
    return text.strip()


def assignment_picture(assignment: Assignment) -> dict[str, Any]:
    def paths(work: Assignment) -> list[str]:
        checked = work.inspection
        return [file.path for file in checked.files] if checked else [file.path for file in work.files()]

    goal = reread(Goal, assignment.goal_id)
    under_review = assignment.files().order_by("-created_at") if assignment.gives_opinion else []
    return {
        "excerpts": excerpts(map(Document, under_review)),
        "baselines": Reach(goal).baselines() if assignment.phase == Assignment.Phase.DEVELOPMENT else [],
        "assignment": assignment,
        "goal": goal,
        "is_chinese": is_chinese(goal.request),
        "dependencies": [(other, paths(other)[:MAX_LISTED]) for other in assignment.dependencies()],
        "own_files": paths(assignment)[:MAX_LISTED] if assignment.notes else [],
        "uploads": _uploads(goal),
    }


@prepared
def _uploaded(tree_id: UUID) -> QuerySet[Artifact, str]:
    return Artifact.objects.filter(tree=tree_id).uploads().order_by("-created_at").values_list("path", flat=True)


def _uploads(goal: Goal) -> list[str]:
    paths = sorted(dict.fromkeys(_uploaded(goal.topic_id)), key=lambda path: path.count("/"))
    more = [f"and {len(paths) - MAX_LISTED} more (use list_files and search_files)"] * (len(paths) > MAX_LISTED)
    return [*paths[:MAX_LISTED], *more]


def excerpts(documents: Iterable[Document]) -> list[Excerpt]:
    shown = [document for document in list(documents)[:MAX_EXCERPTS] if document.text]
    share = EXCERPT_CHARS // max(1, len(shown))
    return [Excerpt(one.artifact, (one.text or "")[:share], len(one.text or "")) for one in shown]


def seen_whole(shown: Iterable[Excerpt]) -> list[str]:
    return [str(excerpt.artifact.id) for excerpt in shown if not excerpt.is_cut]


def _speakers(turn: Turn) -> re.Pattern[str]:
    """Finds a line within a message that could pass for the start of someone else's."""
    people = User.objects.filter(workspaces=turn.workspace_id).values_list("username", flat=True)
    names = ["Server", *people, *Agent.objects.filter(workspace=turn.workspace_id).values_list("name", flat=True)]
    return re.compile(rf"\n(?=[^\S\n]*(?:{'|'.join(map(re.escape, names))})[:：])", re.IGNORECASE)


def _spoken(message: Message, speakers: re.Pattern[str]) -> str:
    parts = [message.text, *(f"[file: {file.path}]" for file in message.attachments.all()[:MAX_LISTED])]
    if message.quote:
        parts.insert(0, f"[quoting {message.quote.author_name}: {message.quote.text[:500]}]")
    if message.kind == Message.Kind.RESULT:
        parts.append(message.detail)
    if message.kind == Message.Kind.QUESTION and message.approval.answer:
        parts.append(f"[{message.approval.answered_by} answered: {message.approval.answer}]")
    said = speakers.sub("\n> ", " ".join(filter(None, parts)))
    return f"{message.author_name or 'Server'}: {said}" if said else ""


@cache
def _engine() -> Engine:
    folder = str(settings.ASSETS_DIR / "templates" / "prompts")
    return Engine(dirs=[folder], loaders=[("django.template.loaders.cached.Loader", [f"{__name__}.TrimmingLoader"])])


class TrimmingLoader(FilesystemLoader):
    """A line that holds only template tags leaves no blank line behind."""

    def get_contents(self, origin: Origin) -> str:
        return re.sub(r"^[ \t]*(\{%[^%]*%\})\n", r"\1", super().get_contents(origin), flags=re.MULTILINE)
