from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from teams.turns.actions import scheduler
from teams.turns.ordering import Entry, Priority, startable
from tests.support.office import run
from tests.support.services import free_port
from yaoyao import worker

NOW = datetime(2030, 1, 1, tzinfo=UTC)
WORKSPACE = uuid4()


def entry(priority, waited=0):
    return Entry(uuid4(), WORKSPACE, uuid4(), uuid4(), None, priority, NOW - timedelta(seconds=waited))


def test_people_go_first_then_reviews_then_assignments():
    work, review, greeting = entry(Priority.ASSIGNMENT, 59), entry(Priority.DECISION, 30), entry(Priority.PERSON)
    assert startable([work, review, greeting], [], NOW, [], True) == [greeting, review, work]


@pytest.mark.parametrize("last_served_a_person", [False, True])
def test_after_60_seconds_work_passes_reviews_and_alternates_with_people(last_served_a_person):
    work, review, greeting = entry(Priority.ASSIGNMENT, 60), entry(Priority.DECISION), entry(Priority.PERSON)
    first_two = [work, greeting] if last_served_a_person else [greeting, work]
    assert startable([review, greeting, work], [], NOW, [], last_served_a_person) == [*first_two, review]


@pytest.mark.parametrize("slots", [1, 4])
def test_slots_rotate_among_workspaces(office, outsider, limit, slots):
    limit(max_running_turns=slots)
    office.say("@all")
    outsider.say("@all")
    served = []
    for _slot in range(4):
        turn = scheduler.claim_next()
        served.append(turn.workspace.name)
        if slots == 1:
            run(turn)
    assert served == ["ada", "eve", "ada", "eve"]


def test_queued_behind_names_only_a_chat_that_the_reader_can_see(office, outsider, limit):
    office.patch(f"agents/{office.agents['Lead']}", parallel_topics=1)
    outsider.join(office)
    del outsider.client.defaults["HTTP_X_WORKSPACE"]
    chat = office.post(f"agents/{office.agents['Lead']}/chat")
    secret = office.post(f"teams/{chat['id']}/topics", title="My salary")["id"]
    office.say("Hello", topic=secret)
    office.claim()
    office.say("Hello")

    def waits(reader):
        headers = {"X-Workspace": str(office.actor.workspace_id)}
        response = reader.send("GET", f"topics/{office.topic}/queue", **headers)
        return [(wait["reason"], wait["behind"]) for wait in response.json()["waits"]]

    assert waits(office) == [("Lead is queued behind “My salary” in Lead", secret)]
    assert "queued behind “My salary”" in office.browser().get(f"/topics/{office.topic}/activity").text
    assert waits(outsider) == [("Lead is queued behind another chat", None)]

    limit(max_running_turns=1)
    outsider.say("Hello")
    (wait,) = outsider.get(f"topics/{outsider.topic}/queue")["waits"]
    assert (wait["reason"], wait["behind"]) == ("Lead is queued behind other work, until a slot is free", None)


def test_a_queued_turn_says_when_no_worker_is_running(office, settings):
    def reason():
        return office.get(f"topics/{office.topic}/queue")["waits"][0]["reason"]

    office.say("Hello")
    settings.SCALED_OUT = True
    assert reason() == "Lead waits for a worker, and none seems to be running"
    worker._sweep()
    assert reason() == "Lead is about to start"


def test_a_page_with_a_queued_turn_opens_while_redis_is_away(office, settings):
    office.say("Hello")
    browser, nobody = office.browser(), f"redis://127.0.0.1:{free_port()}"
    settings.SCALED_OUT = True
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": nobody}}
    assert "Lead waits for a worker" in browser.get(f"/topics/{office.topic}").text


def test_a_workspace_that_holds_every_slot_does_not_keep_anothers_message_waiting(office, outsider, limit):
    limit(max_running_turns=2)
    office.say("@all")
    assert [office.claim().workspace.name for _ in "12"] == ["ada", "ada"]
    assert scheduler.claim_next() is None
    outsider.say("@all")
    assert (office.claim().workspace.name, scheduler.claim_next()) == ("eve", None)


def test_the_spare_slots_are_few_and_other_work_gets_one_only_when_it_is_overdue():
    def elsewhere(priority, waited=0):
        return replace(entry(priority, waited), workspace_id=uuid4())

    hung = [entry(Priority.ASSIGNMENT) for _ in range(4)]
    fresh, overdue = elsewhere(Priority.ASSIGNMENT), elsewhere(Priority.ASSIGNMENT, 60)
    assert startable([fresh, overdue], hung, NOW, [], True) == [overdue]
    assert startable([overdue], [*hung, elsewhere(Priority.PERSON), elsewhere(Priority.PERSON)], NOW, [], True) == []
