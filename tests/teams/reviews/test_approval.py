"""A person approves the files that they saw, or asks for changes."""

import pytest

from teams.goals.models import Goal
from tests.support.model import REVIEWER, assign, call, checked, finish, meanwhile, ruling, write


@pytest.fixture
def shown(office, model):
    """A goal that waits for its sign-off."""
    model.will("Lead", [write("memo.md", "Price: 100"), finish()])
    office.deliver("Write memo.md", sign_off=True)
    goal = office.outcome()
    assert goal["reason_code"] == "sign_off"
    return goal


def edit(office, *criteria):
    return office.ok(
        "PUT", f"{office.goal_path}/criteria", {"expected_revision": office.goal()["revision"], "criteria": criteria}
    )


def answers(revision):
    return [("approve", {"expected_revision": revision}), ("confirm", {"expected_revision": revision, "index": 1})]


def test_approve_completes_it_and_the_verdict_says_who_did_what(office, shown):
    goal = office.post(f"{office.goal_path}/approve", expected_revision=shown["revision"])
    assert [one["verified_by"] for one in goal["criteria"]] == ["reviewer", "person", "check"]
    assert goal["reason"].startswith("All 3 requirements are met: 1 checked by the server, 1 confirmed by the reviewer")


def test_a_person_can_approve_against_the_reviewer_and_the_verdict_says_so(office, model):
    model.will("Lead", [write("memo.md", "Price: 100"), finish()])
    model.always(REVIEWER, ruling("not_met", "Too terse"))
    office.deliver()
    goal = office.post(f"{office.goal_path}/approve", expected_revision=office.outcome()["revision"])
    assert goal["reason"].endswith("ada approved it although the reviewer found 1 not met.")
    assert goal["criteria"][0]["review"]["reason"] == "Too terse"


def test_no_approval_overrules_a_check(office, shown):
    edit(office, checked("memo.md", contains=["900"]), "A person signs off")
    revision = office.outcome()["revision"]
    assert (
        "does not contain “900”"
        in office.refused("POST", f"{office.goal_path}/approve", expected_revision=revision)["message"]
    )
    assert (
        office.refused("POST", f"{office.goal_path}/confirm", expected_revision=revision, index=0)["code"]
        == "not_complete"
    )
    assert 'id="approve"' not in office.browser().get(f"/topics/{office.topic}/panel").text


def test_an_answer_from_before_the_file_changed_is_refused(office, model, shown):
    model.will("Lead", [write("memo.md", "Price: 900"), finish()])
    office.post(f"{office.goal_path}/resume")
    assert office.outcome()["reason_code"] == "sign_off"
    for route, body in [
        *answers(shown["revision"]),
        ("request-changes", {"expected_revision": shown["revision"], "text": "No"}),
    ]:
        assert office.refused("POST", f"{office.goal_path}/{route}", **body)["status"] == 409
    assert (
        office.post(f"{office.goal_path}/approve", expected_revision=office.goal()["revision"])["status"] == "completed"
    )


def test_a_confirmation_of_a_draft_that_was_read_while_the_work_ran_is_refused(office, model):
    def confirms():
        assert office.refused("POST", f"{office.goal_path}/confirm", expected_revision=1, index=1)["status"] == 409

    model.will("Lead", write("memo.md", "Price: 100"), meanwhile(confirms, [write("memo.md", "Price: 900"), finish()]))
    office.deliver(sign_off=True)
    assert office.outcome()["reason_code"] == "sign_off"
    confirms()


@pytest.mark.parametrize(("takes_newer", "text"), [(True, "Price: 110"), (False, "Price: 100")])
@pytest.mark.parametrize("way", [0, 1])
def test_after_uploading_a_corrected_file_they_are_asked_which_to_deliver(office, shown, takes_newer, text, way):
    office.upload("memo.md", "Price: 110")
    route, body = answers(shown["revision"])[way]
    refusal = office.refused("POST", f"{office.goal_path}/{route}", **body)
    assert (refusal["status"], refusal["code"], refusal["details"]["paths"]) == (409, "which_version", ["memo.md"])
    assert "Which should be delivered?" in office.browser().get(f"/topics/{office.topic}/panel").text
    office.post(f"{office.goal_path}/{route}", **body, versions=refusal["details"]["newer"] * takes_newer)
    goal = office.outcome()
    assert (goal["status"], [office.read(file) for file in goal["artifacts"]]) == ("completed", [text])


def test_the_version_that_they_choose_faces_the_checks(office, shown):
    upload = office.upload("memo.md", "TODO")
    office.post(f"{office.goal_path}/approve", expected_revision=shown["revision"], versions=[upload["id"]])
    assert "memo.md holds only a placeholder" in office.outcome()["reason"]


def test_a_requested_change_becomes_a_criterion_with_its_checks(office, model, shown):
    path = f"{office.goal_path}/request-changes"
    assert office.refused("POST", path, expected_revision=shown["revision"], text=" ")["status"] == 400
    model.will("Lead", [write("memo.md", "Price: 100, with tax"), finish()])
    office.post(path, expected_revision=shown["revision"], text="Mention tax, and add costs.csv")
    goal = office.outcome()
    assert [one["text"] for one in goal["criteria"][3:]] == ["Mention tax, and add costs.csv", "costs.csv: exists"]
    assert goal["reason"] == "The files fail their checks: costs.csv is missing."


@pytest.mark.parametrize("how", ["by id", "by place", "moved"])
def test_a_reworded_sign_off_is_still_a_sign_off(office, shown, how):
    request, sign_off, _drawn = shown["criteria"]
    reworded = {
        "text": "Mei signs off" if how == "moved" else "Mei has seen it",
        **({"id": sign_off["id"]} if how == "by id" else {}),
    }
    edit(office, *([request["text"], reworded] if how == "by place" else [reworded, request["text"]]))
    goal = office.outcome()
    assert (goal["reason_code"], [one["id"] for one in goal["criteria"] if one["sign_off"]]) == (
        "sign_off",
        [sign_off["id"]],
    )


def test_changing_one_criterion_voids_only_its_own_evidence(office, model):
    model.will("Lead", [write("memo.md", "Price: 100"), finish()])
    office.deliver("Report", "It names a price", "It is short")
    price, short, request = office.outcome()["criteria"]
    assert (
        edit(office, "It names a price", {"id": short["id"], "text": "It is very short"}, "Report")["status"]
        == "reviewing"
    )
    goal = office.outcome()
    assert [one["id"] for one in goal["criteria"]] == [price["id"], short["id"], request["id"]]
    assert [
        one["review"] == was["review"] for one, was in zip(goal["criteria"], [price, short, request], strict=True)
    ] == [True, False, True]
    assert (goal["status"], "criteria [1]." in model.asked(REVIEWER)[-1].task) == ("completed", True)


def test_a_mistyped_check_is_edited_after_the_end_and_the_files_are_judged_again_with_no_new_run(office, model):
    model.will("Lead", write("memo.md", "Price: 100"))
    office.deliver("Report", checked("memo"))
    assert office.outcome()["status"] == "completed_without_deliverable"
    calls = len(model.asked("Lead"))
    edit(office, checked("memo.md"), "Report")
    goal = office.outcome()
    assert (goal["status"], goal["generation"], len(model.asked("Lead"))) == ("completed", 1, calls)


def test_an_edit_after_the_end_that_the_reviewer_finds_not_met_starts_no_work(office, model, shown):
    model.always(REVIEWER, ruling("not_met"))
    edit(office, "It is in French")
    assert (office.outcome()["reason_code"], len(model.asked("Lead"))) == ("not_met", 1)


def test_a_version_written_in_plain_chat_is_asked_about_too(office, model, shown):
    model.will("Lead", call("edit_file", path="memo.md", old="100", new="900"), "Changed")
    office.say("Try 900")
    office.work()
    assert (
        office.refused("POST", f"{office.goal_path}/confirm", expected_revision=shown["revision"], index=1)["status"]
        == 409
    )


def test_a_newer_version_that_they_have_not_read_is_never_approved(office, shown):
    read = office.upload("memo.md", "Price: 110")
    office.upload("memo.md", "Price: 900")
    body = {"expected_revision": shown["revision"], "versions": [read["id"]]}
    assert office.refused("POST", f"{office.goal_path}/approve", **body)["code"] == "which_version"


def test_a_stop_in_between_does_not_make_an_old_page_current(office, model, shown):
    model.will("Lead", [write("memo.md", "Price: 900"), finish()])
    model.will(REVIEWER, meanwhile(lambda: office.post(f"{office.goal_path}/stop"), "Reading"))
    for status in ("cancelled", "waiting"):
        office.post(f"{office.goal_path}/resume")
        assert office.outcome()["status"] == status
    assert office.refused("POST", f"{office.goal_path}/approve", expected_revision=shown["revision"])["status"] == 409


def test_a_mistyped_check_is_mended_after_the_lead_gave_up_on_it(office, model):
    gives_up = finish(status="blocked", result="The check names memo, not memo.md")
    model.will("Lead", [write("memo.md", "Price: 100"), finish()], gives_up)
    office.deliver("Report", checked("memo"))
    assert office.outcome()["status"] == "blocked"
    edit(office, checked("memo.md"), "Report")
    assert office.outcome()["status"] == "completed"


def test_a_complaint_takes_back_no_check(office, model):
    waits = finish(status="waiting", result="I cannot")
    model.will("Lead", [write("report.md", "Heat pumps move heat."), finish()], waits, finish())
    office.deliver("Write report.md and costs.xlsx")
    body = {"expected_revision": office.outcome()["revision"], "text": "You did not make costs.xlsx"}
    office.post(f"{office.goal_path}/request-changes", **body)
    assert "costs.xlsx is missing" in office.outcome()["reason"]


def test_a_change_to_the_tests_is_shown_whatever_else_the_goal_waits_for_and_only_approve_allows_it(office, model):
    tests = "import unittest\n\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        self.fail()\n"
    office.upload("test_cart.py", tests)
    skipped = write("test_cart.py", tests.replace("class", "@unittest.skip('flaky')\nclass"))
    model.will("Lead", call("read_file", path="test_cart.py"), [skipped, finish()])
    model.always(REVIEWER, ruling("not_met"))
    office.deliver("Fix the bug", sign_off=True)
    goal = office.outcome()
    assert (goal["reason_code"], "+@unittest.skip" in goal["reason"]) == ("not_met", True)
    goal = office.post(f"{office.goal_path}/confirm", expected_revision=goal["revision"], index=0)
    assert goal["reason_code"] == "tests_changed"
    assert office.post(f"{office.goal_path}/approve", expected_revision=goal["revision"])["status"] == "completed"


def test_a_lead_cannot_shed_the_checks_of_accepted_work_by_cancelling_it(office, model):
    model.will("Writer", write("r.md", "# Risks\n\nFrost can block the fan."), "Done")
    overwrites = [call("read_file", path="r.md"), write("r.md", "# Plan\n\nNothing else.")]
    cancels = call("workspace_cancel_assignment", assignmentId="First", reason="Not needed")
    model.will("Lead", assign("Writer", "First", checked("r.md", headings=["Risks"])), "Assigned")
    model.will("Lead", overwrites, cancels, finish())
    office.deliver("Write r.md")
    assert office.outcome()["status"] == "waiting_approval"
    office.post(f"approvals/{office.all('approvals')[0]['id']}/answer", decision="allow")
    assert office.outcome()["status"] == "completed"


def test_the_label_of_a_bare_check_follows_the_check(office, shown):
    drawn = shown["criteria"][2]
    edit(office, "Write memo.md", {"id": drawn["id"], "text": drawn["text"], "check": {"path": "note.md"}})
    goal = office.outcome()
    assert goal["criteria"][1]["text"] == "note.md: exists"


def test_approving_files_that_failed_their_checks_is_refused_with_the_next_steps(office, model):
    model.will("Lead", write("memo.md", "Price: 100"))
    office.deliver("Report", checked("note.md"))
    refusal = office.refused("POST", f"{office.goal_path}/approve", expected_revision=office.outcome()["revision"])
    assert refusal["message"].endswith("Edit the criteria, or request changes.")


def test_a_page_that_loaded_the_goal_just_before_its_criteria_changed_shows_them_as_open(office, model):
    model.will("Lead", [write("a.md", "The report"), finish()])
    office.deliver("Write a report")
    revision, loaded = office.outcome()["revision"], Goal.objects.get()
    office.ok("PUT", f"{office.goal_path}/criteria", {"expected_revision": revision, "criteria": ["Short", "Kind"]})
    assert {finding.passed for finding in loaded.findings} == {None}
