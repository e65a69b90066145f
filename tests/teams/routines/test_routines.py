import threading

import pytest
from django.db import connections

from teams.routines import firing
from teams.routines.models import Routine
from tests.support.chats import sent
from tests.support.forms import OpenForm
from tests.support.model import call, checked, finish, http_error, write
from tests.teams.routines.conftest import HOUR, add_routine, statuses
from yaoyao.accounts.actions.users import update_user
from yaoyao.jobs.models import Job


@pytest.mark.parametrize("mode", ["team", "swarm", "sub_agile"])
def test_a_routine_fires_at_its_time_in_a_new_topic(office, model, clock, loopback, mode):
    routine = add_routine(office, mode=mode, criteria=[checked("report.md")], budget={"tokens": 900_000})
    assert len(office.get(routine)["next_times"]) == 3
    office.wait(clock, 0)
    assert statuses(office, routine) == []
    office.wait(clock, HOUR)
    (run,) = office.all(f"{routine}/runs")
    goal = office.get(f"goals/{run['goal']}")
    assert (goal["request"], goal["mode"], goal["budget"]["tokens"]) == ("Write report.md", mode, 900_000)
    assert run["topic"] != office.topic
    assert run["status"] == goal["status"]
    assert run["usage"]["model_calls"] > 0


def test_after_downtime_there_is_one_catch_up_run(office, diligent, clock):
    routine = add_routine(office)
    office.wait(clock, 50 * HOUR)
    office.wait(clock, 0)
    assert statuses(office, routine) == ["completed"]
    office.wait(clock, HOUR)
    assert statuses(office, routine) == ["completed"] * 2


def test_workers_that_fire_at_once_make_one_run(office, clock):
    routine = add_routine(office)
    clock.shift(HOUR)

    def fire():
        firing.fire(Job(key=routine.partition("/")[2]))
        connections.close_all()

    threads = [threading.Thread(target=fire) for _worker in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert len(statuses(office, routine)) == len(office.all("goals")) == 1


def test_runs_never_overlap_and_one_that_is_stuck_pauses_the_routine(office, model, clock):
    model.will("Lead", call("ask_user", question="Which week?"))
    routine = add_routine(office)
    office.patch(f"topics/{office.topic}", archived=True)
    office.wait(clock, HOUR)
    assert office.refused("POST", f"{routine}/run")["code"] == "routine_busy"
    for _hour in range(4):
        office.wait(clock, HOUR)
    assert statuses(office, routine) == ["waiting", "skipped", "skipped", "skipped"]
    assert "routine" in [one["kind"] for one in office.all("inbox")]


def test_three_bad_runs_in_a_row_pause_it_and_tell_its_owner(office, model, clock):
    routine, good = add_routine(office), [write("report.md", "All is well."), finish()]
    for reply in [http_error(401), http_error(401), good, http_error(401), http_error(401)]:
        model.will("Lead", reply)
        office.wait(clock, HOUR)
    assert not office.get(routine)["paused"]
    model.will("Lead", http_error(401))
    office.wait(clock, HOUR)
    office.wait(clock, HOUR)
    assert len(statuses(office, routine)) == 6
    assert office.get(routine)["pause_reason"] == "Its last 3 runs did not complete."
    assert [one["kind"] for one in office.all("inbox")].count("routine") == 1
    assert office.refused("POST", f"{routine}/run")["code"] == "routine_paused"

    assert office.patch(routine, paused=False)["next_run_at"]
    model.will("Lead", http_error(401))
    office.wait(clock, HOUR)
    assert not office.get(routine)["paused"]


def test_a_run_that_cannot_start_says_why_and_leaves_no_topic(office, clock):
    routine = add_routine(office)
    office.patch(f"agents/{office.agents['Lead']}", can_manage_team=False)
    office.wait(clock, HOUR)
    (run,) = office.all(f"{routine}/runs")
    assert (run["status"], run["goal"]) == ("not_started", None)
    assert "may not lead goals" in run["reason"]
    assert len(office.all(f"teams/{office.team['id']}/topics")) == 1


def test_a_routine_stops_when_its_owner_is_removed(office, colleague, model, clock):
    model.will("Lead", call("ask_user", question="Which week?"))
    routine = add_routine(colleague)
    office.wait(clock, HOUR)
    office.delete(f"people/{colleague.user.pk}")
    assert "eve, no longer has access" in office.get(routine)["pause_reason"]
    office.wait(clock, HOUR)
    assert statuses(office, routine) == ["cancelled"]


def test_a_routine_stops_when_its_owner_is_disabled(office, boss, diligent, clock):
    add_routine(office)
    update_user(boss.user, office.user, is_active=False)
    office.wait(clock, HOUR)
    assert (Routine.objects.get().is_paused, Routine.objects.get().runs.count()) == (True, 0)


def test_only_its_owner_edits_runs_or_resumes_a_routine_but_the_workspaces_owner_may_pause_it(office, colleague):
    mine, theirs = add_routine(office), add_routine(colleague)
    for other, routine in [(colleague, mine), (office, theirs)]:
        assert other.refused("PATCH", routine, request="Leak it")["status"] == 403
        assert other.refused("POST", f"{routine}/run")["status"] == 403
    assert colleague.refused("PATCH", mine, paused=True)["status"] == colleague.refused("DELETE", mine)["status"] == 403
    assert office.patch(theirs, paused=True)["paused"]
    assert office.refused("PATCH", theirs, paused=False)["status"] == 403


@pytest.mark.parametrize(
    ("terms", "field"),
    [
        ({"cron": "every monday"}, "cron"),
        ({"cron": "61 9 * * *"}, "cron"),
        ({"cron": "1* 9 * * *"}, "cron"),
        ({"cron": "* * * * * *"}, "cron"),
        ({"cron": "0 9 30 2 *"}, "cron"),
        ({"time_zone": "Mars/Olympus"}, "time_zone"),
        ({"time_zone": "../../etc/passwd"}, "time_zone"),
    ],
)
def test_a_wrong_schedule_or_zone_is_refused_by_its_field(office, terms, field):
    refusal = office.refused("POST", "routines", name="A", team=office.team["id"], request="B", **terms)
    assert (refusal["details"]["field"], office.all("routines")) == (field, [])


def test_repeat_this_keeps_the_request_and_criteria_and_each_run_can_read_the_last_delivery(office, model, clock):
    model.will("Lead", [write("report.md", "The first walrus."), finish()])
    goal = office.deliver("Write report.md", "It is polite", checked("report.md", contains=["walrus"]))
    assert office.outcome()["status"] == "completed"
    assert (
        OpenForm(office.browser(), f"/routines/new?goal={goal['id']}", "name").save(frequency="hourly").status_code
        == 302
    )
    (routine,) = office.all("routines")
    assert (routine["request"], routine["cron"]) == ("Write report.md", "0 * * * *")

    last = office.topic
    for ordinal in ("first", "second"):
        address = f"topic://{last.replace('-', '')}/report.md"
        model.will("Lead", call("read_file", path=address), [write("report.md", "The second walrus."), finish()])
        office.wait(clock, HOUR)
        assert address in sent(model.requests[-3])
        assert f"The {ordinal} walrus" in sent(model.requests[-2])
        run = office.all(f"routines/{routine['id']}/runs")[0]
        assert run["status"] == "completed"
        last = run["topic"]
    texts = [[one["text"] for one in office.get(f"goals/{id}")["criteria"]] for id in (goal["id"], run["goal"])]
    assert texts[0] == texts[1]


@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_a_routine_that_an_agent_proposes_needs_approval_and_belongs_to_whoever_approved_it(
    office, colleague, model, decision
):
    model.will("Lead", call("propose_routine", name="Weekly", request="Write report.md", cron="0 9 * * 1"))
    office.say("Do this every Monday")
    office.work()
    (approval,) = office.all("approvals")
    assert (approval["arguments"]["schedule"], office.all("routines")) == ("Every Monday at 09:00 (UTC)", [])
    colleague.post(f"approvals/{approval['id']}/answer", decision=decision)
    office.work()
    assert [one["owner"] for one in office.all("routines")] == [colleague.user.pk] * (decision == "allow")


def test_a_schema_that_no_run_could_use_is_refused_when_the_routine_is_saved(office):
    criteria = [{"check": {"path": "a.json", "json_schema": {"$ref": "#/nowhere"}}}]
    refusal = office.refused("POST", "routines", name="Weekly", team=office.team["id"], request="Go", criteria=criteria)
    assert "json_schema refers to #/nowhere" in refusal["message"]
