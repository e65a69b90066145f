"""Whatever a deployment needs next from its runtime. One worker at a time runs this, outside any transaction."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, takewhile
from uuid import UUID

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from runtimes.manager import archiving, planning
from runtimes.manager.actions import applying, intake, runs
from runtimes.manager.actions.applying import Report
from runtimes.manager.models import Deployment, Run
from runtimes.protocol import events, pairing, wire
from runtimes.protocol.base import Malformed
from runtimes.protocol.client import Runtime
from runtimes.protocol.plans import Answer
from teams.goals.actions import state
from teams.models import Topic, Turn
from yaoyao.core import logs
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.outages import is_outage
from yaoyao.core.punctuation import without_full_stop
from yaoyao.jobs import jobs
from yaoyao.jobs.jobs import after
from yaoyao.jobs.models import Job
from yaoyao.process import heartbeat

logger = logging.getLogger(__name__)

BATCH = 200
GAP_SECONDS = 2
"""How long an event that is missing, or the confirmation of a stop, may be on its way before the Manager asks."""


_downloads = threading.BoundedSemaphore(4)
"""Fewer than there are control threads, so that slow downloads cannot hold up a stop."""


@dataclass
class PutOff(Exception):
    seconds: float


def _give_up(job: Job) -> None:
    for run in Run.objects.filter(deployment=UUID(job.key)).select_related("turn__topic"):
        if run.is_live:
            with translation.override(run.turn.topic.language):
                runs.fail(run, _("The server hit an internal error. Its log has the details."))


@jobs.handler(Deployment.JOB, give_up=_give_up)
def sync(job: Job) -> datetime | None:
    if not (deployment := Deployment.objects.filter(id=job.key).first()):
        return None
    language = Topic.objects.get(goal=deployment.goal_id).language
    with translation.override(language), logs.about(goal=deployment.goal_id, deployment=deployment.id):
        runtime = Runtime(pairing.in_use(deployment.runtime_kind))
        all_runs = deployment.runs.select_related("turn")
        return min(filter(None, [RunSync(run, runtime).sync() for run in all_runs]), default=None)


class RunSync:
    def __init__(self, run: Run, runtime: Runtime) -> None:
        self.run = run
        self.runtime = runtime

    def sync(self) -> datetime | None:
        """Returns when the run must next be synced."""
        run = self.run
        try:
            self._work() if run.is_live else self._tidy_up()
        except PutOff as later:
            return after(later.seconds)
        except wire.Unreachable as error:
            is_own_outage = isinstance(error, wire.Absent) and self.runtime.pairing.is_embedded
            runs.note_failure(run, str(error), counts=not is_own_outage)
        except Refusal as error:
            message = _("The {runtime} runtime broke off: {why}.")
            runs.fail(
                run, message.format(runtime=run.deployment.get_runtime_kind_display(), why=without_full_stop(error))
            )
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Syncing the deployment %s failed", run.deployment_id)
            runs.note_failure(run, _("the server hit an internal error, and its log has the details"))
        if run.is_stopping and self._stop_deadline <= timezone.now():
            runs.end_stop(run, is_confirmed=False)
        if not run.is_live:
            return (run.retry_at or timezone.now()) if self._owes_a_stop() else None
        return min(run.retry_at or self._time_to_ask(), self._stop_deadline)

    def _work(self) -> None:
        run = self.run
        may_call = self._may_call()
        while run.plan is None and not run.is_stopping:
            goal = state.load_goal(run.deployment.goal_id)
            runs.fix_plan(run, planning.plan_for(run, goal, self.runtime.pairing), goal.revision)
        if may_call and run.is_stopping:
            self._stop()
        elif not self._knows_its_id() and may_call:
            self._create()
        if not (run.is_live and run.runtime_deployment_id):
            return
        self._catch_up()
        if may_call and run.is_live:
            self._pass_on_answers()
            if run.retry_at or self._time_to_ask() <= timezone.now():
                self._ask()

    def _tidy_up(self) -> None:
        """Clean up after an abandoned run, which may still be going: charge its usage, and tell it to stop."""
        run = self.run
        if self._knows_its_id() and self._catch_up():
            run.change(stop_was_sent=False, failures=0, retry_at=None)
        if self._owes_a_stop() and self._may_call():
            with suppress(wire.Rejected):
                self.runtime.stop(run.runtime_deployment_id)
            run.change(stop_was_sent=True)

    def _owes_a_stop(self) -> bool:
        run = self.run
        may_be_going = bool(run.runtime_deployment_id) and run.runtime_status not in events.FINAL
        return may_be_going and not run.stop_was_sent and run.failures <= limits.max_runtime_retries

    def _may_call(self) -> bool:
        return self.run.retry_at is None or self.run.retry_at <= timezone.now()

    def _create(self) -> None:
        """Create the run at the runtime. The call is idempotent, so repeating it never starts the work twice."""
        run = self.run
        was_tried = run.may_have_begun
        run.change(may_have_begun=True)
        try:
            runtime_id = self.runtime.create(run.plan)
        except wire.NotConnected:
            run.change(may_have_begun=was_tried)
            raise
        if run.deployment.runs.filter(runtime_deployment_id=runtime_id).exclude(id=run.id).exists():
            raise Malformed(_("it gave a new generation the id of an earlier run"))
        runs.note_answered(run, runtime_deployment_id=runtime_id)

    def _stop(self) -> None:
        run = self.run
        if not run.may_have_begun:
            runs.end_stop(run, is_confirmed=True)
        elif not run.stop_was_sent and self._knows_its_id():
            # With no run id there is nothing to call, and creating the run again could start the work that should stop.
            has_ended = self.runtime.stop(run.runtime_deployment_id)
            runs.note_answered(run, stop_was_sent=True)
            if has_ended:
                self._ask()

    def _knows_its_id(self) -> bool:
        """Whether the run's id is known.

        If the create response was lost, callbacks give the id, unless it is ambiguous.
        """
        run, all_runs = self.run, self.run.deployment.runs
        if not run.runtime_deployment_id and list(all_runs.filter(may_have_begun=True, runtime_deployment_id="")) == [
            run
        ]:
            unknown = run.deployment.callbacks.exclude(
                runtime_deployment_id__in=all_runs.values("runtime_deployment_id")
            )
            if callback := unknown.first():
                run.change(runtime_deployment_id=callback.runtime_deployment_id)
        return bool(run.runtime_deployment_id)

    def _pass_on_answers(self) -> None:
        run = self.run
        for relay in [] if run.is_stopping else run.answers_owed().select_related("approval"):
            inputs = planning.later_inputs(run, self.runtime.pairing)
            given = {"decision": relay.approval.decision, "text": relay.approval.answer, "inputs": inputs}
            answer = Answer.read({name: value for name, value in given.items() if value})
            try:
                self.runtime.answer(run.runtime_deployment_id, relay.runtime_approval_id, answer)
            except wire.Rejected as error:
                # 409 means that the runtime already has this answer, or no longer needs one.
                if error.details.get("status") != 409:
                    raise
            run.relays.filter(id=relay.id).update(is_passed_on=True)
            runs.note_answered(run)

    def _ask(self) -> None:
        """Poll the runtime for its status and events, after a silence or a gap in the sequence."""
        run = self.run
        stuck_at = run.applied if self._has_gap() else None
        while True:
            standing = self.runtime.standing(run.runtime_deployment_id, run.applied)
            ours = [one for one in standing.events if one.runtime_deployment_id == run.runtime_deployment_id]
            if ours and not run.callbacks().exists():
                runs.note_no_callbacks(run)
            intake.store(run.deployment_id, [(event, event.as_json()) for event in ours])
            if not (self._catch_up() and run.is_live):
                break
        if not run.is_live:
            return
        if standing.runtime_status in events.FINAL and run.is_stopping:
            runs.end_stop(run, is_confirmed=True)
        elif standing.runtime_status in events.FINAL or run.applied == stuck_at:
            raise wire.Unreachable(_("it does not hand over event {n}").format(n=run.applied + 1))
        else:
            runs.note_answered(run)

    def _catch_up(self) -> bool:
        """Apply the stored events that are next in sequence. Returns whether there were any."""
        run = self.run
        began_at = run.applied
        while True:
            heartbeat.beat()
            stored = zip(run.callbacks().filter(sequence__gt=run.applied)[:BATCH], count(run.applied + 1))
            in_sequence = [
                Report.of(run, one) for one, _n in takewhile(lambda pair: pair[0].sequence == pair[1], stored)
            ]
            batch: list[Report] = []
            for report in in_sequence:
                if _takes_time(report) and batch:
                    applying.apply(run, batch)
                    batch = []
                batch.append(self._prepared(report))
            if batch:
                applying.apply(run, batch)
            if len(in_sequence) < BATCH or run.is_stopping:
                return run.applied > began_at

    def _prepared(self, report: Report) -> Report:
        run = self.run
        if isinstance(report.payload, events.ArtifactCreated) and applying.takes_files(run):
            if not _downloads.acquire(blocking=False):
                raise PutOff(1)
            try:
                with heartbeat.listening(self._listener()):
                    is_last_try = run.failures >= limits.max_runtime_retries
                    report.copy = archiving.copy_of(self.runtime, report.payload, is_last_try=is_last_try)
            finally:
                _downloads.release()
        return report

    def _listener(self) -> heartbeat.Listener:
        """A heartbeat listener that watches for a stop, so that a stop does not wait for a download."""
        run, look_at = self.run, after(1)

        def listen() -> None:
            nonlocal look_at
            if timezone.now() > look_at and not run.stop_was_sent:
                look_at = after(1)
                if Turn.objects.filter(id=run.turn_id, state=Turn.State.CANCELLING).exists():
                    raise PutOff(0)

        return listen

    def _has_gap(self) -> bool:
        later = self.run.callbacks().filter(sequence__gt=self.run.applied).values_list("sequence", flat=True)
        return (later.first() or 0) > self.run.applied + 1

    def _time_to_ask(self) -> datetime:
        run = self.run
        if not run.runtime_deployment_id:
            return after(GAP_SECONDS)
        patience = GAP_SECONDS if run.is_stopping or self._has_gap() else limits.runtime_silence_seconds
        return (run.heard_at or run.created_at) + timedelta(seconds=patience)

    @property
    def _stop_deadline(self) -> datetime:
        return (self.run.stop_asked_at or timezone.now()) + timedelta(seconds=limits.runtime_stop_seconds)


def _takes_time(report: Report) -> bool:
    return isinstance(report.payload, events.ArtifactCreated)
