from datetime import timedelta

from runtimes.manager.actions.intake import prune
from runtimes.manager.models import Callback
from yaoyao.core.limits import limits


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
