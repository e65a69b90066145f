"""Starting, follow-ups, stopping and resuming."""

import hashlib
import uuid

import pytest
from django.core.files.storage import default_storage

from artifacts.storage import name_of
from teams.overview.indexing import index_all
from tests.support.chats import direct_topic
from tests.support.model import REVIEWER, assign, call, checked, finish, http_error, meanwhile, write
from tests.support.office import drain_broker, use
from yaoyao.worker import sweep

RESUME = call("workspace_resume_team_task")


@pytest.fixture
def completed(office, model):
    model.will("Lead", write("report.md", "A very long report"), finish())
    office.deliver("Report", checked("report.md"))
    goal = office.outcome()
    assert goal["status"] == "completed"
    return goal


def test_deliver_needs_a_lead_that_may_manage_and_is_not_replying(office):
    path = f"topics/{office.topic}/goal"
    office.say("Hello")
    assert office.refused("POST", path, request="Go")["code"] == "lead_busy"
    office.work()
    office.patch(f"agents/{office.agents['Lead']}", can_manage_team=False)
    assert office.refused("POST", path, request="Go")["code"] == "lead_may_not_manage"
    assert office.messages(text="Go") == []


def test_a_lead_that_loses_its_permission_blocks_the_goal(office, model):
    office.deliver()
    office.patch(f"agents/{office.agents['Lead']}", can_manage_team=False)
    goal = office.outcome()
    assert (goal["status"], goal["reason_code"], model.requests) == ("blocked", "authority_changed", [])


def test_in_a_direct_chat_the_agent_leads_and_works_alone(office, model):
    office.topic = direct_topic(office)
    model.will("Lead", write("a.md", "text"), finish())
    office.deliver("Report", checked("a.md"))
    assert office.outcome()["status"] == "completed"


@pytest.mark.parametrize("status", ["complete", "blocked"])
def test_the_goal_cannot_end_before_the_lead_has_read_a_new_message(office, model, status):
    model.will("Lead", write("a.md", "Qdrant"), meanwhile(lambda: office.say("再加上 Milvus"), finish(status=status)))
    model.will("Lead", write("a.md", "Qdrant, Milvus"), finish())
    office.deliver("Report", checked("a.md"))
    goal = office.outcome()
    assert "再加上 Milvus" in model.turns_of("Lead")[1].task
    assert (goal["status"], office.read(goal["artifacts"][0])) == ("completed", "Qdrant, Milvus")


def test_a_message_in_mid_goal_has_the_affected_work_and_its_dependants_redone_at_no_attempt(office, model):
    plan = [
        assign("Researcher", "Facts", checked("a.md")),
        assign("Writer", "Report", checked("b.md"), after=["Facts"]),
    ]
    change = call("workspace_update_assignment", assignmentId="Facts", reason="Add Milvus", brief="Include Milvus")
    model.will("Lead", plan, "Assigned", change, "Changed", finish())
    model.will("Researcher", write("a.md", "Qdrant"), "Done", write("a.md", "Qdrant, Milvus"), "Done")
    model.will("Writer", write("b.md", "On Qdrant"), meanwhile(lambda: office.say("再加上 Milvus"), "Done"))
    model.will("Writer", write("b.md", "On Qdrant and Milvus"), "Done")
    office.deliver("调研向量数据库", checked("b.md"))
    goal = office.outcome()
    assert goal["status"] == "completed"
    assert [office.read(file) for file in goal["artifacts"]] == ["Qdrant, Milvus", "On Qdrant and Milvus"]
    assert [one["attempts"] for one in goal["assignments"]] == [1, 1]


def test_deliver_on_an_open_goal_amends_it(office, model):
    first = office.deliver("Report")
    again = office.deliver("And a table", checked("table.csv"))
    assert (again["id"], again["generation"], again["revision"]) == (first["id"], 1, 2)
    office.work()
    assert "And a table" in model.turns_of("Lead")[0].task


@pytest.mark.parametrize("how", ["deliver", "continue", "tool"])
def test_a_lead_that_only_agrees_to_a_follow_up_does_not_complete_again(office, model, completed, how):
    instruction = "太长了，压缩一下"
    model.will("Lead", *([RESUME] if how == "tool" else []), "好的")
    if how == "deliver":
        office.deliver(instruction)
    elif how == "continue":
        office.post(f"{office.goal_path}/resume", instruction=instruction)
    else:
        office.say(instruction)
    goal = office.outcome()
    assert (goal["status"], goal["generation"], goal["criteria"][-1]["text"]) == ("waiting", 2, instruction)
    assert office.read(completed["artifacts"][0]) == office.read(goal["artifacts"][0]) == "A very long report"


def test_completing_again_needs_new_content_and_keeps_the_first_delivery(office, model, completed):
    proof = finish()
    model.will("Lead", [write("report.md", "A very long report"), proof], [write("report.md", "Short report"), proof])
    office.deliver("Shorter")
    goal = office.outcome()
    assert "No file has changed" in model.refusals("Lead")[0]["message"]
    assert goal["status"] == "completed"
    verdicts = office.all(f"{office.goal_path}/verdicts?status=completed")
    assert [office.read(one["artifacts"][0]) for one in verdicts] == ["Short report", "A very long report"]


def test_a_persons_confirmation_completes_a_follow_up_that_changed_no_file(office, completed):
    office.deliver("Check it again")
    revision = office.outcome()["revision"]
    assert office.post(f"{office.goal_path}/confirm", expected_revision=revision, index=2)["status"] == "completed"


def test_thanks_gets_a_reply_and_resumes_nothing(office, model, completed):
    model.will("Lead", "不客气")
    office.say("谢谢")
    assert office.outcome() == completed
    assert office.replies()[-1]["text"] == "不客气"


def test_a_lead_reached_by_an_agents_mention_cannot_resume(office, model, completed):
    model.will("Writer", "@Lead do it again")
    model.will("Lead", RESUME)
    office.say("@Writer hello")
    assert office.outcome()["generation"] == 1
    assert model.refusals("Lead")[0]["code"] == "person_must_ask"


def test_after_stop_nothing_starts_again_and_a_late_write_is_refused(office, model, clock):
    model.will("Lead", [assign("Writer", "A", checked("a.md")), assign("Researcher", "B", after=["A"])], "Assigned")
    office.deliver("Report", checked("a.md"))
    office.one_turn()
    writer = office.claim()
    assert office.post(f"{office.goal_path}/stop")["status"] == "cancelling"
    assert office.refused("POST", f"{office.goal_path}/resume")["code"] == "still_executing"
    assert use(writer, write("a.md", "late"))["code"] == "turn_over"

    calls = len(model.requests)
    for _sweep in range(18):
        clock.shift(5)
        sweep()
        office.work()
    goal = office.goal()
    assert (goal["status"], goal["reason"]) == ("cancelled", "ada stopped it.")
    assert [one["status"] for one in goal["assignments"]] == ["cancelled", "cancelled"]
    assert (len(model.requests), office.files()) == (calls, [])
    assert use(writer, write("a.md", "later"))["code"] == "turn_over"

    model.will("Writer", write("a.md", "text"))
    assert office.post(f"{office.goal_path}/resume")["generation"] == 2
    assert [(one["status"], one["attempts"]) for one in office.outcome()["assignments"]] == [
        ("accepted", 1),
        ("review", 1),
    ]


def test_a_question_makes_the_goal_wait_and_the_answer_takes_it_on(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned", finish())
    model.will("Writer", call("ask_user", question="Which city?"), write("a.md", "Lima"))
    office.deliver("Report", checked("a.md"))
    goal = office.outcome()
    assert (goal["status"], goal["reason"]) == ("waiting", "Writer asks: Which city?")
    assert office.refused("POST", f"{office.goal_path}/resume")["code"] == "still_executing"
    office.post(f"approvals/{office.all('approvals')[0]['id']}/answer", text="Lima")
    goal = office.outcome()
    assert (goal["status"], goal["generation"], goal["assignments"][0]["attempts"]) == ("completed", 1, 1)


def test_stopping_withdraws_an_open_question(office, model):
    model.will("Lead", call("ask_user", question="Which city?"))
    office.deliver()
    office.work()
    office.post(f"topics/{office.topic}/stop")
    (question,) = office.all("approvals")
    assert (office.goal()["status"], question["status"]) == ("cancelled", "cancelled")
    assert office.refused("POST", f"approvals/{question['id']}/answer", text="Lima")["status"] == 409


def test_the_sweep_resends_lost_tasks(office):
    office.deliver()
    for status in ("reviewing", "completed_without_deliverable"):
        index_all()  # Or the sweep would send that job first.
        drain_broker(run=False)
        sweep()
        drain_broker(limit=1)
        assert office.goal()["status"] == status


@pytest.mark.parametrize(("change", "status"), [({"brief": "Add Milvus"}, "review"), ({"agentId": "Writer"}, "failed")])
def test_work_that_is_to_be_redone_is_not_accepted_on_its_old_files(office, model, change, status):
    update = call("workspace_update_assignment", assignmentId="Facts", reason="Add Milvus", **change)
    model.will("Lead", assign("Researcher", "Facts", checked("a.md")), "Assigned")
    model.will("Lead", call("ask_user", question="Anything to add?"), update)
    model.will("Researcher", write("a.md", "Qdrant"))
    office.deliver("Report", checked("a.md"))
    office.work()
    office.say("再加上 Milvus")
    assert office.outcome()["status"] != "completed"
    assert (model.refusals("Lead"), office.assignment("Facts")["status"]) == ([], status)


def test_a_message_sent_while_the_lead_resumes_must_be_read_too(office, model, completed):
    at_once = [RESUME, write("report.md", "Short report"), finish()]
    model.will("Lead", meanwhile(lambda: office.say("And add Milvus"), at_once))
    office.say("Shorter")
    office.work()
    assert "And add Milvus" in model.turns_of("Lead")[-1].task
    assert "ada: And add Milvus" in model.asked(REVIEWER)[-1].task


def test_a_confirmation_does_not_complete_a_goal_over_an_unread_message(office, model):
    model.will("Lead", write("a.md", "text"))
    office.deliver(sign_off=True)
    office.work()
    office.say("One more thing")
    assert office.post(f"{office.goal_path}/confirm", expected_revision=1, index=1)["reason_code"] == "unread"
    assert office.outcome()["status"] == "completed"


def test_a_message_whose_turn_failed_is_put_to_the_lead_again(office, model):
    model.will("Lead", http_error(401))
    office.deliver("Report")
    office.say("In French")
    assert office.outcome()["status"] == "failed"
    office.post(f"{office.goal_path}/resume")
    office.work()
    assert "New message from ada: In French" in model.turns_of("Lead")[1].task


def test_every_instruction_after_a_completion_becomes_a_criterion(office, completed):
    for instruction in ("Shorter", "In French"):
        office.deliver(instruction)
        office.work()
    assert [one["text"] for one in office.goal()["criteria"][1:]] == ["Report", "Shorter", "In French"]


def test_a_file_lost_from_storage_ends_the_goal_with_that_reason(office, model):
    text = str(uuid.uuid4())
    digest = hashlib.sha256(text.encode()).hexdigest()
    lose = meanwhile(lambda: default_storage.delete(name_of(digest)), "Done")
    model.will("Lead", write("a.md", text), lose)
    office.deliver("Report", checked("a.md"))
    assert "missing from the server's storage" in office.outcome()["reason"]


def test_a_lead_that_keeps_handing_in_the_same_work_fails_with_what_the_work_lacks(office, model):
    model.will("Lead", write("a.md", "Short"))
    model.always("Lead", finish())
    office.deliver("Report", checked("a.md", headings=["Costs"]))
    reason = office.outcome()["reason"]
    assert ("keeps calling" in reason, "lacks the headings “Costs”" in reason) == (True, True)
