import uuid

import pytest

from runtimes.tools.base import AwaitingPerson
from tests.support.model import call, checked, finish, write
from tests.support.office import use


@pytest.fixture
def asked(office, model, configure):
    configure(tools={"write_file": "ask"})
    model.will("Lead", write("a.md", "Exactly <this>\u202e"), finish())
    office.deliver("Go", checked("a.md"))
    assert office.outcome()["status"] == "waiting_approval"
    (approval,) = office.all("approvals?kind=tool&status=open")
    return approval


def test_an_approval_parks_the_turn_and_shows_the_exact_arguments(office, asked):
    assert (asked["tool"], asked["arguments"]) == ("write_file", {"path": "a.md", "content": "Exactly <this>\u202e"})
    assert (office.turns()[0]["state"], office.files()) == ("parked", [])
    assert "Exactly &lt;this&gt;\\u202e" in office.browser().get(f"/messages/{asked['message']}").text


def test_the_same_answer_twice_is_harmless_and_another_conflicts(office, outsider, asked):
    path = f"approvals/{asked['id']}/answer"
    assert outsider.refused("POST", path, decision="allow")["status"] == 404
    assert "allow or deny" in office.refused("POST", path, text="Yes")["message"]
    assert office.post(path, decision="allow") == office.post(path, decision="allow")
    assert office.refused("POST", path, decision="deny")["status"] == 409
    assert office.outcome()["status"] == "completed"
    assert office.post(path, decision="allow")["answered_by"] == "ada"
    assert office.files() == [("a.md", 1)]


def test_a_denial_reaches_the_agent_with_its_reason(office, model, asked):
    office.post(f"approvals/{asked['id']}/answer", decision="deny", text="Not that file")
    assert office.outcome()["status"] == "completed_without_deliverable"
    assert model.refusals("Lead")[0]["message"].endswith("Not that file")
    assert office.files() == []


def test_a_message_is_no_approval_and_a_stop_withdraws_the_request(office, asked):
    office.say("allow")
    office.work()
    assert office.get(f"approvals/{asked['id']}")["status"] == "open"
    office.post(f"{office.goal_path}/stop")
    assert office.refused("POST", f"approvals/{asked['id']}/answer", decision="allow")["status"] == 409
    assert office.files() == []


def test_an_admins_later_denial_outweighs_the_approval(office, configure, asked):
    configure(tools={"write_file": "deny"})
    office.post(f"approvals/{asked['id']}/answer", decision="allow")
    office.work()
    assert office.files() == []


def test_an_approval_holds_only_for_the_arguments_that_were_shown(office, configure):
    configure(tools={"workspace_create_agent": "ask"})
    office.say("Go")
    turn, same_id = office.claim(), str(uuid.uuid4())
    for name in ("Shown", "Swapped"):
        with pytest.raises(AwaitingPerson):
            use(turn, call("workspace_create_agent", name=name, instructions="Help", requestId=same_id))
        office.post(f"approvals/{office.all('approvals?status=open')[0]['id']}/answer", decision="allow")
    assert len(office.all("agents")) == 3
