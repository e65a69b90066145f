"""Slots, leases, and going on after a break."""

import uuid
from contextlib import suppress

import pytest
from django.db import IntegrityError, transaction

from runtimes.loop import streaming
from runtimes.loop.transcript import Transcript
from runtimes.tools import dispatch
from teams.models import Turn
from teams.turns import leases
from teams.turns.actions import scheduler
from teams.turns.actions.turns import TurnOver
from tests.support.model import REVIEWER, assign, call, checked, finish, meanwhile, write
from tests.support.office import in_background, run, use
from tests.support.rest import eventually
from yaoyao.agents.actions.profiles import save_profile
from yaoyao.demo.endpoint import Say
from yaoyao.worker import sweep


class Crash(BaseException):
    """Like a kill, it passes every handler."""


def test_one_agent_runs_one_turn_at_a_time_across_chats_and_the_database_holds_it_to_one_in_a_topic(office):
    office.patch(f"agents/{office.agents['Lead']}", parallel_topics=1)
    office.say("one")
    office.say("two", topic=office.new_topic())
    office.claim()
    assert scheduler.claim_next() is None
    with pytest.raises(IntegrityError):
        Turn.objects.update(state="running", topic=office.topic)


@pytest.mark.parametrize(("slots", "profile_cap", "expected"), [(2, None, 2), (4, 1, 1), (4, None, 3)])
def test_the_server_and_the_profile_cap_the_turns_at_once(office, profile, limit, slots, profile_cap, expected):
    limit(max_running_turns=slots)
    save_profile(None, profile.id, max_running_turns=profile_cap)
    office.say("@all")
    assert len(list(iter(scheduler.claim_next, None))) == expected


def test_a_greeting_is_answered_after_at_most_one_model_call_of_a_long_assignment(office, model, limit):
    limit(max_running_turns=1)
    elsewhere = office.new_topic()
    greet = meanwhile(lambda: office.say("@Researcher hello", topic=elsewhere), write("1.md", "text"))
    model.will("Lead", [assign("Writer", "Long", checked("3.md")), assign("Writer", "Next")], "Assigned")
    model.will("Writer", greet, write("2.md", "text"), write("3.md", "text"), "Done")
    office.deliver()
    office.work()
    assert [request.agent for request in model.requests[2:4]] == ["Writer", "Researcher"]
    long = office.assignment("Long")
    assert (long["status"], long["attempts"]) == ("accepted", 1)
    assert office.files() == [("1.md", 1), ("2.md", 1), ("3.md", 1)]


def test_a_worker_that_lost_its_lease_can_write_nothing(office, clock):
    office.say("write")
    stalled = office.claim()
    clock.shift(31)
    assert use(stalled, write("a.md", "before the sweep"))["code"] == "turn_over"
    sweep()
    successor = office.claim()
    assert use(stalled, write("a.md", "after it"))["code"] == "turn_over"
    lost, held = leases.Lease(stalled), leases.Lease(successor)
    held.may_be_lost = False
    leases.renew([lost, held])
    assert (lost.may_be_lost, held.may_be_lost) == (True, False)
    assert use(successor, write("a.md", "mine"))["version"] == 1


def test_a_worker_that_lost_its_lease_saves_no_more_of_its_stream(office, clock, monkeypatch):
    monkeypatch.setattr(streaming, "SAVE_SECONDS", 0)
    office.say("write")
    stalled = streaming.ReplyStream(office.claim().actor)
    stalled.send("In time")
    clock.shift(31)
    with pytest.raises(TurnOver):
        stalled.send("In time, and too late")
    assert [reply["text"] for reply in office.replies()] == ["In time"]


def test_a_slow_model_call_keeps_its_lease(office, model, limit):
    limit(lease_seconds=3)
    model.will("Lead", model.hold())
    office.say("Think")
    with in_background(office.work):
        first = eventually(lambda: Turn.objects.get().lease_until)
        eventually(lambda: Turn.objects.get().lease_until > first)
        model.release.set()
    assert (Turn.objects.get().state, Turn.objects.get().fence) == ("done", 1)


def test_a_turn_that_keeps_killing_its_worker_fails(office):
    office.say("poison")
    for _life in range(6):
        office.claim()
        sweep(sole_worker_restarted=True)
    assert "YAOYAO_MAX_LOST_LEASES" in office.replies()[0]["detail"]


@pytest.mark.system
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("point", range(13))
def test_a_crash_at_any_step_repeats_and_loses_nothing(office, model, monkeypatch, point, moment):
    def lead(request):
        if "Files that count" in request.task:
            return finish()
        return "Assigned" if request.step else Say("Planning", [assign("Writer", "Draft", checked("a.md"))])

    def writer(request):
        edit = call("edit_file", path="a.md", old="one", new="one two")
        return "Done" if request.step else Say("Writing", [write("a.md", "one"), edit])

    model.always("Lead", lead)
    model.always("Writer", writer)
    store, saves = Transcript.store, []

    def crash():
        raise Crash

    def crashing_store(*args):
        store(*args)
        saves.append(1)
        if len(saves) - 1 == point:
            transaction.on_commit(crash) if moment == "after" else crash()

    monkeypatch.setattr(Transcript, "store", crashing_store)
    office.deliver("Report", checked("a.md"))
    with suppress(Crash):
        office.work()
    assert len(saves) == point + 1
    sweep(sole_worker_restarted=True)

    goal = office.outcome()
    assert (goal["status"], office.read(goal["artifacts"][0])) == ("completed", "one two")
    assert office.files() == [("a.md", 1), ("a.md", 2)]
    assert sorted(reply["text"] for reply in office.replies()) == ["Planning\n\nAssigned", "Writing\n\nDone"]
    assert [len(office.messages(kind=kind)) for kind in ("notice", "result")] == [2, 1]
    assert [turn["state"] for turn in office.turns()] == ["done"] * 4
    assert len(office.all(f"{office.goal_path}/reviews")[0]["findings"]) == 2
    assert len(model.asked(REVIEWER)) == 1 + ((point, moment) == (11, "before"))


def test_a_request_id_has_one_effect_and_one_set_of_arguments(office):
    office.deliver()
    lead, request_id = office.claim(), uuid.uuid4()
    assert use(lead, assign("Writer", "A"), request_id) == use(lead, assign("Writer", "A"), request_id)
    assert use(lead, assign("Writer", "B"), request_id)["code"] == "request_id_reused"
    assert len(office.goal()["assignments"]) == 1


def test_a_bug_in_a_tool_fails_the_turn_and_frees_its_agent(office, model, monkeypatch, caplog):
    monkeypatch.setattr(dispatch, "call_tool", lambda *args: 1 / 0)
    model.will("Lead", call("list_files"))
    office.say("Hello")
    run(office.claim())
    assert (office.turns()[0]["state"], "ZeroDivisionError" in caplog.text) == ("failed", True)


def test_an_agent_whose_profile_is_no_longer_granted_calls_no_model(office, profile, model):
    save_profile(None, profile.id, for_everyone=False)
    office.say("Hello")
    office.work()
    assert "not granted" in office.replies()[0]["detail"]
    assert model.requests == []


def test_a_saved_call_still_runs_when_a_new_message_overtakes_it_after_a_crash(office, model, monkeypatch):
    def crash(*args):
        raise Crash

    model.will("Lead", [call("list_files"), write("a.md", "text")])
    office.deliver()
    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(dispatch, "call_tool", crash)
        office.work()
    office.say("How is it going?")
    sweep(sole_worker_restarted=True)
    office.work()
    assert office.files() == [("a.md", 1)]


def test_an_agent_works_in_as_many_topics_as_it_may_and_the_rest_see_their_place(office):
    lead = office.agents["Lead"]
    assert (office.get(f"agents/{lead}")["parallel_topics"], office.post("agents", name="New")["parallel_topics"]) == (
        4,
        1,
    )
    assert office.refused("PATCH", f"agents/{lead}", parallel_topics=0)["details"]["field"] == "parallel_topics"
    office.patch(f"agents/{lead}", parallel_topics=2)
    topics = [office.new_topic(str(n)) for n in range(4)]
    office.say("First", topics[0])
    first = office.claim()
    for topic in topics:
        office.say("Hello", topic)
    # The first topic's second message is the oldest, but it is one turn at a time in a topic.
    assert [str(turn.topic_id) for turn in (first, office.claim())] == topics[:2]
    assert scheduler.claim_next() is None
    assert [office.get(f"topics/{topic}/queue")["waits"][0]["place"] for topic in topics[2:]] == [2, 3]
    assert "number 3 in line" in office.browser().get(f"/topics/{topics[3]}/activity").text


def test_a_program_works_in_one_topic_at_a_time_whatever_its_setting(boss):
    program = boss.post("profiles", name="Own", kind="acp", command="any")
    boss.patch(f"agents/{boss.agents['Lead']}", profile=program["id"])
    for topic in (boss.topic, boss.new_topic()):
        boss.say("Hello", topic)
    assert (bool(scheduler.claim_next()), scheduler.claim_next()) == (True, None)
