"""A run's dealings with the Manager: fetching its inputs, and emptying its outbox."""

import json
import logging
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from runtimes.bundled import actions, inputs
from runtimes.bundled.models import Job, pairing_of
from runtimes.bundled.reporting import report
from runtimes.protocol import wire
from teams.models import Turn
from yaoyao.core.errands import SWEEP_SECONDS, after, backoff
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.outages import is_outage

logger = logging.getLogger(__name__)

IDLE_SECONDS = 300
"""A claim nudges the run. If those that wait for a slot looked for themselves, they would crowd out the work."""


def attend(job: Job) -> datetime | None:
    may_call = job.retry_at is None or job.retry_at <= timezone.now()
    try:
        if may_call and not (job.goal_id or job.has_ended):
            _set_up(job)
        report(job.id, job.workspace_id)
        job.refresh_from_db()
        if may_call:
            _send(job)
    except (wire.Unreachable, wire.Rejected) as error:
        _note_failure(job, error)
    except Exception as error:
        if is_outage(error):
            raise
        # Otherwise the run would look alive to the Manager for ever.
        logger.exception("Attending to run %s broke", job.id)
        actions.give_up(job.id, _("The runtime hit an internal error. Its log has the details."))
        job.change(retry_at=after(SWEEP_SECONDS))
    job.refresh_from_db()
    if job.has_ended:
        return (job.retry_at or timezone.now()) if job.sent < job.emitted else None
    is_running = Turn.objects.filter(workspace=job.workspace_id, state=Turn.State.RUNNING).exists()
    wait = limits.heartbeat_seconds if is_running else IDLE_SECONDS
    return min(filter(None, [after(wait), job.retry_at]))


def _set_up(job: Job) -> None:
    offered = job.plan.inputs
    try:
        actions.set_up(job.id, inputs.fetch(job, offered), inputs.fetch(job, offered, "earlier_run"))
    except wire.Unreachable:
        raise
    except Refusal as refusal:
        actions.give_up(job.id, _("The run could not be set up: {why}").format(why=refusal))


def _send(job: Job) -> None:
    pairing, url = pairing_of(job.kind), job.reachable(job.callback_url)
    try:
        for event in job.outbox.filter(sequence__gt=job.sent):
            body = json.dumps(event.as_json()).encode()
            headers = {"Content-Type": "application/json", **pairing.signature(str(event.id), body)}
            wire.call("POST", url, content=body, headers=headers)
            job.sent, job.failures = event.sequence, 0
    finally:
        # A crash before this only sends some events twice.
        job.change(sent=job.sent, failures=job.failures, retry_at=None)


def _note_failure(job: Job, error: Refusal) -> None:
    is_own_outage = isinstance(error, wire.Absent) and pairing_of(job.kind).is_embedded
    if is_own_outage or (isinstance(error, wire.Unreachable) and job.failures < limits.max_runtime_retries):
        job.change(failures=job.failures + (not is_own_outage), retry_at=backoff(job.failures + 1))
        return
    logger.warning("The Manager of run %s does not take its calls: %s.", job.id, error)
    if not job.goal_id:
        actions.give_up(job.id, _("The Manager did not hand over the inputs: {why}.").format(why=error))
        job.refresh_from_db()
    # The events stay in the outbox, and the Manager asks for them after a silence.
    job.change(sent=job.emitted, failures=0, retry_at=None)
