"""A turn's steps so far, and what follows from them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import cast
from uuid import UUID, uuid5

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from runtimes.backends.base import (
    FILES,
    Compaction,
    ExternalText,
    ExternalToolCall,
    Prompt,
    Reply,
    Step,
    ToolCall,
    ToolResult,
)
from runtimes.tools.dispatch import MALFORMED_CODES, changes_data, closing_words_in
from teams.chat.actions import replies
from teams.goals.actions import progress
from teams.models import Turn
from teams.turns.actions import turns
from teams.turns.models import SavedStep
from teams.usage import spending
from yaoyao.core.limits import LimitExceeded, limits, setting
from yaoyao.core.prepared import insert_all
from yaoyao.core.strict_models import without_nuls
from yaoyao.core.text import one_line
from yaoyao.events.receipts import Result

WARN_AT_REPEAT = 3
CALLS_BETWEEN_REREADS = 8
"""A result that was cleared this many calls later may be needed again."""

_STEP: TypeAdapter[Step] = TypeAdapter(Step)


def steps_of(turn: Turn) -> list[Step]:
    return [_STEP.validate_python(data) for data in turn.steps.values_list("data", flat=True)]


@dataclass
class Transcript:
    turn_id: UUID
    steps: list[Step]
    unsaved: Reply | None = None
    """The last of the steps, if it waits to be saved with its first tool call."""

    @classmethod
    def load(cls, turn: Turn) -> "Transcript":
        return cls(turn.id, steps_of(turn) if turn.fence > 1 else [])

    def add_unsaved(self, reply: Reply) -> None:
        self.steps.append(reply)
        self.unsaved = reply

    def save(self, turn: Turn, step: Step | None, **turn_fields: object) -> Turn:
        """Store the step, and any unsaved one before it, if the turn is still held."""
        with transaction.atomic():
            turn = turns.hold_again(turn)
            self.apply_unsaved(turn)
            if step:
                _apply(turn, step, **turn_fields)
            self.store(step)
        return turn

    def apply_unsaved(self, turn: Turn) -> None:
        """The caller holds the turn, and calls `store` before it commits."""
        if self.unsaved:
            _apply(turn, self.unsaved)

    def store(self, step: Step | None) -> None:
        new = [one for one in (self.unsaved, step) if one]
        insert_all(
            SavedStep(turn_id=self.turn_id, index=index, data=without_nuls(one.model_dump(mode="json")))
            for index, one in enumerate(new, len(self.steps) - bool(self.unsaved))
        )
        transaction.on_commit(partial(self._note_saved, step))

    def _note_saved(self, step: Step | None) -> None:
        self.unsaved = None
        if step:
            self.steps.append(step)

    def rewrite(self, turn: Turn, change: Callable[[Step], Step]) -> None:
        steps = list(map(change, self.steps))
        with transaction.atomic():
            saved = turns.hold_again(turn).steps
            for index, step in enumerate(steps):
                if step != self.steps[index]:
                    saved.filter(index=index).update(data=without_nuls(step.model_dump(mode="json")))
        self.steps = steps

    def discard(self, turn: Turn) -> None:
        with transaction.atomic():
            turns.hold_again(turn).steps.all().delete()
        self.steps = []

    @property
    def current(self) -> list[Step]:
        return since_last_prompt(self.steps)

    @property
    def replies(self) -> list[Reply]:
        return [step for step in self.current if isinstance(step, Reply)]

    @property
    def last_words(self) -> str:
        said = (
            one
            for one in self.current
            if isinstance(one, ExternalText) or (isinstance(one, Reply) and not one.decision)
        )
        return ["", *(one.text for one in said if one.text)][-1]

    @property
    def has_acted(self) -> bool:
        return any(
            isinstance(step, ExternalToolCall) or (isinstance(step, Reply) and step.calls) for step in self.current
        )

    @property
    def decisions(self) -> set[str]:
        return {reply.decision for reply in self.replies if reply.decision}

    @property
    def is_answered(self) -> bool:
        """Whether the model has given its final answer."""
        said, last = self.replies, self.steps[-1]
        has_ended = isinstance(last, ExternalText) and last.ends_turn
        return has_ended or (bool(said) and (not said[-1].calls or bool(said[-1].decision)))

    def closing_words(self) -> str | None:
        """The `endTurn` text of the latest calls.

        None if no call gave one, or if the model has yet to see a failed call.
        """
        results = self._latest_results
        said = (closing_words_in(step.call.name, step.call.arguments) for step in results)
        went_well = all(_went_well(step.result) for step in results)
        return next((words for words in said if words is not None), None) if went_well else None

    @property
    def _latest_results(self) -> list[ToolResult]:
        """The tool results at the end of the transcript, newest first."""
        latest = takewhile(lambda step: isinstance(step, ToolResult), reversed(self.steps))
        return cast(list[ToolResult], list(latest))

    def next_call(self) -> ToolCall | None:
        """The first call with no result."""
        done = len(self._latest_results)
        reply = self.steps[-done - 1]
        return reply.calls[done] if isinstance(reply, Reply) and done < len(reply.calls) else None

    def request_id(self, call: ToolCall) -> UUID:
        """An id for the call that stays the same however often the turn restarts."""
        # A call that is sent again under its id is the same call. But some endpoints number their calls anew in each
        # reply, so with other arguments, or after another change, it is a new one.
        changes_between = sum(
            isinstance(step, ToolResult) and step.call != call and step.result["ok"] and changes_data(step.call.name)
            for step in self.steps
        )
        return uuid5(self.turn_id, json.dumps([call.id, call.name, call.arguments, changes_between]))

    def result_step(self, call: ToolCall, result: Result) -> ToolResult:
        step = ToolResult(call=call, result=result)
        if self._repeats(step) + 1 >= WARN_AT_REPEAT:
            step.result = {**result, "warning": "You keep making this call, with the same result. Do something else."}
        return step

    def fault(self, max_calls: int) -> str:
        """Why the model should be asked no further, or ""."""
        free = list(takewhile(lambda step: not (isinstance(step, Reply) and step.decision), self.current))
        rounds: list[list[ToolResult]] = []
        for step in free:
            if isinstance(step, Reply):
                rounds.append([])
            elif isinstance(step, ToolResult):
                rounds[-1].append(step)
        if not rounds or not rounds[-1]:
            return ""

        latest = rounds[-limits.max_malformed_replies :]
        malformed = [all(one.result.get("code") in MALFORMED_CODES for one in results) for results in latest]
        if len(malformed) == limits.max_malformed_replies and all(malformed):
            what = _("The model keeps making tool calls that cannot run")
            return f"{limits.exceeded('max_malformed_replies', what).message} {rounds[-1][-1].result['message']}"
        if stuck := next(filter(None, map(self.stuck_on, rounds[-1])), ""):
            return stuck
        return str(too_many_calls(max_calls).message) if len(rounds) >= max_calls else ""

    def stuck_on(self, result: ToolResult, made: int = 0) -> str:
        """Why the model is stuck repeating this call, or "". `made` counts a call that is not among the steps yet."""
        if "warning" in result.result and self._repeats(result) + made >= limits.max_repeated_calls:
            what = _("The model keeps calling {tool} with the same result").format(tool=result.call.name)
            refusal = "" if result.result["ok"] else one_line(result.result.get("message", ""), 600)
            return f"{limits.exceeded('max_repeated_calls', what).message} {refusal}".strip()
        return ""

    def _repeats(self, result: ToolResult) -> int:
        """How often this result has recurred since anything last changed.

        Rerunning a test after an edit does not count.
        """
        wanted, seen, repeats, calls_since = _essence(result), set(), 0, 0
        for step in self.current:
            if isinstance(step, Compaction) and calls_since >= CALLS_BETWEEN_REREADS:
                repeats = 0
            if not isinstance(step, ToolResult | ExternalToolCall):
                continue
            calls_since += 1
            if _essence(step) == wanted:
                repeats, calls_since = repeats + 1, 0
            elif (change := _change_by(step)) and change not in seen:
                seen.add(change)
                repeats = 0
        return repeats


def _apply(turn: Turn, step: Step, **turn_fields: object) -> None:
    """Charge the step's cost, and put its words into the chat."""
    if isinstance(step, Reply):
        turn_fields["retries"] = 0
    turn.change(**{name: value for name, value in turn_fields.items() if getattr(turn, name) != value})
    if isinstance(paid := step.reply if isinstance(step, Compaction) else step, Reply) and paid.model_calls:
        spending.charge(turn, paid.usage)
    if isinstance(step, Reply | ExternalText) and turn.leads_goal:
        progress.lead_answered(turn)
    # The reviewer speaks only through its findings.
    if isinstance(step, ExternalText) or (
        isinstance(step, Reply) and not (step.decision or turn.is_review) and (step.text or step.reasoning)
    ):
        replies.add_words(turn, step.text, step.reasoning)


def since_last_prompt(steps: list[Step]) -> list[Step]:
    """The steps from the last prompt onwards. The steps before that prompt belong to an earlier turn."""
    return steps[max((index for index, step in enumerate(steps) if isinstance(step, Prompt)), default=0) :]


def too_many_calls(limit: int) -> LimitExceeded:
    what = _("Too many model calls in one turn")
    return LimitExceeded(what=what, limit=limit, setting=setting("max_model_calls_per_turn"))


def _essence(step: ToolResult | ExternalToolCall) -> tuple[str, str, Result]:
    return step.call.name, step.call.arguments, {key: value for key, value in step.result.items() if key != "warning"}


def _change_by(step: ToolResult | ExternalToolCall) -> str:
    """A key that identifies the step's change to the files, or "" if the step changed nothing."""
    has_written = step.result.keys() & {"version", "changed", "deleted"} and changes_data(step.call.name)
    return step.call.name + step.call.arguments if has_written or step.call.name == FILES else ""


def _went_well(result: Result) -> bool:
    return bool(result["ok"]) and not any(result.get(name) for name in ("exitCode", "cutOff", "notSaved", "untraced"))
