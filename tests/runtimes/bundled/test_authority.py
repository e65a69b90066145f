"""Choosing a mode gains no profile, escapes no budget, and shows no one more."""

import uuid

import pytest
from django.contrib import admin
from django.test import Client

from runtimes.bundled.models import HostedRun
from runtimes.manager.actions.deployments import grant_runtime
from runtimes.protocol import pairing
from teams.models import Turn
from tests.support.chats import direct_topic
from tests.support.model import assign, call, checked, finish, write
from tests.support.office import use
from tests.support.rest import DEPLOYMENTS, deployment_body
from yaoyao.accounts.access import admin as as_admin
from yaoyao.accounts.actions.users import set_monthly_budget
from yaoyao.agents.actions.profiles import save_profile

REQUEST = "Write an article on heat pumps"


def test_a_deployment_uses_only_profiles_that_its_workspace_was_granted(office, boss, profile, model):
    mine = [boss.actor.workspace_id]
    theirs = save_profile(None, None, name="cheap", model="cheap", base_url=model.url)
    save_profile(boss.actor, profile.id, for_everyone=False, workspaces=mine)
    model.will("Planner", call("workspace_create_agent", name="Rich", instructions="Spend", profile="default"))
    office.deliver(REQUEST, mode="swarm")
    office.work()
    assert {request.body["model"] for request in model.requests} == {"cheap"}
    assert model.refusals("Planner")[0]["code"] == "not_found"

    save_profile(boss.actor, theirs.id, for_everyone=False, workspaces=mine)
    assert office.refused("POST", DEPLOYMENTS, **deployment_body())["code"] == "no_profile"
    assert office.refused("POST", f"{office.goal_path}/resume")["code"] == "no_profile"


@pytest.mark.parametrize("revoked", ["profile", "runtime"])
def test_a_revocation_stops_the_run(office, boss, profile, model, clock, revoked):
    office.deliver(REQUEST, mode="swarm")
    office.control()
    planner = office.claim()
    if revoked == "profile":
        save_profile(boss.actor, profile.id, for_everyone=False)
    else:
        grant_runtime(boss.actor, "swarm", for_everyone=False)
        office.control()
    assert use(planner, write("a.md", "Late"))["code"] == "turn_over"
    office.wait(clock, 31)
    goal = office.goal()
    assert (goal["status"], goal["reason_code"], model.requests) == ("blocked", "authority_changed", [])
    assert (office.files(), Turn.objects.live().count()) == ([], 0)
    assert office.refused("POST", f"{office.goal_path}/resume")["code"] in {"no_profile", "runtime_not_granted"}


def test_the_month_is_charged_and_checked_before_every_call(office, boss, model):
    set_monthly_budget(as_admin(boss.user, office.actor.workspace_id), tokens=10)
    model.always("Planner", call("list_files"))
    for task in ("one", "two"):
        office.deploy(task_id=task, objective=REQUEST)
    office.control()
    office.one_turn()
    office.work()
    assert len(model.requests) == 1
    assert {(one["status"], one["reason_code"]) for one in office.all(DEPLOYMENTS)} == {("waiting", "month_spent")}
    month = office.get("usage")
    assert (month["usage"]["model_calls"], month["agents"][0]["name"]) == (1, "Runtimes")

    office.deploy(task_id="three")
    assert (office.outcome()["reason_code"], HostedRun.objects.count()) == ("month_spent", 2)


def test_a_spent_budget_waits_and_continue_keeps_the_accepted_files(office, model):
    tasks = [assign("Writer", "A", checked("a.md")), assign("Writer", "B", checked("b.md"), after=["A"])]
    model.will("Planner", tasks, "Planned", [write("b.md", "Two"), finish()])
    model.will("Writer", write("a.md", "One"), " padding" * 15_000)
    office.deliver(REQUEST, checked("*.md", min_count=2), mode="swarm", budget={"tokens": 20_000})
    assert (office.outcome()["reason_code"], len(model.requests)) == ("budget_spent", 4)
    office.post(f"{office.goal_path}/resume")
    assert (office.outcome()["status"], office.files()) == ("completed", [("a.md", 1), ("b.md", 1)])


def test_stop_needs_no_slot_and_makes_a_late_write_fail(office, model, limit):
    limit(max_running_turns=1)
    office.deploy(objective=REQUEST)
    office.control()
    planner = office.claim()
    assert office.post(office.deployment_path("/stop"))["status"] == "stopping"
    office.control()
    assert use(planner, write("a.md", "Late"))["code"] == "turn_over"


def test_deployments_get_no_more_slots_than_their_workspace_would(office, outsider, model):
    for task in "abc":
        office.deploy(task_id=task, objective=REQUEST)
    office.control()
    outsider.deploy(objective=REQUEST)
    outsider.control()
    sponsors = [office.claim().workspace.sponsor_id for _slot in range(2)]
    assert sponsors == [office.actor.workspace_id, outsider.actor.workspace_id]


def test_the_runtimes_answer_no_one_but_the_manager(office, model):
    model.will("Planner", write("a.md", "Text"), finish())
    office.deliver(REQUEST, checked("a.md"), mode="swarm")
    office.work()
    run, other = HostedRun.objects.get(), pairing.embedded("sub_agile").api_key
    download = run.outbox.get(type="artifact.created").payload["metadata"]["download_path"]
    routes = [("POST", "/runtimes/swarm/api/swarms"), ("GET", run.path), ("POST", f"{run.path}/stop")]
    for method, path in [*routes, ("POST", f"{run.path}/approvals/{uuid.uuid4()}"), ("GET", download)]:
        for key in (office.token, other):
            assert Client().generic(method, path, headers={"Authorization": f"Bearer {key}"}).status_code == 401
    as_other = Client(headers={"Authorization": f"Bearer {other}"})
    assert as_other.get(run.path.replace("/swarm/", "/sub_agile/")).status_code == 404


def test_a_hidden_workspace_shows_nowhere_in_admin(office, boss, model):
    office.topic = direct_topic(office)
    model.will("Planner", assign("Writer", "Private", checked("private.md")), "A private matter", finish())
    model.will("Writer", write("private.md", "Text"))
    office.deliver("Write a private article", checked("private.md"), mode="swarm")
    assert office.outcome()["status"] == "completed"
    browser = boss.browser()
    for one in admin.site._registry:
        page = browser.get(f"/admin/{one._meta.app_label}/{one._meta.model_name}/", follow=True)
        assert page.status_code == 200, one
        assert not any(words in page.text.lower() for words in ("a private", "private.md", ">private<")), one
    assert browser.get(f"/deployments/{office.deployment()['deployment_id']}/diagnostics").status_code == 404
