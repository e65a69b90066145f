"""A turn's conversation with its model: opening the conversation, keeping it within the window, and asking."""

from dataclasses import replace
from typing import Any, cast

from django.db import connections, transaction

from runtimes.backends.base import (
    BackendError,
    Misconfigured,
    Overflow,
    Prompt,
    QuotaSpent,
    RateLimited,
    Reply,
    Step,
    Watch,
)
from runtimes.loop import compaction, context, knowledge, prompts, resume, reviewing
from runtimes.loop.erasing import without_messages_read
from runtimes.loop.host import RunningTurn, TurnHost
from runtimes.tools import offering
from runtimes.tools.base import Definition
from yaoyao.agents.actions.profiles import learn_window
from yaoyao.process import heartbeat
from yaoyao.process.suspending import Suspendable

MAX_OVERFLOWS = 3
SMALLEST_GUESSED_WINDOW = 8000
SMALLEST_WINDOW_FOR_OLD_STEPS = 16_000
EARLIER_TASK = "An earlier task, which is no longer shown because a message was edited. The current one follows."


class Conversation:
    def __init__(self, runner: RunningTurn) -> None:
        self.runner, self.transcript, self.backend = runner, runner.transcript, runner.backend
        self.window = self.backend.window
        self.is_with_a_model = runner.turn.profile.kind == runner.turn.profile.Kind.MODEL
        """A program or a remote agent keeps its own context."""

    def open(self) -> None:
        runner, turn = self.runner, self.runner.turn
        if turn.is_review:
            return runner.save(reviewing.opening(turn, self.window))
        if self.is_with_a_model and (before := resume.turn_that_ran_out(turn)):
            runner.turn = resume.take_over(turn, before, self.transcript)
            return None
        prompt, seen = prompts.opening(turn, self.window, self._chat_summary if self.is_with_a_model else None)
        may_go_on = self.is_with_a_model and self.window.tokens >= SMALLEST_WINDOW_FOR_OLD_STEPS
        if not (before := resume.turn_that_was_sent_back(turn) if may_go_on else None):
            return runner.save(prompt, **seen)
        with transaction.atomic():
            runner.turn = resume.take_over(runner.turn, before, self.transcript)
            prompt.tools = list(dict.fromkeys([*self._prompt.tools, *prompt.tools]))
            runner.save(prompt, **{**seen, "seen_files": [*before.seen_files, *seen.get("seen_files", [])]})
        return None

    def reply(self, watch: Watch) -> Suspendable[Reply]:
        if knowledge.is_outdated(self.transcript.steps, self.runner.turn):
            self._remove_deleted_knowledge()
        if not self.is_with_a_model:
            return self.backend.reply(list(self.transcript.steps), self._tools(), watch)
        overflows, refused_size = 0, 0
        while True:
            tools = self._tools()
            self._make_room(tools)
            shown = context.visible(self.transcript.steps)
            size = context.size_of_steps(shown) + context.size_of_tools(tools)
            try:
                reply: Reply = yield from cast(Any, self.backend).stream_reply(shown, tools, watch)
                return reply.model_copy(update={"sent_bytes": size})
            except Overflow as overflow:
                if (overflows := overflows + 1) == MAX_OVERFLOWS or 0 < refused_size <= size:
                    raise
                refused_size = size
                self._narrow_window(overflow, int(size / compaction.bytes_per_token(self.transcript.steps)))

    def _remove_deleted_knowledge(self) -> None:
        turn = self.runner.turn
        deleted = knowledge.deleted_readings(turn)
        if turn.is_review and deleted:
            # The reviewer's prompt quotes the passages that figures were traced to.
            opening = reviewing.opening(turn, self.window)
            self.transcript.rewrite(turn, lambda step: opening if isinstance(step, Prompt) else step)
        elif self.is_with_a_model and not turn.is_review:
            self._show_edited_messages()
        self.transcript.rewrite(turn, lambda step: knowledge.renewed(step, turn, self.window, deleted))

    def _show_edited_messages(self) -> None:
        """Make the prompt again if a person has edited or deleted a message since the turn was queued."""
        turn, latest = self.runner.turn, self._prompt
        if not turn.topic.messages.filter(edited_at__gte=turn.created_at).exists():
            return
        fresh, _seen = prompts.opening(turn, self.window, self._chat_summary)

        def renewed(step: Step) -> Step:
            if not isinstance(step, Prompt):
                return without_messages_read(step)
            task = fresh.task if step is latest else EARLIER_TASK
            return fresh.model_copy(update={"tools": step.tools, "task": task})

        self.transcript.rewrite(turn, renewed)

    def answer(self, prompt: Prompt, schema: dict[str, Any]) -> Reply:
        prompt = prompt.model_copy(update={"task": prompts.dated(self.runner.turn, prompt.task)})
        _release_database()
        try:
            return self.backend.answer(prompt, schema, _beat)
        except Overflow:
            if not prompt.history:
                raise
            return self.backend.answer(prompt.model_copy(update={"history": []}), schema, _beat)

    @property
    def _prompt(self) -> Prompt:
        return cast(Prompt, self.transcript.current[0])

    def _tools(self) -> list[Definition]:
        return offering.definitions(self.runner.turn, self._prompt.tools, self.runner.toolbox, self.window)

    def _make_room(self, tools: list[Definition]) -> None:
        compactor = compaction.Compactor(
            self.transcript.steps,
            self.window,
            context.size_of_tools(tools),
            self._write,
            lambda: prompts.goal_state(self.runner.turn),
        )
        if step := compactor.due():
            self.runner.save(step)

    def _narrow_window(self, overflow: Overflow, sent_tokens: int) -> None:
        """Shrink the window after an overflow.

        Either the window is smaller than assumed, or the request had more tokens than estimated. Only a smaller window
        is remembered for later turns.
        """
        guess = overflow.stated_window or max(sent_tokens * 2 // 3, SMALLEST_GUESSED_WINDOW)
        # A short request that is refused says nothing about the window.
        if guess < self.window.tokens and (overflow.stated_window or sent_tokens > SMALLEST_GUESSED_WINDOW):
            learn_window(self.runner.turn.profile.id, guess)
        self.window = replace(self.window, tokens=min(guess, self.window.tokens, sent_tokens))
        if not any(context.exchanges(self.transcript.steps, 1)):
            # Nothing has been said yet, so the prompt can be made anew for this window.
            self.transcript.discard(self.runner.turn)
            self.open()

    def _chat_summary(self, prompt: Prompt) -> str:
        if reply := self._write(prompt):
            TurnHost(self.runner).charge(reply.usage)
        return compaction.usable_summary(reply)

    def _write(self, prompt: Prompt) -> Reply | None:
        """Ask the model for a text. Returns None after a failure that the turn's next request might not have."""
        self.runner.keep_to_budget()
        _release_database()
        try:
            reply: Reply = cast(Any, self.backend).write(prompt, _beat)
        except (Misconfigured, QuotaSpent, RateLimited):
            raise
        except BackendError:
            return None
        return reply.model_copy(update={"native": None})


def _release_database() -> None:
    """A call that is not streamed keeps its thread while it waits for the model, but needs no connection."""
    connections.close_all()


def _beat(text: str) -> None:
    heartbeat.beat()
