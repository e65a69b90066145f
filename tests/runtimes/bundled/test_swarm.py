from django.utils import timezone

from runtimes.bundled.models import HostedRun
from runtimes.protocol.events import SWARM
from tests.runtimes.bundled.conftest import reported, types_reported
from tests.support.model import assign, call, checked, finish, http_error, write
from yaoyao.jobs.models import Job
from yaoyao.worker import sweep

REQUEST = "Write an article on heat pumps"


def test_a_run_with_retries_a_handoff_and_a_lost_lease_has_every_type_of_event(office, model, configure, clock):
    configure(tools={"delete_file": "ask"})
    tasks = [assign("Writer", "A", checked("a.md")), assign("Editor", "Join", checked("all.md"), after=["A"])]
    model.will("Planner", tasks, " padding" * 42_000, finish())
    model.will("Writer", http_error(400), "Done")
    model.will("Writer 2", write("a.md", "Part"))
    model.will("Editor", call("delete_file", path="a.md"), write("all.md", "The whole text"))
    office.deliver(REQUEST, mode="swarm", budget={"tokens": 100_000})
    office.control()
    office.one_turn()
    office.claim()
    clock.shift(2)
    sweep()
    office.control()
    (first, second) = office.deployment()["tasks"]
    assert (first["state"], bool(first["heartbeat_at"]), second["state"]) == ("running", True, "pending")

    office.wait(clock, 31)
    assert office.goal()["status"] == "waiting_approval"
    (approval,) = office.deployment()["approvals"]
    assert (approval["tool"], approval["arguments"]) == ("delete_file", {"path": "a.md"})
    office.post(office.deployment_path(f"/approvals/{approval['approval_id']}"), decision="deny", text="Keep it")
    assert office.outcome()["status"] == "completed"
    assert "Keep it" in model.refusals("Editor")[0]["message"]
    assert "You take this over from Writer" in model.turns_of("Writer 2")[0].task

    assert (types_reported(), len(SWARM)) == (set(SWARM), 20)
    view = office.deployment()
    assert [(one["state"], one["agent"], one["retries"], one["depends_on"]) for one in view["tasks"]] == [
        ("completed", "Writer 2", 2, []),
        ("completed", "Editor", 0, [1]),
    ]
    handoffs = [(one["from_agent"], one["to_agent"], one["from_task"], one["is_completed"]) for one in view["handoffs"]]
    assert handoffs == [("Writer", "Writer 2", None, True), ("Writer 2", "Editor", 1, True)]
    assert [one["phase"] for one in reported("phase.changed")] == ["planning", "execution", "review"]


def test_tasks_of_one_role_run_side_by_side_up_to_the_limit(office, model, limit):
    limit(max_agents_per_role=2)
    model.will("Planner", [assign("Writer", name, checked(f"{name}.md")) for name in "abc"], "Planned", finish())
    for writer in ("Writer", "Writer 2"):
        model.always(writer, lambda ask: "Done" if ask.step else write(f"{ask.task.split('Do ')[1][0]}.md", "Text"))
    office.deliver(REQUEST, checked("*.md", min_count=3), mode="swarm")
    office.control()
    office.one_turn()
    office.control()
    claims = [(task["state"], task["agent"]) for task in office.deployment()["tasks"]]
    assert claims == [("claimed", "Writer"), ("claimed", "Writer 2"), ("pending", "Writer")]
    assert office.outcome()["status"] == "completed"


def test_the_files_of_work_that_the_planner_called_off_are_no_part_of_the_delivery(office, model):
    cancel = call("workspace_cancel_assignment", assignmentId="A", reason="Not needed")
    model.will("Planner", assign("Writer", "A", checked("a.md")), "Planned", [cancel, write("b.md", "Text"), finish()])
    model.will("Writer", write("a.md", "Text"))
    office.deliver(REQUEST, checked("*.md"), mode="swarm")
    office.control()
    for _turn in range(2):
        office.one_turn()
    office.control()
    assert list(office.archived()) == ["a.md"]
    assert [file["path"] for file in office.outcome()["artifacts"]] == list(office.archived()) == ["b.md"]


def test_a_planner_that_gives_up_hands_the_goal_to_the_person(office, model):
    model.will("Planner", finish(status="blocked", result="There is no data"))
    office.deliver(REQUEST, mode="swarm")
    goal = office.outcome()
    assert (goal["status"], goal["reason"]) == ("blocked", "Swarm: Planner: There is no data")


def test_the_pages_that_it_read_count_as_sources(office, model, configure, site):
    configure(tools={"fetch_url": "allow"}, private_hosts=[site.host])
    url = site.page("/facts", "Facts", "They move heat.")
    model.will("Planner", call("fetch_url", url=url), write("a.md", f"See {url}"), finish())
    office.deliver(REQUEST, checked("a.md", sources_fetched=True), mode="swarm")
    assert office.outcome()["status"] == "completed"


def test_a_file_that_answers_a_question_reaches_the_agent(office, model):
    model.will("Planner", call("ask_user", question="Which data?"), call("read_file", path="data.txt"))
    office.deliver(REQUEST, mode="swarm")
    office.work()
    office.say("Here", attachments=[office.upload("data.txt", "The data")["id"]])
    office.work()
    assert model.results("Planner")[1]["content"] == "The data"


def test_a_planner_that_only_talks_is_named_as_the_cause(office, model):
    office.deliver(REQUEST, mode="swarm")
    goal = office.outcome()
    assert (goal["status"], "made no tasks" in goal["result"]) == ("completed_without_deliverable", True)


def test_a_run_whose_own_records_are_broken_fails_instead_of_hanging(office, model, clock):
    office.deliver(REQUEST, mode="swarm")
    office.control()
    HostedRun.objects.update(stored_progress={"read_to": "nonsense"})
    Job.objects.filter(kind=HostedRun.JOB).update(due_at=timezone.now())
    office.wait(clock, 2)
    office.wait(clock, 6)
    goal = office.goal()
    assert (goal["status"], "internal error" in goal["reason"], model.requests) == ("failed", True, [])


def test_a_run_that_waits_for_a_slot_costs_nothing_until_its_turn_is_claimed(office, clock):
    office.deliver(REQUEST, mode="swarm")
    office.control()
    assert (Job.objects.get(kind=HostedRun.JOB).due_at - timezone.now()).total_seconds() > 60
    office.claim()
    office.control()
    assert len(reported("agent.started")) == 1


def test_a_continued_run_keeps_a_file_of_the_earlier_one(office, model):
    model.will("Planner", assign("Writer", "Paris", checked("paris.md")), "Planned", finish())
    model.will("Writer", write("paris.md", "On Paris"))
    office.deliver("Write an article", mode="swarm")
    assert office.outcome()["status"] == "completed"

    both = assign("Writer", "Both", checked("paris.md"), checked("rome.md"))
    model.will("Planner", both, "Planned", finish())
    model.will("Writer", write("rome.md", "On Rome"))
    office.deliver("Add Rome")
    goal = office.outcome()
    assert (goal["status"], [file["path"] for file in goal["artifacts"]]) == ("completed", ["paris.md", "rome.md"])
    assert "paris.md is missing" not in str(office.messages())


def test_a_confirmation_does_not_complete_a_run_with_failed_and_pending_tasks(office, model, limit):
    limit(max_attempts=1)
    tasks = [assign("Writer", name, checked(f"{name}.md")) for name in "abc"]
    model.will("Planner", [*tasks, assign("Writer", "d", after=["c"])], "Planned")
    model.will("Writer", write("a.md", "An article"))
    office.deliver("Write an article", mode="swarm")
    goal = office.outcome()
    goal = office.post(f"{office.goal_path}/confirm", expected_revision=goal["revision"], index=0)
    assert (goal["status"], goal["reason"]) == ("waiting", "The run left these tasks failed or undone: “b”, “c”, “d”.")
