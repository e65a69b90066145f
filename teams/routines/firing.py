"""Starting a routine's runs: at their times, and when they are triggered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.core.files import File
from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts import paths
from artifacts.actions import add_uploads, expect_room
from artifacts.archives import is_zip, read_zip
from artifacts.storage import Blob, store
from teams.chat.actions.teams import create_topic
from teams.chat.actions.uploads import upload_file
from teams.goals.actions.start import deliver
from teams.goals.models import Goal
from teams.reviews import criteria as rules
from teams.routines import actions
from teams.routines.models import NOT_STARTED, SKIPPED, Routine, Run
from yaoyao.accounts import access
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict, Invalid, Refusal
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job

FIRE_JOB = "routine"
RETRY_SECONDS = 60


class RoutinePaused(Conflict):
    code = "routine_paused"
    message = gettext_lazy("This routine is paused. Resume it first.")


class RoutineBusy(Conflict):
    code = "routine_busy"
    message = gettext_lazy("Its last run has not ended. Try again when it has.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(RETRY_SECONDS)}


@dataclass(frozen=True)
class Input:
    """A file that a trigger sent along, already stored."""

    path: str
    blob: Blob
    unpacked: Mapping[str, Blob]


def stored_inputs(files: Sequence[File]) -> list[Input]:
    """This is slow, so call it before the transaction."""
    inputs: dict[str, Input] = {}
    for file in files:
        limits.enforce("max_upload_bytes", file.size, _("Too many bytes in the upload"))
        if (path := paths.normalise(PureWindowsPath(file.name or "").name)) in inputs:
            raise Invalid(_("Two files are named {path}.").format(path=path), field="file")
        unpacked = {}
        if is_zip(path):
            for entry in (zipped := read_zip(path, file)).entries:
                with zipped.open(entry) as content:
                    unpacked[entry] = store(content)
        inputs[path] = Input(path, store(file), unpacked)
    return list(inputs.values())


def expect_ready(actor: Actor, routine: Routine) -> None:
    actions.expect_its_owner(actor, routine)
    if routine.is_paused:
        raise RoutinePaused
    if actions.goal_at_work(routine):
        raise RoutineBusy


@transaction.atomic
def trigger(actor: Actor, routine_id: UUID, inputs: Sequence[Input] = ()) -> Run:
    """A run that cannot start is refused, so that the caller knows, and is not recorded."""
    routine = actions.lock_routine(actor, routine_id)
    expect_ready(actor, routine)
    run = routine.runs.create(goal=_start(routine, inputs))
    actions.announce(actor, run, "routine_run.created")
    return run


def sweep() -> None:
    for routine_id in Routine.objects.filter(next_run_at__lte=timezone.now()).values_list("id", flat=True):
        jobs.mark_due(FIRE_JOB, routine_id)


@transaction.atomic
def _give_up(job: Job) -> None:
    if routine := _locked_if_due(job.key):
        with translation.override(routine.language):
            actions.pause(routine, _("The server could not start it. Its log has the details."))


@jobs.handler(FIRE_JOB, give_up=_give_up)
@transaction.atomic
def fire(job: Job) -> None:
    """The run and the next time are one commit, so a time is neither lost nor used twice."""
    if (routine := _locked_if_due(job.key)) is None:
        return
    with translation.override(routine.language):
        if not routine.workspace.people.filter(pk=routine.owner_id, is_active=True).exists():
            actions.pause(routine, actions.lost_access(routine))
            return
        run = Run(routine=routine, scheduled_for=routine.next_run_at)
        actions.advance_schedule(routine)
        # A clock that was set back can bring the same time round again.
        if not routine.runs.filter(scheduled_for=run.scheduled_for).exists():
            _attempt(run)
            run.save()
            actions.announce(Actor.server(routine.workspace_id), run, "routine_run.created")


def _locked_if_due(routine_id: str) -> Routine | None:
    due = Routine.objects.filter(id=routine_id, next_run_at__lte=timezone.now())
    for workspace_id in due.values_list("workspace", flat=True):
        access.lock(Actor.server(workspace_id))
    return due.select_related("team", "owner", "workspace").first()


def _attempt(run: Run) -> None:
    if earlier := actions.goal_at_work(run.routine):
        is_stuck = earlier.status in {Goal.Status.WAITING, Goal.Status.WAITING_APPROVAL}
        run.outcome, run.is_bad = SKIPPED, is_stuck or None
        run.reason = (
            _("The run before it was waiting for a person.") if is_stuck else _("The run before it had not ended.")
        )
        return
    try:
        with transaction.atomic():
            run.goal = _start(run.routine)
    except Refusal as refusal:
        run.outcome, run.is_bad, run.reason = NOT_STARTED, True, str(refusal.message)


def _start(routine: Routine, inputs: Sequence[Input] = ()) -> Goal:
    owner = replace(access.person(routine.owner, routine.workspace_id), time_zone=routine.time_zone)
    with translation.override(routine.language):
        title = f"{routine.name} {timezone.now().astimezone(ZoneInfo(routine.time_zone)):%Y-%m-%d %H:%M}"
        topic = create_topic(owner, routine.team_id, title=title, group=routine.name)
        topic.change(follows_id=routine.last_delivery_id)
        expect_room(topic.tree, [path for one in inputs for path in (one.path, *one.unpacked)])
        for one in inputs:
            add_uploads(owner, topic.tree, one.unpacked)
        files = [upload_file(owner, topic.id, one.path, one.blob).id for one in inputs]
        terms: dict[str, Any] = {
            "criteria": rules.parse(routine.criteria),
            "mode": routine.mode,
            "budget": routine.budget,
        }
        return deliver(owner, topic.id, request=routine.request, attachments=files, **terms)
