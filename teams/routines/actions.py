"""Saving, pausing and deleting routines, and keeping the record of their runs."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from artifacts.checks import schemas
from artifacts.checks.feasibility import why_impossible
from teams.chat import notifying
from teams.chat.actions import messages
from teams.chat.actions.teams import expect_active
from teams.goals.actions.stopping import stop_goal
from teams.goals.models import Goal
from teams.models import Team, Topic
from teams.reviews import criteria as rules
from teams.reviews.criteria import PersonsDraft
from teams.reviews.models import Criterion
from teams.routines import schedules
from teams.routines.models import Routine, Run
from teams.routines.serializers import RoutineRunSerializer, RoutineSerializer
from yaoyao.accounts.access import lock
from yaoyao.accounts.actions.colleagues import expect_owner
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Forbidden, Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.events import log
from yaoyao.notifications.models import Notification


def terms_of(goal: Goal) -> dict[str, Any]:
    """What a routine that repeats the goal keeps. Standards, and the checks drawn from the request, join each run."""
    theirs = [one for one in goal.criteria if one.author == Criterion.Author.PERSON and one.text != goal.request]
    drafts = [
        rules.as_draft(one).model_copy(update={"id": None, "sign_off": one.is_sign_off or None}) for one in theirs
    ]
    return {
        "name": one_line(goal.topic.title if goal.topic.team.default_topic_id != goal.topic_id else goal.request, 60),
        "team": goal.topic.team_id,
        "request": goal.request,
        "criteria": drafts,
        "mode": goal.mode,
        "budget": {"tokens": goal.budget_tokens, "cost_usd": goal.budget_cost_usd},
    }


@transaction.atomic
def create_routine(actor: Actor, *, goal: UUID | None = None, **terms: Any) -> Routine:
    """With `goal`, whatever is not given is taken from that goal, and the first run can read its delivery."""
    lock(actor)
    routine = Routine(workspace_id=actor.workspace_id, owner_id=int(actor.id), time_zone=actor.time_zone)
    if goal:
        repeated = find(Goal.objects.visible_to(actor), goal)
        terms, routine.last_delivery = {**terms_of(repeated), **terms}, repeated.topic
    for field in ("name", "team", "request"):
        if not terms.get(field):
            raise Invalid(_("A routine needs a name, a team and a request."), field=field)
    routine.team = find(Team.objects.visible_to(actor), terms.pop("team"))
    expect_active(routine.team)
    limits.enforce(
        "max_routines", Routine.objects.filter(workspace=actor.workspace_id).count() + 1, _("Too many routines")
    )
    _fill(routine, **terms)
    _plan(routine)
    return _save(actor, routine, None)


@transaction.atomic
def edit_routine(actor: Actor, routine_id: UUID, *, paused: bool | None = None, **changes: Any) -> Routine:
    routine = lock_routine(actor, routine_id)
    if changes or not paused:
        expect_its_owner(actor, routine)
    else:
        _expect_may_end(actor, routine)
    before, schedule = represent(RoutineSerializer, routine), (routine.cron, routine.time_zone, routine.is_paused)
    if changes:
        _fill(routine, **changes)
    if paused is not None and paused != routine.is_paused:
        routine.is_paused, routine.pause_reason, routine.resumed_at = paused, "", timezone.now()
    # A run that is due stays due if only the wording changes.
    if schedule != (routine.cron, routine.time_zone, routine.is_paused):
        _plan(routine)
    return _save(actor, routine, before)


@transaction.atomic
def remove_routine(actor: Actor, routine_id: UUID) -> None:
    """The topics of its runs stay."""
    routine = lock_routine(actor, routine_id)
    _expect_may_end(actor, routine)
    log.record(actor, "routine.removed", {"id": routine.id, "name": routine.name}, routine.team.audience)
    routine.delete()


def lock_routine(actor: Actor, routine_id: UUID) -> Routine:
    lock(actor)
    return find(Routine.objects.visible_to(actor).select_related("team", "owner"), routine_id)


def expect_its_owner(actor: Actor, routine: Routine) -> None:
    if actor.user_id != routine.owner_id:
        message = _("This routine runs in the name of {name}, so only they can change or start it.")
        raise Forbidden(message.format(name=routine.owner.username))


def owns_routine(user_id: int, routine_id: UUID) -> bool:
    return Routine.objects.filter(id=routine_id, owner=user_id).exists()


def advance_schedule(routine: Routine) -> None:
    """The caller holds the lock. All the times that were missed are passed over."""
    before = represent(RoutineSerializer, routine)
    _plan(routine)
    _save(Actor.server(routine.workspace_id), routine, before)


def pause(routine: Routine, reason: str, topic: Topic | None = None) -> None:
    """The server pauses the routine, and tells its owner. The caller holds the lock."""
    before = represent(RoutineSerializer, routine)
    routine.is_paused, routine.pause_reason, routine.next_run_at = True, reason, None
    _save(Actor.server(routine.workspace_id), routine, before)
    if topic := topic or routine.team.default_topic:
        text = _("The routine “{name}” is paused. {reason} Resume it under Routines.")
        notice = messages.notify(topic, text.format(name=routine.name, reason=reason), outcome="waiting")
        notifying.tell(notice, Notification.Kind.ROUTINE, {routine.owner_id})


def pause_routines_of(actor: Actor, user_id: int) -> None:
    """For a person who has lost access to the workspace. Their runs that are at work stop too."""
    for routine in Routine.objects.filter(workspace=actor.workspace_id, owner=user_id):
        if not routine.is_paused:
            with translation.override(routine.language):
                pause(routine, lost_access(routine))
        if (goal := goal_at_work(routine)) and goal.is_open:
            stop_goal(actor, goal.id)


def lost_access(routine: Routine) -> str:
    return _("Its owner, {name}, no longer has access.").format(name=routine.owner.username)


def goal_at_work(routine: Routine) -> Goal | None:
    run = routine.runs.filter(goal__isnull=False, goal__execution_ended_at=None).select_related("goal").first()
    return run.goal if run else None


def note_result(goal: Goal) -> None:
    if (run := Run.objects.filter(goal=goal).select_related("routine__team").first()) is None:
        return
    run.goal, is_completed = goal, goal.status == Goal.Status.COMPLETED
    run.change(outcome=goal.status, is_bad=None if goal.status == Goal.Status.CANCELLED else not is_completed)
    if is_completed and not run.routine.runs.filter(is_bad=False, created_at__gt=run.created_at).exists():
        run.routine.change(last_delivery=goal.topic)
    announce(Actor.server(goal.workspace_id), run, "routine_run.ended")


def announce(actor: Actor, run: Run, type: str) -> None:
    """Announces the run, and pauses its routine after too many bad runs in a row."""
    routine = run.routine
    log.record(actor, type, {**represent(RoutineRunSerializer, run), "name": routine.name}, routine.team.audience)
    if run.is_bad and not routine.is_paused:
        counted = routine.runs.filter(is_bad__isnull=False, created_at__gte=routine.resumed_at).order_by("-created_at")
        if sum(map(bool, counted.values_list("is_bad", flat=True)[: limits.max_bad_runs])) == limits.max_bad_runs:
            reason = _("Its last {n} runs did not complete.").format(n=limits.max_bad_runs)
            pause(routine, f"{reason} {run.reason}".strip(), run.goal.topic if run.goal else None)


def _fill(
    routine: Routine, *, criteria: Sequence[PersonsDraft] | None = None, budget: dict | None = None, **fields: Any
) -> None:
    for name, value in [*fields.items(), *((f"budget_{name}", value) for name, value in (budget or {}).items())]:
        setattr(routine, name, value)
    routine.name, routine.language = one_line(routine.name, 100), translation.get_language() or "en"
    routine.cron = schedules.checked(routine.cron, routine.time_zone, timezone.now())
    limits.enforce("max_message_chars", len(routine.request), _("Too many characters in the message"))
    limits.enforce("max_goal_tokens", routine.budget_tokens or 0, _("Too many tokens in the budget"))
    if criteria is not None:
        for criterion in rules.within_limits(rules.written(criteria, Criterion.Author.PERSON)):
            if criterion.rule and (why := why_impossible(criterion.rule)):
                raise Invalid(_("This check could never pass: {why}.").format(why=why), field="criteria")
            if criterion.rule and criterion.rule.json_schema:
                schemas.expect_usable(criterion.rule.json_schema)
        routine.criteria = [draft.model_copy(update={"id": None}).as_json() for draft in criteria]


def _plan(routine: Routine) -> None:
    routine.next_run_at = next(iter(routine.times_after(timezone.now(), 1)), None)


def _save(actor: Actor, routine: Routine, before: dict[str, Any] | None) -> Routine:
    routine.save()
    data = log.with_changes(before, represent(RoutineSerializer, routine))
    log.record(actor, "routine.saved", data, routine.team.audience)
    return routine


def _expect_may_end(actor: Actor, routine: Routine) -> None:
    if actor.user_id != routine.owner_id:
        expect_owner(actor, _("Only its owner, or the owner of this workspace, can pause or delete a routine."))
