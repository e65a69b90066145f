"""What the Manager asks of a runtime, and the setting up of a run."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from artifacts.actions import add_uploads, add_version, expect_room
from artifacts.storage import Blob
from runtimes.bundled import temporary_agents
from runtimes.bundled.models import HostedRun
from runtimes.bundled.progress import Progress, emit
from runtimes.loop import prompts
from runtimes.loop.rendering import render
from runtimes.protocol.events import StatusChanged
from runtimes.protocol.plans import Answer, Create
from teams.chat.actions.uploads import FILES_IMPORTED_AT_ONCE
from teams.goals.actions import start, state, stopping
from teams.goals.actions.advance import advance
from teams.goals.models import Goal
from teams.models import Approval, Team, Topic, Turn
from teams.reviews import criteria as rules
from teams.reviews.models import Criterion
from teams.turns.actions import questions
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import as_id, find
from yaoyao.core.errors import Invalid
from yaoyao.core.zones import zone_named
from yaoyao.jobs import jobs
from yaoyao.process.batches import in_batches


@transaction.atomic
def accept_plan(kind: str, request: Create) -> HostedRun:
    plan = request.orchestration_plan
    if plan.metadata.mode != kind:
        raise Invalid(_("This runtime serves {kind}, not {mode}.").format(kind=kind, mode=plan.metadata.mode))
    which = {"manager_deployment_id": plan.metadata.manager_deployment_id, "generation": plan.metadata.generation}
    if run := HostedRun.objects.filter(kind=kind, **which).first():
        return run
    sponsor = None if settings.SERVED_RUNTIME else find(Workspace.objects.all(), as_id(plan.user_context.workspace_id))
    workspace = Workspace.objects.create(
        name=f"{kind} run", sponsor=sponsor, instructions="" if sponsor else plan.instructions
    )
    run = HostedRun.objects.create(
        kind=kind, **which, stored_plan=plan.as_json(), callback_url=request.callback.url, workspace=workspace
    )
    emit(run, "deployment.status_changed", StatusChanged(runtime_status="running"))
    jobs.mark_due(HostedRun.JOB, run.id)
    return run


def set_up(run_id: UUID, attachments: Mapping[str, Blob], earlier: Mapping[str, Blob]) -> None:
    """Set up a run. A repository's files are added in batches, and after a crash the setup resumes where it stopped."""
    with transaction.atomic():
        run, manager = _lock(run_id)
        if run.has_ended or run.goal_id:
            return
        topic = (Team.objects.filter(workspace=run.workspace_id).first() or temporary_agents.form(run)).default_topic
    assert topic
    expect_room(topic.tree, attachments)
    for batch in in_batches(attachments.items(), FILES_IMPORTED_AT_ONCE):
        with transaction.atomic():
            lock(manager)
            add_uploads(replace(manager, agent_id=run.id), topic.tree, dict(batch))
    _open_goal(run_id, topic, attachments, earlier)


@transaction.atomic
def _open_goal(run_id: UUID, topic: Topic, attachments: Mapping[str, Blob], earlier: Mapping[str, Blob]) -> None:
    run, manager = _lock(run_id)
    if run.has_ended or run.goal_id:
        return
    plan = run.plan
    drafts = rules.parse([one.as_json() for one in plan.criteria] or [{"text": plan.objective}])
    budget = plan.billing_context.budget
    time_zone = str(zone_named(plan.user_context.time_zone) or "UTC")
    topic.change(had_private_material=plan.has_private_material, packages=plan.packages, time_zone=time_zone)
    goal = start.open_goal(
        manager,
        topic,
        render("objective", {"plan": plan, "earlier": list(earlier)[: prompts.MAX_LISTED]}),
        rules.written(drafts, Criterion.Author.PERSON),
        mode=run.kind,
        is_hosted=True,
        expects=plan.expects,
        has_news=run.kind == Goal.Mode.SWARM,
        budget_tokens=budget.tokens,
        budget_cost_usd=None if budget.cost_usd is None else round(Decimal(budget.cost_usd), 4),
    )
    progress = _carry_over(goal, {**dict.fromkeys(attachments.keys() & plan.removed_paths), **earlier})
    run.change(goal=goal, stored_progress=progress.model_dump(mode="json"))
    advance(goal)


@transaction.atomic
def give_up(run_id: UUID, reason: str) -> None:
    run, manager = _lock(run_id)
    if run.goal and run.goal.is_executing:
        stopping.stop_goal(manager, run.goal.id)
    if not run.has_ended:
        emit(run, "deployment.status_changed", StatusChanged(runtime_status="failed", reason=reason))
        jobs.mark_due(HostedRun.JOB, run.id)


@transaction.atomic
def stop_run(run_id: UUID) -> HostedRun:
    run, manager = _lock(run_id)
    if run.goal and run.goal.is_executing:
        stopping.stop_goal(manager, run.goal.id)
    elif not (run.goal or run.has_ended):
        emit(run, "deployment.status_changed", StatusChanged(runtime_status="stopped"))
        jobs.mark_due(HostedRun.JOB, run.id)
    return run


@transaction.atomic
def answer_request(run_id: UUID, approval_id: UUID, answer: Answer, attachments: Mapping[str, Blob]) -> HostedRun:
    run, manager = _lock(run_id)
    approval = find(Approval.objects.filter(turn__workspace=run.workspace_id), approval_id)
    expect_room(approval.turn.topic.tree, attachments)
    add_uploads(replace(manager, agent_id=run.id), approval.turn.topic.tree, attachments)
    questions.record_answer(replace(manager, name=_("The person")), approval, answer.text, answer.decision or "")
    advance(state.load_goal(run.goal_id))
    return run


def _lock(run_id: UUID) -> tuple[HostedRun, Actor]:
    manager = replace(
        Actor.server(HostedRun.objects.only("workspace").get(id=run_id).workspace_id), name=_("The Manager")
    )
    lock(manager)
    return HostedRun.objects.get(id=run_id), manager


def _carry_over(goal: Goal, changes: Mapping[str, Blob | None]) -> Progress:
    """Add the files of earlier runs as this goal's work, without reporting them to the Manager again."""
    if not changes:
        return Progress()
    done = {"kind": Turn.Kind.WAKE, "state": Turn.State.DONE, "ended_at": timezone.now()}
    turn = goal.turns.create(workspace_id=goal.workspace_id, topic=goal.topic, agent=goal.topic.team.lead, **done)
    tree, author = goal.topic.tree, replace(turn.actor, name=_("An earlier run"), agent_id=turn.id)
    seen = {str(file_id) for file_id in tree.artifacts.values_list("id", flat=True)}
    files = [add_version(author, tree, path, blob, seen=seen) for path, blob in changes.items()]
    return Progress(earlier_turn=turn.id, files={file.path: file.version for file in files})
