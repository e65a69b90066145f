"""A workspace's instructions to all of its agents."""

import pytest

from tests.support.chats import direct_topic, prompt_in, sent
from tests.support.model import REVIEWER, finish, opinion, write


def test_instructions_reach_the_team_chats_and_direct_chats_of_their_workspace_only(office, outsider, model):
    assert (
        office.ok("PUT", "instructions", {"text": " Use euros\r\n"})
        == office.get("instructions")
        == {"text": "Use euros"}
    )
    assert all("Use euros" in prompt_in(office, model, topic) for topic in (office.topic, direct_topic(office)))
    assert "Use euros" not in prompt_in(outsider, model, outsider.topic)
    office.ok("PUT", "instructions", {"text": ""})
    assert "Use euros" not in prompt_in(office, model, office.topic)


@pytest.mark.parametrize("mode", ["team", "sub_agile", "swarm"])
def test_authors_in_every_mode_get_instructions_and_memories_and_the_reviewer_gets_no_instructions(
    office, model, loopback, mode
):
    office.ok("PUT", "instructions", {"text": "Use euros"})
    office.post("memories", text="We are in Cork", team=office.team["id"])
    if mode == "sub_agile":
        model.will("Backend engineer", write("app.py", "print('hello')"))
        model.will("Code reviewer", opinion())
    else:
        model.will("Lead" if mode == "team" else "Planner", [write("app.py", "print('hello')"), finish()])
    office.deliver("Build a script that prints a greeting", mode=mode)
    office.work()
    authors = [sent(one) for one in model.requests if one.agent != REVIEWER]
    assert authors
    assert all("Use euros" in one and "Cork" in one for one in authors)
    assert {"Use euros" in sent(one) for one in model.asked(REVIEWER)} == {False}


def test_too_long_a_text_is_refused_and_the_old_one_stays(office):
    office.ok("PUT", "instructions", {"text": "Use euros"})
    assert "8,000" in office.refused("PUT", "instructions", text="x" * 8001)["message"]
    page = office.browser().post("/instructions", {"text": "y" * 8001}).text
    assert ("8,000" in page, "y" * 8001 in page, office.get("instructions")["text"]) == (True, True, "Use euros")
