"""Deleting a topic for good."""

import shutil
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from artifacts.models import Artifact, DraftFile, Tree
from teams.chat.actions import blobs, messages, teams
from teams.deletion.excerpts import forget_deleted
from teams.goals.actions.authority import Busy
from teams.goals.actions.state import goal_of
from teams.models import Derivation, Fetch, Message, ToolOutput, Topic
from yaoyao.accounts.actions.colleagues import expect_owner
from yaoyao.core.actors import Actor
from yaoyao.core.db import empty_write_ahead_log
from yaoyao.events import log
from yaoyao.events.models import Receipt
from yaoyao.process.batches import delete_in_batches


def delete_topic(actor: Actor, topic_id: UUID) -> None:
    """Delete a topic with its messages, files and goal. The audit trail keeps who did what, but not what was said."""
    purge(_close_for_good(actor, topic_id))
    empty_write_ahead_log()


def finish_deletions() -> None:
    """Finish the deletions that a crash interrupted."""
    for topic in Topic.objects.filter(is_being_deleted=True).select_related("team"):
        purge(topic)


def expect_idle(topic: Topic) -> None:
    goal = goal_of(topic)
    if topic.turns.live().exists() or (goal and goal.execution_ended_at is None):
        raise Busy(_("Work is under way in this topic. Stop it first, and wait until it has ended."))


def remove_program_folders(topic: Topic) -> None:
    """Remove the topic's program folders, which hold a copy of its files and each program's own record of its work."""
    shutil.rmtree(settings.DATA_DIR / "programs" / str(topic.id), ignore_errors=True)


@transaction.atomic
def _close_for_good(actor: Actor, topic_id: UUID) -> Topic:
    topic = teams.lock_topic(actor, topic_id)
    team, goal = topic.team, goal_of(topic)
    if not team.is_direct:
        expect_owner(actor, _("Only the owner of this workspace can delete a team's topic. You can archive it."))
    expect_idle(topic)
    topic.change(is_being_deleted=True, archived=True)
    topic.tree.change(is_being_deleted=True)
    log.record(actor, "topic.removed", {"id": topic.id, "team": team.id, "title": topic.title}, team.audience)
    if goal:
        goal.strategy.forget(goal)
    if team.default_topic_id == topic.id:
        teams.add_default_topic(actor, team, "team.updated")
    Topic.objects.filter(goal__origin=topic).update(had_private_material=True)
    # A card in the chat that asked for the goal keeps its words, and loses its link and its files.
    for card in Message.objects.filter(task=topic):
        card.attachments.clear()
        card.change(task=None)
        messages.announce(Actor.server(actor.workspace_id), card, with_attachments=True)
    return topic


def purge(topic: Topic) -> None:
    """Delete all that belongs to the topic, and then the topic. After an interruption it can be called again."""
    workspace_id = topic.team.workspace_id
    ids = [str(one.id) for one in (topic, goal_of(topic)) if one]
    about = Q(data__topic=ids[0]) | Q(data__task=ids[0]) | Q(data__goal=ids[-1]) | Q(data__id__in=ids)
    log.erase(workspace_id, about & ~Q(type="topic.removed"))
    about = Q(result__topic=ids[0]) | Q(result__goal=ids[-1]) | Q(result__id__in=ids)
    about |= Q(turn_id__in=topic.turns.values("id"))
    delete_in_batches(Receipt.objects.filter(about, workspace=workspace_id))

    files, drafts = (model.objects.filter(tree=topic.tree_id) for model in (Artifact, DraftFile))
    stored = blobs.last_named(
        files, drafts, *(model.objects.filter(turn__topic=topic) for model in (Derivation, Fetch, ToolOutput))
    )
    # Files refer to their turns, so the files are deleted first.
    for rows in (files, topic.messages.all(), topic.turns.all()):
        delete_in_batches(rows)
    remove_program_folders(topic)
    with transaction.atomic():
        Topic.objects.filter(id=topic.id).delete()
        Tree.objects.filter(id=topic.tree_id).delete()
        if topic.team.workspace.owner_id:
            forget_deleted(workspace_id)
    blobs.release(stored)
