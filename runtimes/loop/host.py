"""A running turn, as a program or a remote agent sees it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from artifacts.models import Artifact
from artifacts.storage import Blob
from runtimes.backends.base import FILES, Backend, BackendError, ExternalText, ExternalToolCall, Sent, Step, ToolCall
from runtimes.loop.transcript import Transcript, too_many_calls
from runtimes.tools.servers import Toolbox
from teams.chat.actions import messages
from teams.models import Turn
from teams.models.usage import Usage
from teams.turns.actions import files, turns
from teams.usage import spending
from yaoyao.agents.tools import OWN_TOOL
from yaoyao.core.limits import limits
from yaoyao.events.receipts import Result

MAX_REFUSALS_TOLD = 5


class RunningTurn(Protocol):
    """The interface that the runner offers to its helpers."""

    turn: Turn
    transcript: Transcript
    backend: Backend
    toolbox: Toolbox

    def save(self, step: Step, **turn_fields: object) -> None: ...

    def use(self, call: ToolCall) -> Result: ...

    def keep_to_budget(self) -> None: ...


class TurnHost:
    def __init__(self, runner: RunningTurn) -> None:
        self.runner = runner
        self.grant = runner.turn.grant
        self.needs_tools = runner.turn.leads_goal

    @property
    def folder(self) -> Path:
        turn = self.runner.turn
        return Path(settings.DATA_DIR, "programs", str(turn.topic_id), f"{turn.agent_id}-{turn.agent.profile_id}")

    @property
    def steps(self) -> Sequence[Step]:
        return self.runner.transcript.steps

    def record(self, step: Sent | ExternalText | ExternalToolCall) -> None:
        self.runner.save(step)

    def use(self, call: ToolCall) -> Result:
        result, transcript = self.runner.use(call), self.runner.transcript
        if call.name == OWN_TOOL:
            return result
        step = transcript.result_step(call, result)
        if why := transcript.stuck_on(step, made=1):
            raise BackendError(why)
        return step.result

    def show(self, paths: Sequence[str] | None = None) -> list[Artifact]:
        tree = self.runner.turn.topic.tree.artifacts
        shown = list(tree.working_copy() if paths is None else tree.filter(path__in=paths).newest())
        with transaction.atomic():
            turn = self.runner.turn = turns.hold_again(self.runner.turn)
            turn.change(seen_files=sorted({*turn.seen_files, *(str(file.id) for file in shown)}))
        return shown

    def written(self) -> list[Artifact]:
        return list(Artifact.objects.filter(turn=self.runner.turn.id).order_by("version"))

    def keep(self, changes: Mapping[str, Blob | None], refused: Sequence[str]) -> None:
        if not (changes or refused):
            return
        with transaction.atomic():
            turn = turns.hold_again(self.runner.turn)
            if turn.concluded or turn.only_reads:
                return
            turns.expect_authority(turn)
            unsaved = files.write_files(turn, changes, set(turn.seen_files))
            if refused := [*refused, *unsaved.values()]:
                notice = _("Not all of {name}'s files were kept. {why}")
                why = " ".join(refused[:MAX_REFUSALS_TOLD])
                messages.notify(turn.topic, notice.format(name=turn.agent.name, why=why), outcome="failed")
            listed = json.dumps(files.saved_paths(changes, unsaved))
            failure = {"code": "not_saved", "notSaved": refused[: files.MAX_LISTED]} if refused else {}
            result = {"ok": not refused, **failure}
            self.record(ExternalToolCall(call=ToolCall(id=FILES, name=FILES, arguments=listed), result=result))

    def keep_to_budget(self) -> None:
        if self.runner.turn.model_calls >= limits.max_model_calls_per_turn:
            raise too_many_calls(limits.max_model_calls_per_turn)
        # Anything the agent says after ending its goal is only a closing remark, so the budget is not checked.
        if not self.runner.turn.concluded:
            self.runner.keep_to_budget()

    def charge(self, usage: Usage) -> None:
        with transaction.atomic():
            self.runner.turn = turns.hold_again(self.runner.turn)
            spending.charge(self.runner.turn, usage)
