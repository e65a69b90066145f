import pytest

from tests.support.tiny_runtime import TinyRuntime

REPORT = "They move heat."
QUOTED = [{"index": 0, "path": "report.md", "quote": "move heat"}]


@pytest.fixture
def runtime(loopback, monkeypatch):
    """An outside runtime for Swarm."""
    with TinyRuntime() as tiny:
        pair(monkeypatch, "SWARM", tiny)
        yield tiny


@pytest.fixture
def start(office, runtime):
    def deploy(**terms):
        office.deploy(**terms)
        office.work()
        return runtime.runs[-1]

    return deploy


def pair(monkeypatch, prefix, tiny):
    for name, value in {"BASE_URL": tiny.url, "API_KEY": tiny.api_key, "SIGNING_SECRET": tiny.secret}.items():
        monkeypatch.setenv(f"{prefix}_RUNTIME_{name}", value)


def standing(office):
    office.work()
    deployment = office.deployment()
    return deployment["status"], deployment["reason"]
