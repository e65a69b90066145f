"""Races that only PostgreSQL can lose, since SQLite has one writer at a time."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connections, transaction

from runtimes.bundled.models import HostedRun
from teams.chat.actions.messages import send_message
from yaoyao.accounts.access import lock, person
from yaoyao.accounts.actions.colleagues import remove_person
from yaoyao.accounts.models import Workspace
from yaoyao.agents.actions.profiles import save_profile
from yaoyao.core.actors import Actor
from yaoyao.core.errors import NotFound


@contextmanager
def holding_up(workspace_id, action):
    """Gives the action's future, once it is waiting for this transaction."""

    def run():
        try:
            return action()
        finally:
            connections.close_all()

    with ThreadPoolExecutor() as pool, transaction.atomic():
        lock(Actor.server(workspace_id))
        outcome = pool.submit(run)
        time.sleep(1)
        assert not outcome.done()
        yield outcome


def test_a_person_who_is_removed_while_they_wait_for_the_lock_changes_nothing(office, outsider):
    outsider.join(office)
    eve = person(outsider.user, office.actor.workspace_id)
    with holding_up(eve.workspace_id, lambda: send_message(eve, office.topic, text="Still here")) as sending:
        remove_person(office.actor, eve.user_id)
    with pytest.raises(NotFound):
        sending.result()
    assert office.messages() == []


def test_a_change_of_profile_waits_for_a_run_that_no_workspace_here_asked_for(boss, profile, loopback):
    boss.deliver("Write an article", mode="swarm")
    boss.control()
    hidden = HostedRun.objects.get(goal__isnull=False).workspace_id
    Workspace.objects.filter(id=hidden).update(sponsor=None)
    with holding_up(hidden, lambda: save_profile(boss.actor, profile.id, turn_seconds=60)) as changing:
        pass
    assert changing.result().turn_seconds == 60
