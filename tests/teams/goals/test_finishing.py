"""No claim alone completes a goal."""

import json

import pytest

from tests.support.model import REVIEWER, assign, call, checked, finish, set_criteria, write

REPORT = "# Heat pumps\n\nThey move heat instead of making it."


def test_a_lead_delivers_alone_and_the_verdict_says_how_it_was_reached(office, model):
    model.will("Lead", [set_criteria(checked("report.md", min_words=5)), write("report.md", REPORT)], finish())
    assert office.deliver("Explain heat pumps")["status"] == "running"
    goal = office.outcome()
    assert (goal["status"], goal["result"]) == ("completed", "Here it is")
    assert goal["reason"] == "Both requirements are met: 1 checked by the server, 1 confirmed by the reviewer."
    assert [(one["text"], one["verified_by"]) for one in goal["criteria"]] == [
        ("Explain heat pumps", "reviewer"),
        ("report.md is right", "check"),
    ]
    assert office.read(goal["artifacts"][0]) == REPORT
    assert goal["usage"]["total_tokens"] == sum(turn["usage"]["total_tokens"] for turn in office.turns())
    assert [request.agent for request in model.requests] == ["Lead", "Lead", REVIEWER]
    assert [len(office.messages(kind=kind)) for kind in ("criteria", "result")] == [2, 1]


def test_asked_for_ten_files_an_agent_that_only_says_done_delivers_nothing(office, model):
    office.deliver("Write ten JSON files", checked("*.json", min_count=10))
    goal = office.outcome()
    assert goal["status"] == "completed_without_deliverable"
    assert "*.json: 0 of 10 files" in goal["reason"]
    assert len(model.requests) <= 30


def test_a_model_that_says_done_even_under_a_schema_ends_within_30_calls(office, model):
    def done(schema, place=0):
        if "enum" in schema:
            return schema["enum"][0]
        if schema["type"] == "object":
            return {name: done(inner, place) for name, inner in schema["properties"].items()}
        if schema["type"] == "array":
            return [done(schema["items"], place) for place in range(schema["maxItems"])]
        return True if schema["type"] == "boolean" else f"Done {place}"

    def answer(request):
        return json.dumps(done(request.schema)) if request.schema and "content" not in str(request.schema) else "Done"

    for name in office.agents:
        model.always(name, answer)
    office.deliver()
    assert office.outcome()["status"] == "completed_without_deliverable"
    assert len(model.requests) <= 30


@pytest.mark.parametrize(
    ("attempt", "code", "words"),
    [
        (finish(deliverables=["nothing.md"]), "bad_evidence", ["nothing.md", "report.md"]),
        (finish(acceptanceRevision=9), "stale_revision", ["revision 1"]),
    ],
)
def test_a_finish_that_is_wrong_is_refused_and_says_why(office, model, attempt, code, words):
    model.will("Lead", write("report.md", REPORT), attempt)
    office.deliver("Explain heat pumps")
    office.one_turn()
    (refusal,) = model.refusals("Lead")
    assert refusal["code"] == code
    assert all(word in refusal["message"] for word in words)


def test_a_leads_evidence_is_accepted_and_decides_nothing(office, model):
    evidence = [{"index": 0, "path": "report.md", "quote": "They move heat"}]
    model.will("Lead", write("report.md", REPORT), finish(evidence=evidence))
    model.always(REVIEWER, "Looks fine")
    office.deliver("Explain heat pumps")
    assert (office.outcome()["status"], model.refusals("Lead")) == ("waiting", [])


def test_a_finish_that_fails_the_checks_is_refused_with_the_failures(office, model):
    model.will("Lead", write("report.md", REPORT), finish())
    office.deliver("Report", checked("report.md", contains=["Milvus"]))
    assert office.outcome()["status"] == "completed_without_deliverable"
    assert "does not contain “Milvus”" in model.refusals("Lead")[0]["message"]


@pytest.mark.parametrize("source", ["upload", "chat", "blank", "deleted"])
def test_only_a_valid_file_that_the_goals_work_wrote_counts(office, model, source):
    if source == "upload":
        office.upload("report.md", REPORT)
    elif source == "chat":
        model.will("Lead", write("report.md", REPORT), "Written")
        office.say("Write it")
        office.work()
    elif source == "blank":
        model.will("Lead", write("report.md", " \n"))
    else:
        model.will("Lead", [write("report.md", REPORT), call("delete_file", path="report.md")])
    model.will("Lead", finish())
    office.deliver("Report", checked("report.md"))
    goal = office.outcome()
    assert (goal["status"], goal["artifacts"]) == ("completed_without_deliverable", [])


def test_a_finish_waits_for_open_assignments(office, model):
    model.will("Lead", [write("report.md", REPORT), assign("Writer", "More"), finish()])
    office.deliver()
    office.one_turn()
    assert "“More”" in model.refusals("Lead")[0]["message"]


def test_named_deliverables_fold_the_rest_away_but_not_what_a_criterion_rests_on(office, model):
    files = [write(path, REPORT) for path in ("notes.md", "report.md", "table.md")]
    model.will("Lead", files, finish(deliverables=["report.md"]))
    office.deliver("Report", checked("table.md"))
    assert [file["path"] for file in office.outcome()["artifacts"]] == ["report.md", "table.md"]


@pytest.mark.parametrize(("path", "status"), [("plan.md", "needs_codegen"), ("app.py", "completed")])
def test_a_goal_that_expects_code_needs_a_source_file(office, model, path, status):
    model.will("Lead", write(path, "print('hello')"), finish())
    office.deliver("Write a program", checked("*"), expects="code")
    assert office.outcome()["status"] == status


@pytest.mark.parametrize("status", ["blocked", "waiting"])
def test_the_lead_can_hand_the_goal_to_the_person(office, model, status):
    model.will("Lead", [assign("Writer", "Draft", checked("a.md")), finish(status=status, result="I need the data")])
    office.deliver()
    goal = office.outcome()
    assert (goal["status"], goal["reason"]) == (status, "Lead: I need the data")
    assert model.asked("Writer") == []

    model.will("Writer", write("a.md", "text"))
    office.post(f"{office.goal_path}/resume")
    office.work()
    assert office.assignment("Draft")["status"] == "accepted"


def test_after_its_finish_a_lead_can_change_nothing(office, model):
    model.will("Lead", [write("report.md", REPORT), finish(), write("report.md", "Spoilt")])
    office.deliver("Report", checked("report.md"))
    assert office.outcome()["status"] == "completed"
    assert office.files() == [("report.md", 1)]


def test_a_verdict_keeps_its_versions_when_the_file_changes_later(office, model):
    model.will("Lead", write("report.md", REPORT), finish(), write("report.md", "Scribble"))
    office.deliver()
    office.work()
    office.say("Scribble on it")
    assert office.read(office.outcome()["artifacts"][0]) == REPORT
    assert office.files() == [("report.md", 1), ("report.md", 2)]
