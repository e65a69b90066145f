"""A person's answer to a delivery: approving it, or one of its criteria, or asking for changes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.goals import facts
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.finish import FilesChanged, NotComplete
from teams.goals.actions.start import resume_goal
from teams.goals.judge import Ruling, by_the_checks
from teams.goals.models import Goal
from teams.models import Turn
from teams.reviews.inspections import digest_of
from teams.reviews.models import Criterion, Evidence
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.punctuation import listed, quoted

Versions = Collection[UUID]
"""The newer file versions that a person has read and wants delivered. Empty for the team's own."""


class WhichVersion(Conflict):
    code = "which_version"


@transaction.atomic
def approve(actor: Actor, goal_id: UUID, *, expected_revision: int, versions: Versions | None = None) -> Goal:
    """Record a person's approval of every criterion, for the files of that revision."""
    goal = _lock_delivered(actor, goal_id, expected_revision)
    if ruling := obstacle_to_approval(goal):
        raise NotComplete(ruling.reason)
    if goal.unfinished_tasks:
        with translation.override(goal.topic.language):
            note = _("{name} approved it although the run left these tasks failed or undone: {titles}.")
            goal.run_notes.append(note.format(name=actor.name, titles=quoted(goal.unfinished_tasks)))
        goal.unfinished_tasks = []
    _vouch(actor, goal, goal.criteria, versions)
    return goal


@transaction.atomic
def confirm(
    actor: Actor, goal_id: UUID, index: int, *, expected_revision: int, versions: Versions | None = None
) -> Goal:
    """Record a person's approval of one criterion, for the files of that revision."""
    goal = _lock_delivered(actor, goal_id, expected_revision)
    if not 0 <= index < len(goal.criteria):
        raise Invalid(_("There is no criterion with the index {index}.").format(index=index), field="index")
    finding = goal.findings[index]
    if finding.fails_its_check:
        message = _("The server's check fails: {detail}. Edit the criterion if it asks too much.")
        raise NotComplete(message.format(detail=finding.detail))
    if finding.outcome and not finding.outcome.could_start:
        message = _("{detail} Continue when that is mended, or edit the criterion.")
        raise NotComplete(message.format(detail=finding.detail))
    _vouch(actor, goal, [finding.criterion], versions)
    return goal


@transaction.atomic
def request_changes(actor: Actor, goal_id: UUID, *, expected_revision: int, text: str) -> Goal:
    """Add the person's request as a criterion, and resume the goal."""
    state.expect_revision(state.lock_goal(actor, goal_id), expected_revision)
    if not text.strip():
        raise Invalid(_("Say what should change."), field="text")
    return resume_goal(actor, goal_id, instruction=text)


def obstacle_to_approval(goal: Goal) -> Ruling | None:
    """What the checks find wrong with the delivered files, which no approval can overrule."""
    inspection = goal.inspection
    assert inspection
    delivery = facts.delivery(goal, inspection)
    # A runtime that says it has completed may have done a failed task in another way. One that gave up has not.
    run = goal.turns.filter(kind=Turn.Kind.DEPLOYMENT).order_by("created_at").last() if delivery.unfinished else None
    return by_the_checks(delivery if run and run.state != Turn.State.DONE else replace(delivery, unfinished=()))


def awaits_a_person(goal: Goal) -> bool:
    """Whether the goal's work has ended with files that were checked and shown in a verdict."""
    inspection = goal.inspection
    if goal.status != Goal.Status.WAITING or goal.is_executing or inspection is None or not goal.deliverables:
        return False
    return digest_of(inspection.deliverables(goal.named_deliverables)) == digest_of(goal.deliverables)


def _lock_delivered(actor: Actor, goal_id: UUID, revision: int) -> Goal:
    goal = state.lock_goal(actor, goal_id)
    if goal.status == Goal.Status.COMPLETED_WITHOUT_DELIVERABLE:
        message = _("{reason} No approval overrules that. Edit the criteria, or request changes.")
        raise state.GoalEnded(message.format(reason=goal.reason), status=goal.status)
    state.expect_open(goal, revision)
    if not goal.files().exists():
        raise NotComplete(_("There is no delivered file to confirm yet."))
    if not awaits_a_person(goal):
        raise FilesChanged(_("The files may still change. Wait until the goal needs you, then read them again."))
    return goal


def _vouch(actor: Actor, goal: Goal, criteria: Sequence[Criterion], versions: Versions | None) -> None:
    files = {file.path: file for file in goal.deliverables}
    newer = goal.newer_versions(files.values())
    if (newer and versions is None) or (versions and set(versions) != {file.id for file in newer}):
        message = _("There is a newer version of {paths}. Read it, and say which version to deliver.")
        paths, ids = [file.path for file in newer], [str(file.id) for file in newer]
        raise WhichVersion(message.format(paths=listed(paths or files)), paths=paths, newer=ids, field="versions")
    goal.halt = goal.halt_reason = ""
    if versions:
        files.update((file.path, file) for file in newer)
        goal.adopted_files = [*goal.adopted_files, *(str(file.id) for file in newer)]
        state.judge_again(goal)

    given = {"by": Evidence.By.PERSON, "digest": digest_of(files.values())}
    goal.evidence_set.filter(criterion__in=criteria, **given).delete()
    Evidence.objects.bulk_create(Evidence(goal=goal, criterion=one, name=actor.name, **given) for one in criteria)
    goal.save()
    if versions:
        with translation.override(goal.topic.language):
            notice = _("{name} chose the newest version of {paths}. The server checks it first.")
            messages.notify(goal.topic, notice.format(name=actor.name, paths=listed(file.path for file in newer)))
    state.announce(actor, goal, "goal.confirmed")
    advance(goal)
