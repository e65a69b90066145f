import pytest

from runtimes.protocol.conformance import Examination
from runtimes.protocol.listener import Listener
from runtimes.protocol.pairing import Pairing
from tests.support.tiny_runtime import TinyRuntime


def works(run):
    run.artifact("check.md", "They move heat.")
    run.deliver()


def signs_wrongly(run):
    run.sends = False
    works(run)
    for event in run.events:
        run.send(event, secret="whsec_d3Jvbmc=")


def skips_a_number(run):
    run.emit("timeline.updated")["sequence"] = 7
    run.end()


def broken_rules(script, key=None):
    with TinyRuntime() as runtime:
        runtime.script = script
        pairing = Pairing(runtime.url, key or runtime.api_key, (runtime.secret,))
        with Listener("127.0.0.1", 0, pairing) as listener:
            return [
                str(one) for one in Examination("swarm", pairing, listener, 1).findings() if one.outcome == "broken"
            ]


def test_a_runtime_written_from_the_docs_passes():
    assert broken_rules(works) == []


def test_a_wrong_key_is_the_only_finding():
    (finding,) = broken_rules(works, key="wrong")
    assert "HTTP 401" in finding


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        (signs_wrongly, "No matching signature"),
        (skips_a_number, "gave the numbers [7, 2]"),
        (lambda run: (setattr(run, "sends", False), works(run)), "Events [1, 2] did not arrive"),
        (lambda run: (run.artifact("a.md", "Text", content_hash="0" * 64), run.end()), "announced hash"),
        (lambda run: run.end(deliverable={"has_deliverable": True}), "no artifact was announced"),
        (lambda run: (run.emit("task.heartbeat", usage={"model_tokens": 2}), run.end(usage={})), "cumulative"),
        (lambda run: setattr(run, "confirms_stop", False), "stop ends it"),
    ],
)
def test_each_breach_is_named(script, finding):
    assert finding in "\n".join(broken_rules(script))
