import sqlite3
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.db.utils import ConnectionHandler
from django.utils import timezone

from teams.goals.models import Assignment, Goal
from teams.models import Topic, Turn
from tests.support.model import assign, checked
from yaoyao import services
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Agent, Profile
from yaoyao.core import unit_of_work
from yaoyao.core.db import reread
from yaoyao.core.prepared import prepared
from yaoyao.core.sqlite.base import MAX_IDLE_CONNECTIONS
from yaoyao.events import log
from yaoyao.events.models import Event


def test_reread_gives_what_the_orm_gives(office, model, configure):
    def typed(row):
        return {name: (type(value), value) for name, value in vars(row).items() if name != "_state"}

    configure(input_price="1.5", output_price="2")
    model.will("Lead", assign("Writer", "Part", checked("a.md")))
    office.deliver("Go")
    office.one_turn()
    for kind in (Agent, Assignment, Goal, Profile, Turn, Workspace):
        row = kind.objects.earliest("created_at")
        assert typed(reread(kind, row.id)) == typed(row)


def test_a_prepared_query_gives_what_its_queryset_gives_for_each_argument(office):
    def build(name, since, creator):
        return Agent.objects.filter(name=name, created_at__gte=since, created_by=creator).select_related("profile")

    query, now = prepared(build), timezone.now()
    hour = timedelta(hours=1)
    cases = [
        ("Lead", now - hour, None),
        ("Writer", now - hour, None),
        ("Lead", now, None),
        ("Lead", now - hour, uuid4()),
    ]
    cases.append(("' OR 1=1 --", now - hour, None))
    assert [len(query(*case)) for case in cases] == [1, 1, 0, 0, 0]
    for case in cases[:2]:
        assert [(one.pk, one.profile.name) for one in query(*case)] == [(build(*case).get().pk, "default")]


def test_a_query_that_alters_its_argument_cannot_be_prepared(db):
    with pytest.raises(AssertionError, match="does not reach the query"):
        prepared(lambda name: Agent.objects.filter(name=name + "!"))("Lead")


def test_after_a_burst_of_requests_only_the_idle_connections_stay_open(tmp_path, django_db_blocker):
    handler = ConnectionHandler({"default": services.sqlite(tmp_path / "burst.sqlite3")})
    burst = [handler.create_connection("default") for _ in range(MAX_IDLE_CONNECTIONS + 3)]
    with django_db_blocker.unblock():
        opened = [one.cursor().connection for one in burst]
    for one in burst:
        one.close()
    assert [one.execute("SELECT 1").fetchone() for one in opened[:-3]] == [(1,)] * MAX_IDLE_CONNECTIONS
    for one in opened[-3:]:
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            one.execute("SELECT 1")


def record(office, name):
    log.record(office.actor, "test.happened", {"id": name})


def recorded(office):
    return [(one.seq, one.data["id"]) for one in Event.objects.filter(type="test.happened").order_by("seq")]


@pytest.mark.parametrize("reads_the_log_meanwhile", [False, True])
def test_a_savepoint_that_is_rolled_back_takes_only_its_own_events_and_leaves_no_gap(office, reads_the_log_meanwhile):
    last = log.last_seq(office.actor.workspace_id)
    with transaction.atomic():
        lock(office.actor)
        record(office, "before")
        with suppress(ZeroDivisionError), transaction.atomic():
            record(office, "undone")
            if reads_the_log_meanwhile:
                assert len(recorded(office)) == 2
            raise ZeroDivisionError
        record(office, "after")
    assert recorded(office) == [(last + 1, "before"), (last + 2, "after")]


def test_a_change_whose_events_cannot_be_inserted_is_rolled_back(office, monkeypatch):
    @transaction.atomic
    def rename():
        lock(office.actor)
        Topic.objects.update(title="Renamed")
        record(office, "renamed")

    with monkeypatch.context() as patch:
        patch.setattr(unit_of_work, "insert_all", lambda rows: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            rename()
    assert (Topic.objects.filter(title="Renamed").count(), recorded(office)) == (0, [])


def test_an_event_needs_the_lock_that_this_transaction_took(office):
    with transaction.atomic():
        lock(office.actor)
    with pytest.raises(AssertionError, match="lock"), transaction.atomic():
        record(office, "unlocked")
