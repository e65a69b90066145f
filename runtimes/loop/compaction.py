"""Making room in a turn that nears the end of its window: old results go first, and then old steps are summarised.

Each compaction frees much at once, since it costs the provider's cache.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from runtimes.backends.base import Compaction, ExternalText, Prompt, Reply, Step, ToolResult
from runtimes.loop import context
from runtimes.loop.rendering import render
from runtimes.tools.writing import AskUser
from yaoyao.agents.windows import BYTES_PER_TOKEN, Window
from yaoyao.core.text import clipped, one_line, size_of

MAX_PICTURES = 20
"""Anthropic takes only small pictures in a request that has more."""
SHORTEST_CUT = 100
MAX_ANSWERS_KEPT = 3
REPLIES_BETWEEN_TRIES = 5
"""How many replies to wait after a failed summary before trying again."""


def bytes_per_token(steps: Sequence[Step]) -> float:
    """The bytes per token in the last request, by the provider's count, clamped to a range that fits any tokenizer."""
    last = next((step for step in reversed(steps) if isinstance(step, Reply) and step.sent_bytes), None)
    return min(max(last.sent_bytes / last.input_tokens, 1.5), 4) if last and last.input_tokens else BYTES_PER_TOKEN


@dataclass
class Compactor:
    steps: Sequence[Step]
    window: Window
    tool_bytes: int
    summarise: Callable[[Prompt], Reply | None]
    """Gives None if the call failed."""
    goal_state: Callable[[], str]

    def due(self) -> Compaction | None:
        """The compaction that makes the next request fit, if it needs one."""
        last = context.last_compaction(self.steps)
        shown = context.visible(self.steps, last)
        if context.size_of_steps(shown) <= self.room and context.count_pictures(shown) <= MAX_PICTURES:
            return None
        new = self._with_room_for_steps(last.model_copy(update={"reply": None, "goal_state": self.goal_state()}))
        free = self.room - context.size_of_steps(context.visible(self.steps, new)[:1])
        kept_from = self._start_of_recent_steps(new, free // 4)
        new.cleared_until = max(new.cleared_until, kept_from)
        if self._excess(new) > -free // 2:
            self._summarise(new, kept_from)
        if (excess := self._excess(new)) > 0 or context.count_pictures(self.steps[kept_from:]) > MAX_PICTURES:
            self._cut_latest_results(new, kept_from, excess)
        is_latest_long = context.size_of_steps(self.steps[kept_from:]) > self.window.read_bytes
        if self._excess(new) > 0 and is_latest_long and not new.reply:
            self._summarise(new, len(self.steps))
        return new if new != last.model_copy(update={"reply": None}) else None

    @property
    def room(self) -> int:
        return int(self.window.input_tokens * bytes_per_token(self.steps)) - self.tool_bytes

    def _excess(self, compaction: Compaction) -> int:
        return context.size_of_steps(context.visible(self.steps, compaction)) - self.room

    def _with_room_for_steps(self, compaction: Compaction) -> Compaction:
        """Drop chat history to leave room for steps. It may have been chosen for a larger window than the model has."""
        opening = context.visible(self.steps, compaction)[0]
        assert isinstance(opening, Prompt)
        excess = context.size_of_steps([opening]) - self.room * 2 // 3
        for line in opening.history:
            if excess <= 0:
                break
            excess -= size_of(line.text)
            compaction.dropped_lines += 1
        return compaction

    def _start_of_recent_steps(self, compaction: Compaction, room: int) -> int:
        """Where the recent steps start: always at a reply, so that no call loses its result.

        The latest reply is kept.
        """
        start, pictures = len(self.steps), 0
        for index, step in reversed(list(context.exchanges(self.steps, compaction.summarised_until))):
            room -= context.size_of_steps([step])
            pictures += context.count_pictures([step])
            if (room < 0 or pictures > MAX_PICTURES // 2) and start < len(self.steps):
                break
            if isinstance(step, Reply | Prompt):
                start = index
        return start

    def _cut_latest_results(self, compaction: Compaction, start: int, excess: int) -> None:
        results = [step for step in self.steps[start:] if isinstance(step, ToolResult)]
        if results:
            # A truncated result is JSON inside JSON, so escaping makes it take more room than its size.
            share = (context.size_of_steps(results) - max(excess, 0)) // len(results) * 2 // 3
            compaction.cut_until, compaction.cut_to_bytes = (
                len(self.steps),
                max(share - context.SMALL_RESULT_BYTES, SHORTEST_CUT),
            )

    def _summarise(self, compaction: Compaction, until: int) -> None:
        """Summarise the steps before `until`. If summarising fails, the steps are kept."""
        older = [step for index, step in context.exchanges(self.steps, compaction.summarised_until) if index < until]
        if context.size_of_steps(older) <= self.window.summary_bytes or self._has_just_failed():
            return
        room = int(self.window.input_tokens * bytes_per_token(self.steps)) - 3 * self.window.summary_bytes
        task = next(step.task for step in reversed(self.steps) if isinstance(step, Prompt))
        about = {
            "task": clipped(task, self.window.summary_bytes),
            "summary": compaction.summary,
            "lines": _fitted([line for step in older for line in _as_lines(step)], room),
            "words": self.window.summary_bytes // 8,
        }
        prompt = Prompt(instructions=render("summariser", about), task=render("turn_summary", about))
        compaction.reply = reply = self.summarise(prompt) or Reply(model_calls=0)
        if text := usable_summary(reply):
            compaction.summary, compaction.summarised_until = clipped(text, self.window.summary_bytes), until
            answers = [clipped(one, self.window.summary_bytes) for one in _answers(older)]
            compaction.answers = [*compaction.answers, *answers][-MAX_ANSWERS_KEPT:]

    def _has_just_failed(self) -> bool:
        replies = 0
        for step in reversed(self.steps):
            replies += isinstance(step, Reply)
            if isinstance(step, Compaction) and step.reply:
                return not usable_summary(step.reply) and replies < REPLIES_BETWEEN_TRIES
        return False


def usable_summary(reply: Reply | None) -> str:
    return reply.text if reply and not (reply.cut_off or reply.refusal) else ""


def _answers(steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        if isinstance(step, ToolResult) and step.call.name == AskUser.tool_name and "answer" in step.result:
            yield f"To {one_line(step.call.arguments, 200)}, {step.result.get('from')} said: {step.result['answer']}"


def _as_lines(step: Step) -> Iterator[str]:
    match step:
        case Reply() | ExternalText() if step.text:
            yield f"You said: {step.text}"
        case ToolResult():
            yield f"You called {step.call.name} {step.call.arguments}"
            yield f"It gave {json.dumps(step.result, ensure_ascii=False)}"


def _fitted(lines: list[str], room: int) -> list[str]:
    """Truncate the longest lines to a common length, so that all the lines fit in `room`."""
    sizes, longest = sorted(map(size_of, lines)), room
    for done, size in enumerate(sizes):
        if size > (longest := room // (len(sizes) - done)):
            break
        room -= size
    return [line if size_of(line) <= longest else f"{clipped(line, max(longest - 8, 0))} [cut]" for line in lines]
