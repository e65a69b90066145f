import pytest

from runtimes.manager.models import Callback

DEVELOPER, REVIEWER = "Backend engineer", "Code reviewer"


@pytest.fixture(autouse=True)
def _over_http(loopback):
    pass


def reported(type=None):
    """The events that the Manager was sent, or the payloads of one type."""
    bodies = [callback.body for callback in Callback.objects.order_by("id")]
    return [one["payload"] for one in bodies if one["event_type"] == type] if type else bodies


def types_reported():
    return {event["event_type"] for event in reported()}
