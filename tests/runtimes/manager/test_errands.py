from datetime import timedelta

from runtimes.manager.actions.intake import prune
from runtimes.manager.models import Callback, Deployment
from yaoyao.core.limits import limits
from yaoyao.process import heartbeat


def test_a_worker_that_wakes_up_past_its_lease_leaves_the_errand_to_its_successor(office, clock, monkeypatch):
    office.deploy()
    pk, done = Deployment.objects.get().pk, []

    def stalled(deployment):
        clock.shift(limits.lease_seconds + 1)
        Deployment.attend(pk, lambda deployment: done.append("successor"))
        monkeypatch.setattr(limits, "lease_seconds", 0)
        heartbeat.beat()
        done.append("stalled")

    Deployment.attend(pk, stalled)
    assert (done, Deployment.objects.get().due_at) == (["successor"], None)


def test_callbacks_are_pruned_only_long_after_their_run_has_ended(office, loopback, clock):
    def kept_after(days):
        clock.shift(timedelta(days=days))
        prune()
        return Callback.objects.exists()

    office.deploy()
    office.control()
    assert kept_after(limits.event_days + 1)
    office.post(office.deployment_path("/stop"))
    assert office.outcome()["status"] == "cancelled"
    assert [kept_after(limits.event_days - 1), kept_after(2)] == [True, False]
