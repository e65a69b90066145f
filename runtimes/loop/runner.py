"""Running a claimed turn: model reply, tool calls, and again, with every step saved before the next."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import replace

from django.db import connection, connections
from django.utils import translation
from django.utils.translation import gettext as _

from runtimes.backends import backend_for
from runtimes.backends.base import (
    Backend,
    BackendError,
    ExternalText,
    Misconfigured,
    Reply,
    Step,
    ToolCall,
)
from runtimes.loop import decisions, retries, reviewing
from runtimes.loop.answers import Decision
from runtimes.loop.conversation import Conversation
from runtimes.loop.host import TurnHost
from runtimes.loop.streaming import ReplyStream
from runtimes.loop.transcript import Transcript
from runtimes.tools import dispatch
from runtimes.tools.base import AwaitingPerson, CallSupport, refused
from runtimes.tools.servers import Toolbox
from runtimes.web.searching import SearchFailed
from teams.goals.actions.progress import finished
from teams.models import Turn
from teams.models.usage import Usage
from teams.turns import leases
from teams.turns.actions import scheduler, turns
from teams.turns.actions.endings import Asked, Ending, Failed, Finished, Paused, RanOut, end
from teams.usage import spending
from yaoyao.agents.authority import ProfileNotGranted, expect_tools
from yaoyao.core import logs
from yaoyao.core.errors import Refusal
from yaoyao.core.outages import ignore_outage, is_outage
from yaoyao.core.text import clipped
from yaoyao.events.receipts import Result
from yaoyao.process import heartbeat, shutdown
from yaoyao.process.suspending import Suspendable

logger = logging.getLogger(__name__)

MAX_UNSAVED_SECONDS = 0.25
"""How long a reply may wait for its first tool call, to share a commit with it."""
OUTAGE_PAUSE_SECONDS = 5


class Interrupted(Exception):
    def __init__(self, ending: Ending | None) -> None:
        self.ending = ending


def work_through_queue() -> Suspendable[None]:
    """Run turns until none may start. The worker that frees a slot refills it, without going through the broker."""
    while (yield from run_next()):
        pass


def run_next() -> Suspendable[bool]:
    """Run the next turn, if one may start."""
    with shutdown.running_a_turn():
        turn = None if shutdown.closing.is_set() else scheduler.claim_next()
        if turn is None:
            return False
        with (
            logs.about(workspace=turn.workspace_id, goal=turn.goal_id, turn=turn.id),
            translation.override(turn.topic.language),
            # A turn that was taken from this worker is someone else's to end.
            suppress(turns.TurnOver),
        ):
            yield from Runner(turn).run()
    return True


class Runner:
    backend: Backend
    conversation: Conversation

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.actor = turn.actor
        self.transcript = Transcript.load(self.turn)
        self.lease, self.replied_at = leases.Lease(turn), 0.0
        self.has_called_model = False
        self.stream, self.toolbox = ReplyStream(self.actor), Toolbox()

    @property
    def seconds_run(self) -> float:
        return self.lease.seconds_run

    def run(self) -> Suspendable[None]:
        ending: Ending | None
        logger.info("A turn of the kind %s begins, under claim %d", self.turn.kind, self.turn.fence)
        try:
            with closing(self.toolbox), heartbeat.listening(self._heartbeat), leases.renewing(self.lease):
                ending = yield from self._work()
        except Interrupted as interruption:
            ending = interruption.ending
        except AwaitingPerson:
            ending = Asked()
        except turns.TurnOver:
            # If the turn was stopped, any ending confirms the stop. If its lease is gone, `end` refuses.
            ending = Paused()
        except BackendError as error:
            # A program may still fail during its closing remarks, after it has ended its goal.
            ending = (
                Finished(self.transcript.last_words) if self.turn.concluded else retries.ending_for(error, self.turn)
            )
        except Exception as error:
            logger.exception("The turn broke off")
            ending = Failed(_("The server hit an internal error. Its log has the details."))
            if is_outage(error):
                connections.close_all()
                ending = Paused(OUTAGE_PAUSE_SECONDS)
        if ending:
            aborted = self.backend.take_aborted() if hasattr(self, "backend") else Usage()
            if hasattr(self, "backend") and self._is_given_up(ending):
                self.backend.abandon(self.transcript.steps)
            with nullcontext() if shutdown.closing.is_set() else turns.worker_goes_on():
                end(self.turn, ending, self.seconds_run, aborted)
        how, why = type(ending or Paused()).__name__.lower(), getattr(ending, "reason", "")
        logger.info("The turn is %s, after %.1f s in all%s", how, self.seconds_run, why and f": {why}")

    def save(self, step: Step, **turn_fields: object) -> None:
        self.turn = self.transcript.save(self.turn, step, **turn_fields)
        if isinstance(step, Reply | ExternalText):
            self.stream = ReplyStream(self.actor)

    def use(self, call: ToolCall) -> Result:
        return self._use(call, CallSupport(self.conversation.window, self._search))

    def keep_to_budget(self) -> None:
        self._expect_budget(turns.current(self.turn))

    def _use(self, call: ToolCall, support: CallSupport) -> Result:
        request_id = self.transcript.request_id(call)
        return dispatch.call_tool(self.turn, call.name, call.arguments, request_id, support, self.toolbox)

    def _expect_budget(self, turn: Turn) -> None:
        if obstacle := spending.obstacle(turn, self.backend.has_price):
            raise Interrupted(RanOut(*obstacle))

    def _is_given_up(self, ending: Ending) -> bool:
        if isinstance(ending, Paused):
            return turns.held_by(self.actor, [Turn.State.CANCELLING]).exists()
        return isinstance(ending, Failed | RanOut)

    def _work(self) -> Suspendable[Ending]:
        turn, transcript = self.turn, self.transcript
        profile = turn.profile
        if turn.leads_goal:
            try:
                expect_tools(profile, turn.workspace_id)
            except Refusal as refusal:
                return Failed(str(refusal))
        # A reviewer's model was picked from the grants, and may be one that is only lent to the lead's program.
        if not (turn.is_review or profile.is_granted_to(turn.workspace_id)):
            raise Misconfigured(str(ProfileNotGranted.of(profile)))
        self.backend = backend_for(profile, TurnHost(self))
        self.conversation = Conversation(self)
        if not transcript.steps:
            self.conversation.open()

        while True:
            self._run_calls()
            if self.turn.concluded:
                return finished(self.turn, transcript.last_words)
            if (words := transcript.closing_words()) is not None:
                self.save(ExternalText(text=words, ends_turn=True))
            if transcript.replies and transcript.replies[-1].refusal:
                return Failed(transcript.replies[-1].refusal, may_retry=False)
            fault = transcript.fault(self.backend.window.model_calls)
            fault = fault or (reviewing.fault(transcript) if turn.is_review else "")
            if not (fault or transcript.is_answered):
                yield from self._ask_model()
            elif (decision := self._decision_due()) and decision.name not in transcript.decisions:
                self._ask_for(decision)
            elif turn.is_review:
                return Failed(fault or _("The model gave no findings that the server could use."))
            elif fault and not any(reply.decision and reply.calls for reply in transcript.replies):
                return Failed(fault)
            else:
                return self._last_word()

    def _decision_due(self) -> Decision | None:
        return (reviewing.question_due if self.turn.is_review else decisions.due)(self.turn, self.transcript)

    def _run_calls(self) -> None:
        while call := self.transcript.next_call():
            try:
                self._before_step()
                self._run_call(call)
            except Exception as error:
                # Save the reply, since it has been paid for. After an outage, though, it may already have been
                # committed.
                if not is_outage(error):
                    self._save_reply()
                raise

    def _run_call(self, call: ToolCall) -> None:
        def with_steps(turn: Turn, effect: Callable[[], Result]) -> Result:
            self.transcript.apply_unsaved(turn)
            result = effect()
            self.transcript.store(self.transcript.result_step(call, {"ok": True, **result}))
            self.turn = turn
            return result

        support = CallSupport(self.conversation.window, self._search, with_steps, self._save_reply)
        steps_before = len(self.transcript.steps)
        result = refused(dispatch.CutOff()) if call.cut_off else self._use(call, support)
        if len(self.transcript.steps) == steps_before:
            self.save(self.transcript.result_step(call, result))

    def _save_reply(self) -> None:
        if self.transcript.unsaved:
            self.turn = self.transcript.save(self.turn, None)

    def _ask_model(self) -> Suspendable[None]:
        self._before_model_call()

        def watch(text: str) -> None:
            self._heartbeat()
            if not self.turn.is_review:
                self.stream.send(text)

        reply = yield from self.conversation.reply(watch)
        if reply.calls and dispatch.is_one_commit(reply.calls[0].name):
            self.transcript.add_unsaved(reply)
            self.stream, self.replied_at = ReplyStream(self.actor), time.monotonic()
        else:
            self.save(reply)

    def _ask_for(self, decision: Decision) -> None:
        self._before_model_call()
        reply = self.conversation.answer(decision.prompt, decision.schema)
        reply.decision, reply.calls, reply.native = decision.name, decision.calls(reply.text), None
        seen_files = [*self.turn.seen_files, *decision.seen_files]
        self.save(reply, seen_files=seen_files)

    def _before_step(self) -> None:
        if shutdown.closing.is_set():
            raise Interrupted(Paused())
        self._heartbeat()

    def _before_model_call(self) -> None:
        self._before_step()
        if (aborted := self.backend.take_aborted()) != Usage():
            TurnHost(self).charge(aborted)
        if self.has_called_model and self.turn.goal_id and scheduler.give_way(self.actor, self.seconds_run):
            raise Interrupted(None)
        self.has_called_model = True
        # The turn was read when it was claimed, or when its last step was saved, which was just now.
        self._expect_budget(self.turn)

    def _search(self, query: str) -> Result:
        self.keep_to_budget()
        try:
            reply, pages = self.backend.search(query)
        except BackendError as error:
            raise SearchFailed(error.reason) from None
        TurnHost(self).charge(reply.usage)
        return {"summary": clipped(reply.text, self.conversation.window.read_bytes), "results": pages}

    def _last_word(self) -> Ending:
        replies = self.transcript.replies
        if not self.turn.leads_goal and not replies[-1].text:
            if replies[-1].cut_off:
                return Failed(_("The model reached its output limit before it wrote an answer."))
            if len(replies) == 1 and not (self.transcript.has_acted or self.transcript.last_words):
                return Failed(_("The model sent an empty reply."))
        ending = finished(self.turn, self.transcript.last_words)
        if replies[-1].cut_off and not (replies[-1].calls or replies[-1].decision):
            caveat = _(
                "This reply was cut off at the model's output limit. Ask for the rest, or raise the limit under Models."
            )
            return replace(ending, caveat=caveat)
        return ending

    def _heartbeat(self) -> None:
        """Show that the turn is alive, and notice a stop, a shutdown or the end of its time."""
        lease = self.lease
        lease.alive_at = time.monotonic()
        if shutdown.closed.is_set():
            raise Interrupted(Paused())
        if lease.is_out_of_time:
            message = _("The turn ran for its limit of {seconds} seconds.")
            raise Interrupted(Failed(message.format(seconds=lease.seconds_allowed)))
        if lease.alive_at - self.replied_at > MAX_UNSAVED_SECONDS and not connection.in_atomic_block:
            self._save_reply()
        if lease.may_be_lost or lease.has_lapsed:
            lease.may_be_lost = False
            # While the lease lasts, a restart of the database need not cost the step that is under way.
            with nullcontext() if lease.has_lapsed else ignore_outage("The lease"):
                turns.expect_held(self.actor)
