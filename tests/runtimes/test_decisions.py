"""A turn that owes a decision cannot end in prose."""

import json

import pytest

from tests.support.model import REVIEWER, assign, checked, http_error, ruling, write

PLAN = {"assignments": [{"file": "report.md", "title": "Report", "member": "Writer", "brief": "Write it"}]}


def test_a_lead_that_only_talks_is_asked_for_a_plan(office, model):
    model.always("Lead", "I will get the team on it.")
    model.decides("Lead", PLAN)
    model.will("Writer", write("report.md", "They move heat."))
    office.deliver()
    assert office.outcome()["status"] == "completed"
    plan = next(request for request in model.requests if request.schema)
    pieces = plan.schema["properties"]["assignments"]
    assert (pieces["maxItems"], pieces["items"]["properties"]["member"]["enum"]) == (
        4,
        ["Lead", "Researcher", "Writer"],
    )
    assert (plan.tools, plan.body["temperature"], "temperature" in model.requests[0].body) == ([], 0.2, False)
    assert not any("{" in reply["text"] for reply in office.replies())


def test_it_is_asked_to_decide_on_a_members_work(office, model):
    model.will("Lead", assign("Writer", "Draft", "Reads well"))
    model.decides("Lead", {"assignment_1": {"reason": "Good", "decision": "accept"}})
    model.will("Writer", write("report.md", "They move heat."))
    office.deliver()
    assert office.outcome()["status"] == "completed"
    assert len(model.turns_of("Lead")) == 2


def test_a_lead_whose_file_fails_is_asked_for_it_again_with_each_failure(office, model):
    model.will("Lead", write("report.md", "Short"))
    model.decides("Lead", *({"file": "report.md", "content": "word " * count} for count in (200, 100)))
    office.deliver("Write a 100-word report.md")
    assert office.outcome()["status"] == "completed"
    first, second = (request for request in model.asked("Lead") if request.schema)
    assert ("has 1 words" in first.task, "has 200 words" in second.task) == (True, True)


def test_a_model_that_copies_a_text_which_is_too_long_is_stopped_at_the_end_of_a_sentence(office, model):
    text = " ".join(f"Fact {n} is that a pump can move heat too." for n in range(30))

    def copies(request):
        return json.dumps(
            {"file": "report.md", "content": text[: request.schema["properties"]["content"]["maxLength"]]}
        )

    model.will("Lead", write("report.md", text), "It is short enough")
    model.decides("Lead", copies)
    office.deliver("Write a 100-word report.md")
    goal = office.outcome()
    assert (goal["status"], office.read(goal["artifacts"][0])[-9:]) == ("completed", "heat too.")
    assert "in 10 sentences" in model.asked("Lead")[-1].task


def test_it_is_asked_no_more_after_three_tries(office, model):
    model.will("Lead", write("report.md", "Short"))
    model.decides("Lead", *({"file": "report.md", "content": f"Try {n}"} for n in range(9)))
    office.deliver("Write a 100-word report.md")
    assert (office.outcome()["reason_code"], len(office.files())) == ("checks_failed", 4)


def test_a_lead_that_only_talks_when_the_reviewer_sends_work_back_is_asked_for_the_file(office, model):
    model.will("Lead", write("report.md", "On boilers"))
    model.will(REVIEWER, ruling("not_met", "It is not about heat pumps"))
    model.decides("Lead", {"file": "report.md", "content": "On heat pumps"})
    office.deliver()
    assert office.read(office.outcome()["artifacts"][0]) == "On heat pumps"
    assert "It is not about heat pumps" in model.asked("Lead")[-1].task


def test_the_planned_piece_gets_the_goals_checks_on_its_file(office, model):
    model.decides("Lead", PLAN)
    office.deliver("Write a 100-word report.md")
    checks = [one["check"] for one in office.outcome()["assignments"][0]["criteria"]]
    assert checks == [{"path": "report.md"}, {"path": "report.md", "min_words": 75, "max_words": 125}]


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
    # These requests have about 3.7 characters a token. The live test counts real tokens.
    assert len(json.dumps(model.asked("Writer")[0].body)) < 1200 * 3
    assert len(json.dumps(model.asked("Lead")[0].body)) < 2500 * 3.2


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


def test_a_member_that_only_announces_its_call_is_asked_for_the_file_within_the_same_attempt(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("a.md")))
    model.will("Writer", "I will call write_file.")
    model.decides("Writer", {"file": "a.md", "content": "Text"})
    office.deliver("Report", checked("a.md"))
    assert (office.outcome()["status"], office.assignment("Draft")["attempts"]) == ("completed", 1)


def test_a_member_whose_file_has_several_checks_is_stopped_at_its_length_too(office, model):
    text = " ".join(f"Fact {n} is that a pump can move heat too." for n in range(30))
    model.will("Lead", assign("Writer", "Draft", checked("a.md"), checked("a.md", max_words=125)), "Assigned")
    model.will("Writer", write("a.md", text), "Written", "It is short enough")
    office.deliver("Go")
    office.work()
    assert "maxLength" in next(one for one in model.asked("Writer") if one.schema).schema["properties"]["content"]


def test_a_member_that_gives_up_at_a_version_it_has_not_read_is_shown_it_and_asked_for_the_file(office, model):
    office.upload("a.md", "The old text")
    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned")
    model.will("Writer", write("a.md", "New"), "Someone must read it first")
    model.decides("Writer", {"file": "a.md", "content": "The new text"})
    office.deliver("Go")
    office.work()
    assert (office.read(office.newest("a.md")), office.assignment("Draft")["attempts"]) == ("The new text", 1)


def test_a_member_that_keeps_to_the_wrong_folder_is_asked_for_the_file_at_its_path(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned")
    model.will("Writer", write("tmp/a.md", "One"), "Written", write("tmp/a.md", "Two"), "Written")
    model.decides("Writer", {"file": "a.md", "content": "Two"})
    office.deliver("Go")
    office.work()
    (asked,) = (one for one in model.asked("Writer") if one.schema)
    assert "tmp/a.md" not in json.dumps(asked.schema)
    assert (office.read(office.newest("a.md")), office.assignment("Draft")["attempts"]) == ("Two", 2)
