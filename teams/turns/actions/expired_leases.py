"""Taking back the turns whose workers died or stalled."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from teams.models import Turn
from teams.turns.actions.endings import Failed, Paused, settle
from yaoyao.accounts.access import lock
from yaoyao.core import logs
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.outages import is_outage

logger = logging.getLogger(__name__)


def expire_leases(*, everything: bool = False) -> None:
    """Take back the turns of workers that died or stalled. With `everything`, no other worker can be alive."""

    def lapsed() -> QuerySet[Turn]:
        held = Turn.objects.in_slots()
        return held if everything else held.filter(lease_until__lte=timezone.now())

    for turn_id, workspace_id in lapsed().values_list("id", "workspace_id"):
        with _isolating_failure(turn_id), transaction.atomic():
            lock(Actor.server(workspace_id))
            if turn := lapsed().filter(id=turn_id).first():
                turn.change(lost_leases=turn.lost_leases + 1)
                with translation.override(turn.topic.language):
                    what = _("The server was interrupted too often during this turn")
                    spent = Failed(str(limits.exceeded("max_lost_leases", what)))
                    settle(turn, spent if turn.lost_leases > limits.max_lost_leases else Paused())


@contextmanager
def _isolating_failure(turn_id: UUID) -> Iterator[None]:
    """Contain a failure to take back one turn, so that it cannot block the sweep on which all work depends."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        with logs.about(turn=turn_id):
            logger.exception("The turn could not be taken back")
