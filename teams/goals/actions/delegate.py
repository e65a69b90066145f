"""A lead starts or resumes a goal because a person asked it to: in this topic, or in another team that it leads."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from teams.chat.actions import teams
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.forwarding import forward_request
from teams.goals.actions.start import StillExecuting, adopt_turn, new_generation, open_goal, with_request
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.models import Team, Topic, Turn
from teams.reviews import criteria as rules
from teams.reviews.criteria import Draft
from teams.reviews.models import Criterion
from teams.turns.actions import turns
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict
from yaoyao.core.limits import limits
from yaoyao.core.text import same_words


class GoalExists(Conflict):
    code = "already_exists"
    message = gettext_lazy("“{title}” already exists as goal {id}, and is {status}. Read or resume that one.")


@transaction.atomic
def start_task(
    actor: Actor,
    team_id: UUID,
    *,
    topic_id: UUID,
    title: str,
    content: str,
    criteria: Sequence[Draft] = (),
    expects: str = "any",
) -> Goal:
    """`topic_id` is for the new topic that a goal in another team gets."""
    turn = turns.hold(actor)
    team = find(Team.objects.visible_to(actor), team_id)
    is_here = team.id == turn.topic.team_id
    if team.lead_id != actor.agent_id or (team.is_direct and not is_here):
        raise state.NotTheLead
    if not turn.is_person_started:
        raise state.PersonMustAsk
    teams.expect_active(team)
    _expect_no_twin(turn, team, title, is_here=is_here)
    limits.enforce("max_message_chars", len(content), _("Too many characters in the task"))

    def wanted(topic: Topic, typed: str = "") -> list[Criterion]:
        # The task represents the person's request, so the lead cannot drop it, just as it cannot drop their criteria.
        asked = with_request(topic, [], content, is_typed=False)
        asked = with_request(topic, asked, typed, as_a_sentence=False) if typed else asked
        return rules.within_limits([*asked, *rules.written(criteria, Criterion.Author.LEAD)])

    if is_here:
        # The lead words the task, and may leave out a file or a length that the person asked for.
        typed = turn.topic.messages.filter(number__in=turn.triggers, author_kind="person").order_by("number")
        own_words = "\n".join(typed.values_list("text", flat=True))
        goal = open_goal(actor, turn.topic, content, wanted(turn.topic, own_words), expects=expects)
        adopt_turn(turn, goal)
    else:
        topic = teams.ensure_topic(actor, team.id, topic_id, title)
        forward_request(turn, topic, content)
        goal = open_goal(actor, topic, content, wanted(topic), expects=expects, origin=turn.topic, has_news=True)
    advance(goal)
    return goal


@transaction.atomic
def resume_as_lead(actor: Actor, goal_id: UUID) -> Goal:
    """Resume a goal because a person's message told the lead to, in the goal's topic or in another chat."""
    turn = turns.hold(actor)
    goal = state.lock_goal(actor, goal_id)
    if goal.topic.team.lead_id != actor.agent_id:
        raise state.NotTheLead
    if goal.execution_ended_at is None:
        raise StillExecuting(status=goal.status)
    if not (turn.is_person_started and turn.answers_person_after(goal.execution_ended_at)):
        raise state.PersonMustAsk
    if goal.halt == Halt.AUTHORITY_CHANGED or goal.pinned_authority != turn.pinned_authority:
        raise state.PersonMustAsk(_("Authority has changed since this goal ran. Ask the person to press Continue."))
    teams.expect_open(goal.topic)
    if not goal.strategy.works_in_its_chat:
        # A team's lead needs no readiness check, since the lead itself is making this call.
        goal.strategy.expect_ready(goal.topic, goal.mode)

    asked = list(turn.topic.messages.filter(number__in=turn.triggers, author_kind="person").order_by("number"))
    new_generation(actor, goal, *asked)
    if turn.topic_id == goal.topic_id:
        if goal.strategy.works_in_its_chat:
            adopt_turn(turn, goal)
    else:
        words = "\n\n".join(message.text for message in asked)
        forward_request(turn, goal.topic, _("The person asks: {words}").format(words=words))
        goal.change(origin=turn.topic)
    advance(goal)
    return goal


def _expect_no_twin(turn: Turn, team: Team, title: str, *, is_here: bool) -> None:
    goals = Goal.objects.select_related("topic")
    if is_here:
        twins = list(goals.filter(topic=turn.topic))
    else:
        recent = goals.filter(status__in=Goal.OPEN) | goals.filter(origin=turn.topic, created_at__gte=turn.created_at)
        twins = [goal for goal in recent.filter(topic__team=team) if same_words(goal.topic.title, title)]
    for twin in twins:
        raise GoalExists(title=twin.topic.title, id=str(twin.id), status=twin.status)
