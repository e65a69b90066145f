import json
import threading
from contextlib import ExitStack
from datetime import timedelta

import pytest

from runtimes.loop import runner
from tests.support.model import assign, call, checked, finish, write
from tests.support.office import Office, in_background
from yaoyao.demo.endpoint import Raw
from yaoyao.process.suspending import run_here


def writes_for_ever(request):
    return write(f"{request.agent}-{request.step}.md", "text")


def alerts(office):
    return [event["data"] for event in office.all("events") if event["type"] == "budget.alert"]


def test_three_members_at_once_overshoot_by_at_most_the_calls_in_flight(office, model):
    members = ["Lead", "Researcher", "Writer"]
    model.will("Lead", [assign(name, f"Part {name}", checked("never.md")) for name in members], "Assigned")
    office.deliver("Go", checked("never.md"), budget={"tokens": 5000})
    office.one_turn()
    planned = len(model.requests)
    assert office.goal()["usage"]["total_tokens"] < 5000

    all_in_flight = threading.Barrier(3, timeout=30)

    def together(request):
        all_in_flight.wait()
        return writes_for_ever(request)

    with ExitStack() as workers:
        for name in members:
            model.will(name, together)
            model.always(name, writes_for_ever)
        for _name in members:
            workers.enter_context(in_background(run_here, runner.run_next()))
    goal = office.outcome()
    calls = [one["usage"] for turn in office.turns() for one in office.get(f"turns/{turn['id']}/activity")["rounds"]]
    in_flight = sum(sorted(one["total_tokens"] for one in calls[planned:])[-3:])
    assert (goal["status"], goal["reason_code"]) == ("waiting", "budget_spent")
    assert 5000 <= goal["usage"]["total_tokens"] < 5000 + in_flight
    assert [one["attempts"] for one in goal["assignments"]] == [0, 0, 0]
    assert len(alerts(office)) == 1
    by_agent = office.get(f"{office.goal_path}/usage")["agents"]
    assert [one["name"] for one in by_agent] == members
    assert sum(one["usage"]["total_tokens"] for one in by_agent) == goal["usage"]["total_tokens"]


def test_a_budget_in_money_waits_and_goes_on_when_it_is_raised(office, model, configure):
    configure(input_price=100, output_price=200)
    model.will("Lead", write("a.md", "text"), finish())
    office.deliver("Go", checked("a.md"), budget={"cost_usd": 0.01})
    goal = office.outcome()
    usage = goal["usage"]
    assert (goal["status"], usage["model_calls"]) == ("waiting", 1)
    assert usage["cost_usd"] == pytest.approx((usage["input_tokens"] * 100 + usage["output_tokens"] * 200) / 1e6)
    assert "of its $0.01" in goal["reason"]
    assert office.post(f"{office.goal_path}/resume", budget={"cost_usd": 5})["budget"]["cost_usd"] == 5
    assert office.outcome()["status"] == "completed"


def test_an_unknown_price_is_not_zero(office, model, configure):
    model.will("Lead", write("a.md", "text"), finish())
    configure(input_price="1", output_price="1")
    office.deliver("Go", checked("a.md"), budget={"cost_usd": 1})
    configure(input_price=None, output_price=None)
    assert "price of “scripted” is unknown" in office.outcome()["reason"]
    assert model.requests == []
    office.post(f"{office.goal_path}/resume", budget={"cost_usd": None})
    assert office.outcome()["usage"]["cost_usd"] is None
    for page in (f"/topics/{office.topic}/panel", "/usage"):
        shown = office.browser().get(page).text
        assert "<td>unknown</td>" in shown
        assert "$0" not in shown


def test_the_months_budget_stops_chat_and_goals_until_it_is_raised_or_the_month_ends(profile, model, clock):
    office = Office("boss", is_admin=True)
    office.ok("PUT", "usage/budget", {"tokens": 100})
    for _message in range(2):
        office.say("Hello")
        office.work()
    assert len(model.requests) == 1
    assert "An admin can raise that" in office.replies()[-1]["detail"]
    assert [one["of"] for one in alerts(office)] == ["month"]
    office.deliver("Go", checked("a.md"))
    assert office.outcome()["reason_code"] == "month_spent"

    assert office.browser().post("/usage", {"tokens": 101}).status_code == 302
    assert office.get("usage")["budget"] == {"tokens": 101, "cost_usd": None}
    clock.shift(timedelta(days=31))
    assert office.get("usage")["usage"]["total_tokens"] == 0
    model.will("Lead", [write("a.md", "text"), finish()])
    office.post(f"{office.goal_path}/resume")
    goal = office.outcome()
    # The lead's one call uses up the new month, so the review has to wait.
    assert (goal["reason_code"], [file["path"] for file in goal["artifacts"]]) == ("month_spent", ["a.md"])


def test_only_an_admin_sets_the_months_budget_and_a_bad_one_is_refused(office):
    assert office.refused("PUT", "usage/budget", tokens=10**9)["status"] == 403
    assert office.browser().post("/usage", {"tokens": 10**9}).status_code == 403
    for budget in ({"tokens": 0}, {"cost_usd": -1}, {"cost_usd": "NaN"}, {"euros": 1}, {"tokens": 10**9}):
        assert office.refused("POST", f"topics/{office.topic}/goal", request="Go", budget=budget)["status"] == 400
    assert office.all("goals") == []


@pytest.mark.parametrize("worker", ["Lead", "Writer"])
def test_continue_goes_on_from_the_steps_that_were_paid_for_and_keeps_the_other_cap(office, model, configure, worker):
    configure(input_price=1, output_price=1)
    office.upload("notes.txt", "A long note. " * 600)
    if worker == "Writer":
        model.will("Lead", assign("Writer", "Part", checked("a.md")), "Assigned")
    model.will(worker, [call("read_file", path="notes.txt"), write("draft.md", "word " * 4000)])
    office.deliver("Go", checked("a.md"), budget={"tokens": 6000, "cost_usd": 1})
    assert office.outcome()["reason_code"] == "budget_spent"

    model.will(worker, lambda request: write("a.md", request.results[0]["content"]))
    goal = office.post(f"{office.goal_path}/resume", budget={"tokens": 100_000})
    assert goal["budget"] == {"tokens": 100_000, "cost_usd": 1}
    assert office.outcome()["status"] == "completed"
    assert office.read(office.newest("a.md")).startswith("A long note.")


def test_an_endpoint_that_reports_no_usage_still_uses_up_a_budget(office, model):
    choice = {"index": 0, "delta": {"content": "Thinking it over"}, "finish_reason": "stop"}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
    model.will("Lead", Raw(f"data: {json.dumps(chunk)}\n\n".encode(), headers={"Content-Type": "text/event-stream"}))
    office.deliver("Go", checked("a.md"), budget={"tokens": 100})
    goal = office.outcome()
    (request,) = model.requests
    assert goal["reason_code"] == "budget_spent"
    assert goal["usage"]["input_tokens"] == pytest.approx(len(json.dumps(request.body)) / 4, rel=0.3)
