"""The ways in which a turn gives up its slot, and what each means for its chat."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol, assert_never

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from teams import hooks
from teams.chat.actions import messages, replies
from teams.models import Approval, Turn
from teams.models.usage import Usage
from teams.turns.actions import routing, turns
from teams.usage import spending
from teams.usage.budgets import Allowance


class Checked(Protocol):
    """Work whose checks have run, outside the transaction."""

    def is_current(self, turn: Turn) -> bool: ...


@dataclass(frozen=True)
class Finished:
    last_words: str
    checked: Checked | None = None
    """The turn's checked assignment, if it has one."""
    caveat: str = ""
    """What a reader of its reply should know."""


@dataclass(frozen=True)
class Failed:
    reason: str
    may_retry: bool = True
    is_uncertain: bool = False


@dataclass(frozen=True)
class RanOut:
    of: Allowance
    reason: str


@dataclass(frozen=True)
class Asked:
    pass


@dataclass(frozen=True)
class Paused:
    """The turn goes back into the queue, and later resumes from its saved steps."""

    seconds: float = 0
    is_retry: bool = False


Ending = Finished | Failed | RanOut | Asked | Paused


def end(held: Turn, ending: Ending, seconds_run: float, aborted: Usage) -> None:
    """Raises TurnOver if the turn is no longer this worker's to end."""
    with transaction.atomic():
        turn = turns.hold_again(held, Turn.IN_A_SLOT)
        if aborted.model_calls:
            spending.charge(turn, aborted)
        if isinstance(ending, Finished) and ending.checked and not ending.checked.is_current(turn):
            ending = Paused()
        if not isinstance(ending, Finished):
            turn.change(seconds_run=seconds_run)
        settle(turn, ending)


def settle(turn: Turn, ending: Ending) -> None:
    if turn.state == Turn.State.CANCELLING:
        turns.close(turn, Turn.State.CANCELLED)
        hooks.turn_ended(turn, None)
        return

    match ending:
        case Finished(caveat=caveat):
            if caveat:
                replies.close_reply(turn, detail=caveat)
            if turn.profile.is_program:
                # The program may have stopped waiting for an answer, which leaves its request open.
                turns.withdraw_requests(turn.actor, turn)
            turns.close(turn, Turn.State.DONE)
            if not hooks.turn_ended(turn, ending):
                routing.hand_over(turn)
        case Failed(reason, is_uncertain=is_uncertain):
            turns.close(turn, Turn.State.FAILED, reason)
            if is_uncertain:
                notice = _("What {name} did in this turn is uncertain. Check before you ask again.")
                messages.notify(turn.topic, notice.format(name=turn.agent.name), outcome="uncertain")
            hooks.turn_ended(turn, ending)
        case RanOut(reason=reason):
            turn.change(ran_out=True)
            turns.close(turn, Turn.State.FAILED, reason)
            hooks.turn_ended(turn, ending)
        case Asked():
            _park(turn)
        case Paused(seconds, is_retry):
            replies.drop_unsettled_words(turn)
            ready_at = timezone.now() + timedelta(seconds=seconds) if seconds else turn.ready_at
            turns.requeue(turn, ready_at=ready_at, retries=turn.retries + is_retry)
        case _:
            assert_never(ending)


def _park(turn: Turn) -> None:
    if not turn.approvals.filter(status=Approval.Status.OPEN).exists():
        # The person answered before the turn could park.
        turns.requeue(turn)
        return
    turn.change(state=Turn.State.PARKED, lease_until=None)
    turns.announce(turn)
    if turn.goal_id:
        hooks.question_changed(turn)
