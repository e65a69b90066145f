"""A lead starts a goal because a person asked it to: in this topic, or in another team that it leads."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts.actions import add_version
from artifacts.models import Artifact
from artifacts.storage import Blob
from teams.actions import messages, teams, turns
from teams.goals import criteria as rules
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.start import adopt_turn, open_goal
from teams.goals.criteria import Draft
from teams.goals.facts import same_title
from teams.goals.models import Goal
from teams.models import Team, Topic, Turn
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict
from yaoyao.core.limits import limits


class GoalExists(Conflict):
    code = "already_exists"
    message = gettext_lazy("“{title}” already exists as goal {id}, and is {status}. Read or resume that one.")


@transaction.atomic
def start_task(
    actor: Actor, team_id: UUID, *, title: str, content: str, criteria: Sequence[Draft] = (), expects: str = "any"
) -> Goal:
    turn = turns.hold(actor)
    team = find(Team.objects.visible_to(actor), team_id)
    is_here = team.id == turn.topic.team_id
    if team.lead_id != actor.agent_id or (team.is_direct and not is_here):
        raise state.NotTheLead
    if not turn.is_person_started:
        raise state.PersonMustAsk
    _expect_no_twin(turn, team, title, is_here=is_here)
    limits.enforce("max_message_chars", len(content), _("Too many characters in the task"))
    # The task stands for the person's request, so the lead can no more drop it than any criterion of theirs.
    wanted = [*rules.written([Draft(text=content)], "person"), *rules.written(criteria, "lead")]

    if is_here:
        goal = open_goal(actor, turn.topic, content, wanted, expects=expects)
        adopt_turn(turn, goal)
    else:
        topic = teams.create_topic(actor, team.id, title=title)
        messages.append(actor, topic, text=content, attachments=_carry_attachments(turn, topic), turn_id=None)
        goal = open_goal(actor, topic, content, wanted, expects=expects, origin=turn.topic, has_news=True)
        started = _("“{title}” has started in {team}, and is not finished. Its result will come back here.")
        messages.notify(turn.topic, started.format(title=topic.title, team=team.name), task=topic)
    advance(goal)
    return goal


def _expect_no_twin(turn: Turn, team: Team, title: str, *, is_here: bool) -> None:
    goals = Goal.objects.select_related("topic")
    if is_here:
        twins = list(goals.filter(topic=turn.topic))
    else:
        recent = goals.filter(status__in=Goal.OPEN) | goals.filter(origin=turn.topic, created_at__gte=turn.created_at)
        twins = [goal for goal in recent.filter(topic__team=team) if same_title(goal.topic.title, title)]
    for twin in twins:
        raise GoalExists(title=twin.topic.title, id=str(twin.id), status=twin.status)


def _carry_attachments(turn: Turn, topic: Topic) -> list[Artifact]:
    """What the person attached to their request goes along. It stays an upload, and so is never a deliverable."""
    carrier = replace(turn.actor, turn_id=None)
    asked = turn.topic.messages.filter(number__in=turn.triggers, author_kind="person").prefetch_related("attachments")
    files = [file for message in asked.order_by("number") for file in message.attachments.all() if file.is_upload]
    return [add_version(carrier, topic.tree, file.path, Blob(file.sha256, file.size_bytes)) for file in files]
