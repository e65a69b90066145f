"""Archiving and deleting a topic, with what that means for its work."""

import shutil
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from teams.actions import messages, teams
from teams.goals import conductors
from teams.goals.actions.authority import Busy
from teams.goals.actions.chat import goal_of, stop_topic
from teams.models import Message, Topic
from yaoyao.accounts.actions.colleagues import expect_owner
from yaoyao.core.actors import Actor
from yaoyao.events import log
from yaoyao.events.models import Receipt


@transaction.atomic
def change_topic(actor: Actor, topic_id: UUID, **changes: Any) -> Topic:
    topic = teams.update_topic(actor, topic_id, **changes)
    if changes.get("archived"):
        stop_topic(actor, topic_id)
    return topic


@transaction.atomic
def delete_topic(actor: Actor, topic_id: UUID) -> None:
    """With its messages, files and goal. The audit trail keeps who did what, but not what was said."""
    topic = teams.lock_topic(actor, topic_id)
    team, tree, goal = topic.team, topic.tree, goal_of(topic)
    if not team.is_direct:
        expect_owner(actor, _("Only the owner of this workspace can delete a team's topic. You can archive it."))
    if topic.turns.live().exists() or (goal and goal.execution_ended_at is None):
        raise Busy(_("Work is under way in this topic. Stop it first, and wait until it has ended."))

    ids = [str(one.id) for one in (topic, goal) if one]
    log.erase(
        actor.workspace_id, Q(data__topic=ids[0]) | Q(data__task=ids[0]) | Q(data__goal=ids[-1]) | Q(data__id__in=ids)
    )
    about = Q(result__topic=ids[0]) | Q(result__goal=ids[-1]) | Q(result__id__in=ids)
    about |= Q(turn_id__in=topic.turns.values("id"))
    Receipt.objects.filter(about, workspace=actor.workspace_id).delete()
    cards = list(Message.objects.filter(task=topic).values_list("id", flat=True))
    log.record(actor, "topic.removed", {"id": topic.id, "team": team.id, "title": topic.title}, team.audience)
    if goal and goal.is_deployed:
        conductors.manager().forget(goal)
    tree.artifacts.all().delete()
    was_default = team.default_topic_id == topic.id
    topic.delete()
    tree.delete()
    if was_default:
        teams.add_default_topic(actor, team, "team.updated")
    # A card in the chat that asked for the goal keeps its words, and loses its link and its files.
    for card in Message.objects.filter(id__in=cards):
        messages.announce(Actor.server(actor.workspace_id), card, with_attachments=True)
    transaction.on_commit(partial(shutil.rmtree, settings.DATA_DIR / "programs" / ids[0], ignore_errors=True))
