"""What a client or an admin asks of the Manager."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from runtimes.manager import routing
from runtimes.manager.actions import runs
from runtimes.manager.models import Deployment, Grant, Relay
from teams.chat.actions import teams
from teams.goals.actions import start, state, stopping
from teams.goals.actions.advance import advance
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.models import Team
from teams.turns.actions import questions
from yaoyao.accounts.access import lock, lock_all
from yaoyao.accounts.models import Workspace
from yaoyao.agents.actions.agents import create_lead
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict, Forbidden, NotFound
from yaoyao.core.text import one_line
from yaoyao.events import log, receipts


class TaskIdTaken(Conflict):
    code = "task_id_reused"
    message = gettext_lazy("This task_id already has a deployment with other arguments. Use a new one.")


@transaction.atomic
def deploy(
    actor: Actor, *, mode: str, task_id: str, conversation_id: str, objective: str, sub_mode: str = "", **terms: Any
) -> tuple[Deployment, bool]:
    """Returns the deployment and whether it is new. `terms` are the options for its goal."""
    lock(actor)
    sub_mode = sub_mode or ("agile" if mode == Goal.Mode.SUB_AGILE else "")
    request = receipts.Request(
        actor, f"task:{task_id}"[:200], [task_id, mode, conversation_id, objective, sub_mode, terms]
    )
    if existing := Deployment.objects.filter(workspace=actor.workspace_id, task_id=task_id).first():
        try:
            is_repeat = request.replay() is not None
        except receipts.KeyReused:
            is_repeat = False
        if not is_repeat:
            raise TaskIdTaken
        return existing, False

    topic = teams.create_topic(actor, _chat_of(actor).id, title=one_line(objective, 60), group=conversation_id)
    deployment = start.deliver(actor, topic.id, request=objective, mode=mode, **terms).deployment
    deployment.change(task_id=task_id, conversation_id=conversation_id, sub_mode=sub_mode)
    runs.announce(actor, deployment, "deployment.updated")
    request.once(dict)
    return deployment, True


@transaction.atomic
def stop(actor: Actor, deployment_id: UUID) -> Deployment:
    stopping.stop_goal(actor, find(Deployment.objects.visible_to(actor), deployment_id).goal_id)
    return Deployment.objects.get(id=deployment_id)


@transaction.atomic
def answer(actor: Actor, deployment_id: UUID, approval_id: str, **answer: str) -> Deployment:
    """Answer a runtime's request for approval. `approval_id` may be the Manager's id or the runtime's."""
    relays = Relay.objects.filter(run__deployment=find(Deployment.objects.visible_to(actor), deployment_id))
    named = Q(runtime_approval_id=approval_id)
    relay = relays.filter(named).last() or next((one for one in relays if str(one.approval_id) == approval_id), None)
    if relay is None:
        raise NotFound
    questions.answer(actor, relay.approval_id, **answer)
    return Deployment.objects.get(id=deployment_id)


@transaction.atomic
def grant_runtime(
    actor: Actor, runtime_kind: str, *, for_everyone: bool, workspaces: Iterable[Workspace] = ()
) -> Grant:
    if not actor.is_staff:
        raise Forbidden(_("Only admins can grant runtimes."))
    lock_all()
    grant, _is_new = Grant.objects.get_or_create(runtime_kind=runtime_kind)
    before = {"for_everyone": grant.for_everyone, "workspaces": sorted(grant.workspaces.values_list("id", flat=True))}
    grant.change(for_everyone=for_everyone)
    grant.workspaces.set(workspaces)
    keepers = sorted(workspace.id for workspace in workspaces)
    data = {"id": grant.id, "name": str(grant), "for_everyone": for_everyone, "workspaces": keepers}
    log.record(replace(actor, kind="admin"), "runtime.saved", log.with_changes(before, data), log.STAFF)

    running = Goal.objects.filter(deployment__runtime_kind=runtime_kind, status__in=Goal.OPEN, execution_ended_at=None)
    for goal in [] if for_everyone else running.exclude(workspace__in=keepers):
        reason = str(routing.RuntimeNotGranted(mode=str(grant)))
        state.halt(Actor.server(goal.workspace_id), goal, Halt.AUTHORITY_CHANGED, reason)
        advance(goal)
    return grant


def _chat_of(actor: Actor) -> Team:
    """The person's Deployments chat."""
    theirs = Team.objects.filter(workspace=actor.workspace_id, private_to=actor.user_id)
    usable = theirs.filter(archived=False, lead__archived=False, topics__goal__deployment__task_id__gt="")
    if found := usable.first():
        return found
    host = create_lead(actor, _("Manager"), _("You answer questions about this deployment and its files."))
    chat = Team(workspace_id=actor.workspace_id, name=_("Deployments"), lead=host, private_to_id=actor.user_id)
    return teams.open_chat(actor, chat, [host])
