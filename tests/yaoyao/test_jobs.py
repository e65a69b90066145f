"""Background work runs once at a time, is not lost, and is not tried for ever."""

import time
from contextlib import suppress

import pytest
from django.db import OperationalError

from tests.support.office import drain_broker
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.process import heartbeat
from yaoyao.process.batches import in_batches


@pytest.fixture
def handle(profile, monkeypatch):
    def register(work, give_up=None):
        monkeypatch.setitem(jobs._handlers, "test", jobs.Handler(work, give_up))

    return register


def test_work_that_comes_during_a_run_gets_another_and_then_the_row_goes(handle):
    runs = []

    def work(job):
        runs.append(job.key)
        if len(runs) == 1:
            jobs.mark_due("test", "a")
            jobs.run("test", "a")
            assert runs == ["a"]

    handle(work)
    for _twice in range(2):
        jobs.mark_due("test", "a")
    drain_broker()
    assert (runs, Job.objects.count()) == (["a", "a"], 0)


def test_a_job_whose_task_was_lost_runs_at_a_sweep_and_again_when_it_asks_to(handle, clock):
    runs = []
    handle(lambda job: runs.append(job.attempts) or jobs.after(60))
    jobs.mark_due("test")
    drain_broker(run=False)
    for seconds, expected in [(0, [1]), (59, [1]), (2, [1, 1])]:
        clock.shift(seconds)
        jobs.sweep(sole_worker_restarted=False)
        drain_broker()
        assert runs == expected


def test_a_worker_that_wakes_up_past_its_lease_leaves_the_job_to_its_successor(handle, clock, limit):
    done = []

    def stalled(job):
        clock.shift(limits.lease_seconds + 1)
        # The successor asks to run again, so the row is still there when the first worker wakes up.
        handle(lambda job: done.append("successor") or jobs.after(3600))
        jobs.run("test", "")
        limit(lease_seconds=0)
        heartbeat.beat()
        done.append("stalled")

    handle(stalled)
    jobs.mark_due("test")
    drain_broker()
    assert (done, Job.objects.get().lease_until) == (["successor"], None)


@pytest.mark.parametrize(
    ("error", "expected"), [(SystemExit, ["try"] * 8 + ["gave up"]), (OperationalError, ["try"] * 12)]
)
def test_a_job_that_kills_its_worker_is_given_up_but_an_outage_costs_no_attempt(handle, clock, error, expected):
    seen = []

    def work(job):
        seen.append("try")
        raise error("database is locked")

    handle(work, give_up=lambda job: seen.append("gave up"))
    jobs.mark_due("test")
    for _life in range(12):
        with suppress(error):
            jobs.run("test", "")
        clock.shift(limits.lease_seconds + 1)
    assert seen == expected


def test_a_job_that_works_in_batches_keeps_its_lease(handle, limit):
    limit(lease_seconds=0.3)
    leases = []

    def work(job):
        for _batch in in_batches(range(3), 1):
            leases.append(Job.objects.get().lease_until)
            time.sleep(0.06)

    handle(work)
    jobs.mark_due("test")
    jobs.run("test", "")
    first, second, third = leases
    assert first < second < third
