"""A turn that owes a decision cannot end in prose."""

import json

import pytest

from tests.support.model import assign, checked, http_error, write

PLAN = {"assignments": [{"file": "report.md", "title": "Report", "member": "Writer", "brief": "Write it"}]}


def proof(quote, met=True):
    return {"criterion_0": {"file": "report.md", "quote": quote, "met": met}, "summary": "It is there"}


def test_a_lead_that_only_talks_is_asked_for_a_plan_and_then_for_its_finish(office, model):
    model.always("Lead", "I will get the team on it.")
    model.decides("Lead", PLAN, proof("They move heat"))
    model.will("Writer", write("report.md", "They move heat."))
    office.deliver()
    goal = office.outcome()
    assert (goal["status"], goal["result"]) == ("completed", "It is there")
    plan = next(request for request in model.requests if request.schema)
    pieces = plan.schema["properties"]["assignments"]
    assert (pieces["maxItems"], pieces["items"]["properties"]["member"]["enum"]) == (
        4,
        ["Lead", "Researcher", "Writer"],
    )
    assert (plan.tools, plan.body["temperature"], "temperature" in model.requests[0].body) == ([], 0.2, False)
    assert not any("{" in reply["text"] for reply in office.replies())


def test_a_review_is_asked_for_and_then_the_finish_in_the_same_turn(office, model):
    model.will("Lead", assign("Writer", "Draft", "Reads well"))
    model.decides("Lead", {"assignment_1": {"reason": "Good", "decision": "accept"}}, proof("They move heat"))
    model.will("Writer", write("report.md", "They move heat."))
    office.deliver()
    assert office.outcome()["status"] == "completed"
    assert len(model.turns_of("Lead")) == 2


def test_the_answer_passes_the_same_guards_and_is_asked_for_only_once(office, model):
    model.will("Lead", write("report.md", "They move heat."))
    model.decides("Lead", proof("An invented quote"), proof("They move heat"))
    office.deliver()
    assert office.outcome()["reason_code"] == "unverified"
    assert sum(bool(request.schema) for request in model.requests) == 1


def test_a_lead_may_answer_that_a_criterion_is_not_met(office, model):
    model.will("Lead", write("report.md", "They move heat."))
    model.decides("Lead", proof("They move heat", met=False))
    office.deliver()
    assert office.outcome()["status"] == "waiting"


def test_if_the_answer_fails_too_the_judge_rules_on_the_facts(office, model):
    model.will("Lead", write("report.md", "They move heat."))
    office.deliver("Report", checked("report.md"))
    assert office.outcome()["reason"] == "Completed: 1 checked by the server"


def test_an_endpoint_that_takes_no_schema_is_shown_it(office, model):
    model.decides("Lead", http_error(400, "response_format is not supported"))
    model.will("Lead", "I will.", f"```json\n{json.dumps(PLAN)}\n```")
    office.deliver()
    assert office.outcome()["assignments"][0]["title"] == "Report"
    assert "maxItems" in model.requests[2].instructions


def test_a_member_that_narrates_again_after_being_sent_back_is_asked_for_the_file(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("report.md", min_words=3)))
    model.always("Writer", "I will now write report.md")
    model.decides("Writer", {"file": "report.md", "content": "They move heat."})
    office.deliver("Report", checked("report.md"))
    goal = office.outcome()
    assert [bool(request.schema) for request in model.asked("Writer")] == [False, False, True]
    assert (goal["status"], office.read(goal["artifacts"][0])) == ("completed", "They move heat.")


def test_first_requests_stay_short_enough_for_a_small_model(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("report.md")))
    office.deliver("Write a short report on heat pumps, about 100 words.")
    office.work()
    # JSON and English both run above three characters a token. The live test counts real tokens.
    assert len(json.dumps(model.asked("Writer")[0].body)) < 1200 * 3
    assert len(json.dumps(model.asked("Lead")[0].body)) < 2500 * 3


def test_it_is_shown_a_colleagues_file_before_it_replaces_it(office, model):
    model.will("Lead", [write("report.md", "The first draft"), assign("Writer", "Polish", checked("report.md"))])
    model.decides("Writer", {"file": "report.md", "content": "Polished"})
    office.deliver("Report", checked("report.md"))
    assert office.read(office.outcome()["artifacts"][0]) == "Polished"
    assert "The first draft" in model.asked("Writer")[-1].task


@pytest.mark.parametrize(
    ("words", "meant_it", "calls", "teams"),
    [
        ("Use workspace_create_team.", True, 2, 1),
        ("Use workspace_create_team.", False, 2, 0),
        ("A team is…", True, 1, 0),
    ],
)
def test_an_agent_that_only_describes_its_tools_is_asked_if_it_meant_to_form_a_team(
    office, model, words, meant_it, calls, teams
):
    model.will("Lead", words)
    model.decides("Lead", {"asks_for_team": meant_it, "name": "调研群", "members": ["Researcher"]})
    office.say("建一个调研群")
    office.work()
    assert (len(model.requests), len(office.all("teams?name=调研群")), office.all("goals")) == (calls, teams, [])


def test_the_lead_chooses_its_quote_from_passages_that_the_files_have(office, model):
    def chooses_the_last(request):
        offered = request.schema["properties"]["criterion_0"]["properties"]["quote"]["enum"]
        assert sorted(offered) == ["# Pumps", "Costs are low .", "They move heat."]
        return json.dumps(proof("Costs are low ."))

    model.will("Lead", [write("report.md", "# Pumps\n\nThey move heat."), write("costs.md", 'Costs are "low".')])
    model.decides("Lead", chooses_the_last)
    office.deliver()
    assert office.outcome()["criteria"][0]["detail"].startswith("costs.md")


def test_a_member_that_spells_out_its_call_is_asked_for_the_file_at_no_attempt(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("a.md")))
    model.will("Writer", '{"name": "write_file", "arguments": {"path": "a.md"}}')
    model.decides("Writer", {"file": "a.md", "content": "Text"})
    office.deliver("Report", checked("a.md"))
    assert (office.outcome()["status"], office.assignment("Draft")["attempts"]) == ("completed", 1)
