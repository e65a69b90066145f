"""The chat as a model is shown it: the newest messages word for word, and a summary of the older ones."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from django.db.models import QuerySet

from runtimes.backends.base import Line, Prompt
from runtimes.loop.rendering import render
from teams.chat.transcripts import Speakers, with_all_for_a_line
from teams.goals.models import Goal
from teams.models import ChatSummary, Message, Turn
from yaoyao.agents.windows import BYTES_PER_TOKEN, Window
from yaoyao.core.text import clipped, size_of

BYTES_AROUND_A_LINE = 24
MAX_SUMMARY_CALLS = 4
"""The limit per turn. Only a chat that grew long with no agent needs more; its oldest part is then left to search."""
AGENTS_LINE_BYTES = 1500
"""How much of an agent's message a summary is made from. A person's counts whole."""

Summarise = Callable[[Prompt], str]
"""Gives "" if the model wrote no usable summary."""


@dataclass(frozen=True)
class History:
    earlier: str = ""
    lines: list[Line] = field(default_factory=list)


def new_messages(turn: Turn, goal: Goal | None) -> list[str]:
    """The messages that the turn answers, as lines for the prompt."""
    speakers, triggers = Speakers(turn.workspace_id), _messages(turn).filter(number__in=turn.triggers)
    return [speakers.line(one) for one in triggers.order_by("number") if not (goal and one.text == goal.request)]


def load(turn: Turn, goal: Goal | None, window: Window, summarise: Summarise | None) -> History:
    """The topic's history as it stood when the turn began. `goal` is the goal that the turn leads.

    The history only grows from turn to turn, so that it stays cached. When it is full, its older half is summarised.
    """
    lines, is_whole = _newest(_lines(turn, goal, window), window.history_bytes)
    if is_whole:
        return History(lines=lines)
    summaries = turn.topic.summaries.filter(through__lte=turn.window_end or 0).order_by("through")
    summary = summaries.filter(through__gte=_before(lines, turn)).first()
    if summary is None and summarise:
        kept, _is_whole = _newest(reversed(lines), window.history_bytes // 2)
        summary = _summarise(turn, window, summaries.last(), _before(kept, turn), summarise)
    has_gap = summary is None
    summary = summary or summaries.last()
    first = _messages(turn).filter(author_kind="person").order_by("number").first()
    context = {
        "summary": summary and clipped(summary.text, window.summary_bytes),
        "has_gap": has_gap,
        "first": first and clipped(Speakers(turn.workspace_id).line(first), window.history_bytes // 20),
    }
    return History(render("earlier", context), [line for line in lines if not summary or line.number > summary.through])


def _before(lines: list[Line], turn: Turn) -> int:
    """The number of the last message that these lines leave out."""
    return lines[0].number - 1 if lines else min(turn.triggers, default=(turn.window_end or 0) + 1) - 1


def _messages(turn: Turn) -> QuerySet[Message]:
    return with_all_for_a_line(turn.topic.messages.filter(number__lte=turn.window_end or 0)).order_by("-number")


def _spoken(turn: Turn) -> QuerySet[Message]:
    return _messages(turn).exclude(kind__in=[Message.Kind.NOTICE, Message.Kind.CRITERIA])


def _lines(turn: Turn, goal: Goal | None, window: Window) -> Iterator[Line]:
    """The lines of the chat's history, newest first."""
    messages, speakers = _spoken(turn).exclude(number__in=turn.triggers), Speakers(turn.workspace_id)
    if goal:
        # The goal's part of the prompt already tells its lead what the server and the members have said.
        messages = messages.exclude(turn__goal=goal, kind=Message.Kind.TEXT).exclude(text=goal.request)
    for message in messages.iterator(chunk_size=250):
        is_own = message.author_id == str(turn.agent_id) and message.kind == Message.Kind.TEXT and bool(message.text)
        if text := message.text if is_own else speakers.line(message):
            yield Line(is_own=is_own, text=_within(text, window.history_bytes // 3, message), number=message.number)


def _within(text: str, size: int, message: Message) -> str:
    shown = clipped(text, size)
    return text if shown == text else f"{shown} [cut: this is message {message.number}]"


def _newest(newest_first: Iterable[Line], room: int) -> tuple[list[Line], bool]:
    """The newest lines that fit in `room`, oldest first, and whether all the lines fitted."""
    kept: list[Line] = []
    for line in newest_first:
        if (room := room - size_of(line.text) - BYTES_AROUND_A_LINE) < 0:
            return kept[::-1], False
        kept.append(line)
    return kept[::-1], True


def _summarise(
    turn: Turn, window: Window, last: ChatSummary | None, through: int, summarise: Summarise
) -> ChatSummary | None:
    """Extend the last summary up to message `through`. Returns None on failure, and then no message is replaced."""
    room, speakers = window.input_tokens * BYTES_PER_TOKEN - 2 * window.summary_bytes, Speakers(turn.workspace_id)
    messages = _spoken(turn).filter(number__gt=last.through if last else 0, number__lte=through)
    sizes = {"person": room // 2}
    lines, _is_whole = _newest(
        (
            Line(
                is_own=False, text=_within(text, sizes.get(one.author_kind, AGENTS_LINE_BYTES), one), number=one.number
            )
            for one in messages.iterator(chunk_size=250)
            if (text := speakers.line(one))
        ),
        MAX_SUMMARY_CALLS * room,
    )
    while lines:
        part, _is_whole = _newest(lines, room)
        part, lines = part[::-1], lines[len(part) :]
        context = {"summary": last and last.text, "lines": part, "words": window.summary_bytes // 8}
        text = summarise(Prompt(instructions=render("summariser", context), task=render("chat_summary", context)))
        if not text:
            return None
        end = part[-1].number if lines else through
        last = turn.topic.summaries.update_or_create(through=end, defaults={"text": text})[0]
    return last if last and last.through >= through else None
