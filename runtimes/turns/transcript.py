"""A turn's steps so far, and what follows from them."""

import json
from dataclasses import dataclass
from itertools import takewhile
from uuid import UUID, uuid5

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from runtimes.backends.base import Deed, Reply, Step, ToolCall, ToolResult, Words
from runtimes.tools.dispatch import MALFORMED_CODES, changes_data
from runtimes.turns.models import SavedStep
from teams.actions import replies, turns
from teams.goals.actions import progress, spending
from teams.models import Turn
from yaoyao.core.limits import limits
from yaoyao.core.prepared import insert
from yaoyao.core.shapes import without_nuls
from yaoyao.events.receipts import Result

WARN_AT_REPEAT = 3

_STEP: TypeAdapter[Step] = TypeAdapter(Step)


def steps_of(turn: Turn) -> list[Step]:
    return [_STEP.validate_python(data) for data in turn.steps.values_list("data", flat=True)]


@dataclass
class Transcript:
    turn_id: UUID
    steps: list[Step]

    @classmethod
    def load(cls, turn: Turn) -> "Transcript":
        return cls(turn.id, steps_of(turn) if turn.fence > 1 else [])

    def save(self, turn: Turn, step: Step, **turn_fields: object) -> Turn:
        """Store the step, with its words and its cost, if the turn is still held."""
        with transaction.atomic():
            turn = turns.hold_again(turn)
            insert(SavedStep(turn=turn, index=len(self.steps), data=without_nuls(step.model_dump(mode="json"))))
            if changed := {name: value for name, value in turn_fields.items() if getattr(turn, name) != value}:
                turn.change(**changed)
            if isinstance(step, Reply) and step.model_calls:
                spending.charge(turn, step.usage)
            if isinstance(step, Reply | Words) and turn.leads_goal:
                progress.lead_answered(turn)
            # The reviewer speaks only through its findings.
            if isinstance(step, Words) or (
                isinstance(step, Reply) and not (step.decision or turn.is_review) and (step.text or step.reasoning)
            ):
                replies.add_words(turn, step.text, step.reasoning)
        self.steps.append(step)
        return turn

    @property
    def replies(self) -> list[Reply]:
        return [step for step in self.steps if isinstance(step, Reply)]

    @property
    def last_words(self) -> str:
        said = (one for one in self.steps if isinstance(one, Words) or (isinstance(one, Reply) and not one.decision))
        return ["", *(one.text for one in said if one.text)][-1]

    @property
    def has_acted(self) -> bool:
        return any(isinstance(step, Deed) or (isinstance(step, Reply) and step.calls) for step in self.steps)

    @property
    def decisions(self) -> set[str]:
        return {reply.decision for reply in self.replies if reply.decision}

    @property
    def is_answered(self) -> bool:
        """Whether the model has said its last word."""
        said = self.replies
        return bool(said) and (not said[-1].calls or bool(said[-1].decision))

    def next_call(self) -> ToolCall | None:
        """The first call with no result."""
        done = sum(1 for _step in takewhile(lambda step: isinstance(step, ToolResult), reversed(self.steps)))
        reply = self.steps[-done - 1]
        return reply.calls[done] if isinstance(reply, Reply) and done < len(reply.calls) else None

    def request_id(self, call: ToolCall) -> UUID:
        """The same however often the turn restarts."""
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

    def fault(self) -> str:
        """Why the model should be asked no further, or ""."""
        free = list(takewhile(lambda step: not (isinstance(step, Reply) and step.decision), self.steps))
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
        if len(rounds) >= limits.max_model_calls_per_turn:
            return str(limits.exceeded("max_model_calls_per_turn", _("Too many model calls in one turn")).message)
        return ""

    def stuck_on(self, result: ToolResult, made: int = 0) -> str:
        """`made` counts a call that is not among the steps yet."""
        if "warning" in result.result and self._repeats(result) + made >= limits.max_repeated_calls:
            what = _("The model keeps calling {tool} with the same result").format(tool=result.call.name)
            return str(limits.exceeded("max_repeated_calls", what).message)
        return ""

    def _repeats(self, result: ToolResult) -> int:
        def essence(step: ToolResult | Deed) -> tuple[str, str, Result]:
            plain = {key: value for key, value in step.result.items() if key != "warning"}
            return step.call.name, step.call.arguments, plain

        wanted = essence(result)
        return sum(isinstance(step, ToolResult | Deed) and essence(step) == wanted for step in self.steps)
