"""Keeping a run in step with the Manager: fetching its inputs, and emptying its outbox."""

import json
import logging
from datetime import datetime
from uuid import UUID

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from runtimes.bundled import actions, inputs
from runtimes.bundled.models import HostedRun, pairing_of
from runtimes.bundled.reporting import report
from runtimes.protocol import wire
from teams.models import Turn
from yaoyao.core import logs
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.outages import is_outage
from yaoyao.jobs import jobs
from yaoyao.jobs.jobs import SWEEP_SECONDS, after, backoff
from yaoyao.jobs.models import Job

logger = logging.getLogger(__name__)

IDLE_SECONDS = 300
"""Claiming a turn marks its run as due, so a run that waits for a slot need not poll, which would slow the others."""


def _give_up(job: Job) -> None:
    actions.give_up(UUID(job.key), _("The runtime hit an internal error. Its log has the details."))


@jobs.handler(HostedRun.JOB, give_up=_give_up)
def sync(job: Job) -> datetime | None:
    if not (run := HostedRun.objects.filter(id=job.key).first()):
        return None
    language = "zh-hans" if run.plan.user_context.language.startswith("zh") else "en"
    with translation.override(language), logs.about(goal=run.goal_id, deployment=run.manager_deployment_id):
        return _sync(run)


def _sync(run: HostedRun) -> datetime | None:
    may_call = run.retry_at is None or run.retry_at <= timezone.now()
    try:
        if may_call and not (run.goal_id or run.has_ended):
            _set_up(run)
        report(run.id, run.workspace_id)
        run.refresh_from_db()
        if may_call:
            _send(run)
    except (wire.Unreachable, wire.Rejected) as error:
        _note_failure(run, error)
    except Exception as error:
        if is_outage(error):
            raise
        # Otherwise the run would look alive to the Manager for ever.
        logger.exception("Syncing the run %s failed", run.id)
        actions.give_up(run.id, _("The runtime hit an internal error. Its log has the details."))
        run.change(retry_at=after(SWEEP_SECONDS))
    run.refresh_from_db()
    if run.has_ended:
        return (run.retry_at or timezone.now()) if run.sent < run.emitted else None
    is_running = Turn.objects.filter(workspace=run.workspace_id, state=Turn.State.RUNNING).exists()
    wait = limits.heartbeat_seconds if is_running else IDLE_SECONDS
    return min(filter(None, [after(wait), run.retry_at]))


def _set_up(run: HostedRun) -> None:
    offered = run.plan.inputs
    try:
        actions.set_up(run.id, inputs.fetch(run, offered), inputs.fetch(run, offered, "earlier_run"))
    except wire.Unreachable:
        raise
    except Refusal as refusal:
        actions.give_up(run.id, _("The run could not be set up: {why}").format(why=refusal))


def _send(run: HostedRun) -> None:
    pairing, url = pairing_of(run.kind), run.reachable(run.callback_url)
    try:
        for event in run.outbox.filter(sequence__gt=run.sent):
            body = json.dumps(event.as_json()).encode()
            headers = {"Content-Type": "application/json", **pairing.signature(str(event.id), body)}
            wire.call("POST", url, content=body, headers=headers)
            run.sent, run.failures = event.sequence, 0
    finally:
        # A crash before this save only causes some events to be sent twice.
        run.change(sent=run.sent, failures=run.failures, retry_at=None)


def _note_failure(run: HostedRun, error: Refusal) -> None:
    is_own_outage = isinstance(error, wire.Absent) and pairing_of(run.kind).is_embedded
    if is_own_outage or (isinstance(error, wire.Unreachable) and run.failures < limits.max_runtime_retries):
        run.change(failures=run.failures + (not is_own_outage), retry_at=backoff(run.failures + 1))
        return
    logger.warning("The Manager of run %s does not take its calls: %s.", run.id, error)
    if not run.goal_id:
        actions.give_up(run.id, _("The Manager did not hand over the inputs: {why}.").format(why=error))
        run.refresh_from_db()
    # The events stay in the outbox, and the Manager asks for them after a silence.
    run.change(sent=run.emitted, failures=0, retry_at=None)
