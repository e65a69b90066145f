"""Renaming, archiving, deleting and exporting a topic, and trying a reply again."""

import os
import time
from datetime import timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core import serializers
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from artifacts.models import Artifact
from artifacts.storage import GRACE, name_of, store
from runtimes.bundled.retention import prune_runs
from teams.deletion import topics
from tests.support.chats import chat_with_a_finished_task
from tests.support.model import assign, call, checked, finish, http_error, write
from tests.support.stored import blobs
from yaoyao.accounts.models import Workspace
from yaoyao.accounts.retention import prune_receipts
from yaoyao.core.markdown import render
from yaoyao.events.models import Event
from yaoyao.operations.housekeeping import tidy
from yaoyao.process import batches


def everything_stored():
    return "".join(serializers.serialize("json", model._base_manager.all()) for model in apps.get_models())


def test_archiving_stops_its_work_and_keeps_it_as_it_is(office):
    office.deliver()
    path = f"topics/{office.topic}"
    assert office.patch(path, title=" New  name ", archived=True)["title"] == "New name"
    assert office.outcome()["status"] == "cancelled"
    assert office.refused("POST", f"{path}/messages", text="More")["code"] == "archived"
    assert office.refused("POST", f"{office.goal_path}/resume")["code"] == "archived"
    office.patch(path, archived=False)
    assert office.post(f"{office.goal_path}/resume")["status"] in {"running", "reviewing"}


def test_deleting_leaves_none_of_its_words_but_keeps_the_audit_trail(office, model):
    kept, old = office.new_topic(), office.topic
    office.say("Stays", topic=kept)
    office.work()
    model.will("Lead", assign("Writer", "Turnip", checked("turnip.md")), "Turnip it is", finish(result="Turnip"))
    model.will("Writer", write("turnip.md", "Turnip"))
    office.send(
        "POST",
        f"topics/{old}/goal",
        {"request": "Turnip", "criteria": [checked("turnip.md")]},
        **{"Idempotency-Key": "k"},
    )
    assert office.refused("DELETE", f"topics/{old}")["code"] == "busy"
    office.work()
    assert len(office.all("search?q=turnip")) > 2
    events = Event.objects.count()

    assert office.send("DELETE", f"topics/{old}").status_code == 204
    assert "turnip" not in everything_stored().lower()
    assert (Event.objects.count(), Event.objects.get(type="topic.removed").actor_name) == (events + 3, "ada")
    new = office.get(f"teams/{office.team['id']}")["default_topic"]
    assert (new not in {old, kept}, office.messages(new), office.messages(kept)[0]["text"]) == (True, [], "Stays")


def test_the_card_of_a_deleted_task_keeps_its_words(office, model):
    chat = chat_with_a_finished_task(office, model)
    office.send("DELETE", f"topics/{office.all('goals')[0]['topic']}")
    (card,) = office.messages(chat, kind="result")
    assert (card["outcome"], card["task"], card["attachments"]) == ("completed", None, [])


def test_no_message_can_pass_for_another_speaker_in_an_export(office, model):
    model.will("Lead", call("ask_user", question="Which?"), "```\nAn open fence")
    first = office.say("Hello\n## Lead · noon", attachments=[office.upload("a_b*.txt", "x")["id"]])
    office.work()
    office.say("That one", quote=first["id"])
    office.work()
    office.say("The end")
    text = office.download(f"topics/{office.topic}/export").decode()
    assert [line.split()[1] for line in text.splitlines() if line.startswith("## ")] == ["ada", "Lead"] * 2 + ["ada"]
    assert all(part in render(text) for part in ("a_b*.txt (Version 1)", "ada answered: That one", "<p>The end</p>"))


def test_a_failed_reply_is_tried_again_once_and_only_outside_a_goal(office, model):
    model.will("Writer", http_error(401), "Here now")
    office.say("@Writer hello")
    office.work()
    path = f"messages/{office.replies()[0]['id']}/retry"
    assert office.post(path)["id"] == office.post(path)["id"]
    office.work()
    assert (office.replies()[1]["text"], model.requests[-1].task.splitlines()[-1]) == ("Here now", "ada: @Writer hello")
    assert office.refused("POST", f"messages/{office.replies()[1]['id']}/retry")["code"] == "cannot_retry"

    model.will("Lead", http_error(401))
    office.deliver()
    office.work()
    assert "Use Continue" in office.refused("POST", f"messages/{office.replies()[-1]['id']}/retry")["message"]


def test_a_reply_whose_retry_failed_too_can_be_tried_once_more(office, model):
    model.will("Lead", http_error(401), http_error(401), "Here now")
    office.say("Hello")
    for _try in range(2):
        office.work()
        office.post(f"messages/{office.replies()[0]['id']}/retry")
    office.work()
    assert office.replies()[-1]["text"] == "Here now"


def test_deleting_keeps_what_was_decided_and_what_it_cost(office, model, configure):
    configure(tools={"write_file": "ask"})
    model.will("Lead", write("a.md", "Turnip"))
    office.say("Go")
    office.work()
    office.post(f"approvals/{office.all('approvals')[0]['id']}/answer", decision="deny")
    office.work()
    office.send("DELETE", f"topics/{office.topic}")
    decided = Event.objects.get(type="approval.updated").data
    assert (decided["tool"], decided["decision"], decided["answered_by"]) == ("write_file", "deny", "ada")
    assert "turnip" not in everything_stored().lower()
    month = office.get("usage")
    assert [(one["agent"], one["usage"]) for one in month["agents"]] == [(None, month["usage"])]


@pytest.mark.parametrize("by_age", [False, True])
def test_a_runs_hidden_workspace_goes_with_its_topic_or_with_age(office, model, loopback, clock, by_age):
    model.will("Planner", write("b.md", "Turnip"), finish(result="Turnip"))
    office.deploy("swarm", criteria=[checked("b.md")])
    (file,) = office.outcome()["artifacts"]
    prune_runs()
    assert Workspace.objects.filter(owner=None).count() == 1
    if by_age:
        clock.shift(timedelta(days=31))
        prune_runs()
        assert office.read(file) == "Turnip"
    else:
        office.send("DELETE", f"topics/{office.topic}")
        office.work()
        assert "turnip" not in everything_stored().lower()
    assert not Workspace.objects.filter(owner=None)


def test_orphaned_files_are_removed_after_a_grace_period(office, clock):
    other = office.new_topic()
    gone, shared, back = (office.upload(f"{name}.txt", f"{name} {other}") for name in ("gone", "shared", "back"))
    office.upload("copy.txt", f"shared {other}", other)
    # As after a crash between storing the bytes and committing their rows.
    Artifact.objects.filter(tree=office.topic).delete()
    paths = [Path(default_storage.path(name_of(one["sha256"]))) for one in (gone, shared, back)]
    for path in paths:
        os.utime(path, (0, 0))
    tidy()
    assert all(path.exists() for path in paths)

    clock.shift(GRACE + timedelta(minutes=1))
    store(ContentFile(f"back {other}".encode()))  # Its row is yet to come.
    assert paths[2].stat().st_mtime > 0, "Storing it again rewrites the file"
    # The file system does not follow the test's clock.
    os.utime(paths[2], (time.time(),) * 2)
    tidy()
    assert [path.exists() for path in paths] == [False, True, True]


def test_an_idempotency_key_is_kept_for_thirty_days(office, clock):
    def topic():
        return office.send("POST", f"teams/{office.team['id']}/topics", {"title": "A"}, **{"Idempotency-Key": "k"})

    first = topic().json()["id"]
    for days, is_same in [(29, True), (2, False)]:
        clock.shift(timedelta(days=days))
        prune_receipts()
        assert (topic().json()["id"] == first) == is_same


def test_no_orphaned_file_is_removed_while_another_database_uses_the_storage(office, clock):
    orphan = Path(default_storage.path(name_of(store(ContentFile(office.topic.encode())).sha256)))
    tidy()
    clock.shift(GRACE + timedelta(minutes=1))
    mark = default_storage.save("owners/another", ContentFile(b""))
    tidy()
    assert orphan.exists()
    default_storage.delete(mark)
    tidy()
    assert not orphan.exists()


def test_a_deletion_that_was_interrupted_stays_hidden_and_is_finished_later(office, monkeypatch):
    topic = office.new_topic()
    file = office.upload("a.txt", f"Only in {topic}", topic)
    for number in range(5):
        office.say(f"Parsnip {number}", topic)
    office.work()
    monkeypatch.setattr(batches, "ROWS_DELETED_AT_ONCE", 2)
    topics._close_for_good(office.actor, topic)
    assert office.refused("PATCH", f"topics/{topic}", archived=False)["status"] == 404
    assert [one["id"] for one in office.all(f"teams/{office.team['id']}/topics")] == [office.topic]
    assert office.get("search?q=parsnip")["results"] == []
    assert office.refused("GET", f"artifacts/{file['id']}/content")["status"] == 404
    tidy()
    assert ("parsnip" in everything_stored().lower(), file["sha256"] in blobs()) == (False, False)


def test_tidying_removes_a_session_only_once_it_has_expired(office, clock):
    office.browser()
    tidy()
    assert Session.objects.count() == 1
    clock.shift(timedelta(days=400))
    tidy()
    assert Session.objects.count() == 0
