"""Deleting a file for good."""

import threading
import uuid

import pytest
from django.core.files.base import ContentFile

from artifacts.storage import DurableStorage, store
from tests.support.chats import direct_topic
from tests.support.documents import zipped
from tests.support.model import call, checked, finish, opinion, ruling, write
from tests.support.stored import blobs, tables_holding


@pytest.fixture
def secret():
    return f"Secret{uuid.uuid4().hex}"


def test_nothing_keeps_its_bytes_versions_search_text_or_saved_steps(office, model, secret):
    other = office.upload("other.txt", "Harmless")
    office.has_lead_call(model, call("read_file", path="other.txt"))
    versions = [office.upload("工资.txt", f"{secret} {n}") for n in range(2)]
    office.say("Look", attachments=[versions[1]["id"]])
    office.has_lead_call(
        model, call("read_file", path="工资.txt"), call("edit_file", path="工资.txt", old=secret, new=secret * 2)
    )
    assert office.get(f"search?q={secret}")["results"]
    assert {"turns.SavedStep", "artifacts.SearchText"} <= tables_holding(secret)
    hashes = {one["sha256"] for one in office.all(f"topics/{office.topic}/files?path=工资.txt")}

    office.delete(f"artifacts/{versions[0]['id']}")
    assert (tables_holding(secret), hashes & blobs(), office.files()) == (set(), set(), [("other.txt", 1)])
    first, last = (office.get(f"turns/{turn['id']}/activity")["rounds"][0]["calls"][0] for turn in office.turns())
    assert (first["result"]["content"], office.read(other)) == ("Harmless", "Harmless")
    assert (last["tool"], "was deleted" in last["result"]["message"]) == ("read_file", True)


@pytest.mark.parametrize("mode", ["team", "sub_agile"])
def test_a_verdict_that_pinned_it_says_that_it_was_deleted(office, model, secret, mode, loopback):
    model.will("Lead", write("report.md", f"# Report\n\n{secret}"), finish())
    model.will("Writer", write("report.md", f"# Report\n\n{secret}"))
    model.always("Editor", lambda request: "Done" if request.step else opinion())
    office.deliver("Write report.md", mode=mode)
    (file,) = office.outcome()["artifacts"]
    assert (office.goal()["status"], "reviews.Evidence" in tables_holding(secret)) == ("completed", True)

    office.delete(f"artifacts/{file['id']}")
    office.work()
    verdict = office.all(f"{office.goal_path}/verdicts")[0]
    assert (verdict["status"], verdict["artifacts"]) == ("completed", [])
    assert verdict["notes"][-1] == "ada deleted report.md after this verdict."
    assert "ada deleted report.md" in office.browser().get(f"/topics/{office.topic}/panel").text
    assert (tables_holding(secret), file["sha256"] in blobs()) == (set(), False)


def test_a_waiting_goal_cannot_be_approved_on_a_file_that_is_gone(office, model):
    model.will("Lead", [write("a.md", "Text"), write("b.md", "More")], finish())
    model.always("the reviewer", ruling("cannot_tell"))
    office.deliver("Go", checked("a.md"))
    assert office.outcome()["status"] == "waiting"
    office.delete(f"artifacts/{office.newest('a.md')['id']}")
    goal = office.outcome()
    assert goal["criteria"][0]["passed"] is False
    office.refused("POST", f"{office.goal_path}/approve", expected_revision=goal["revision"])


def test_a_zip_and_its_files_go_together_and_so_does_a_patch_of_them(office, model, secret):
    content = zipped({"a.py": f"key = '{secret}'\n", "b.py": "b = 1\n"})
    office.upload("repo.zip", content)
    model.will("Lead", call("edit_file", path="a.py", old="key", new="token"), finish())
    office.deliver("Rename it", expects="code")
    assert office.outcome()["status"] == "completed"
    office.delete(f"artifacts/{office.newest('a.py')['id']}")
    assert (office.files(), tables_holding(secret)) == ([("b.py", 1)], set())
    office.delete(f"artifacts/{office.upload('repo.zip', content)['id']}")
    assert office.files() == []


def test_the_copy_that_went_along_with_a_task_goes_too(office, model, secret):
    chat = direct_topic(office)
    file = office.upload("list.txt", secret, chat)
    model.will("Lead", call("workspace_start_team_task", teamId=office.team["id"], title="Sum", content="Add it up"))
    office.say("Have the team add it up", chat, attachments=[file["id"]])
    office.work()
    assert len(office.get(f"search?q={secret}")["results"]) == 2
    office.delete(f"artifacts/{file['id']}")
    assert (tables_holding(secret), file["sha256"] in blobs()) == (set(), False)


def test_only_its_uploader_or_the_owner_deletes_it_and_not_during_work(office, outsider):
    outsider.join(office)
    owners, guests, third = office.upload("a.txt", "A"), *(outsider.upload(n, n, office.topic) for n in "bc")
    assert outsider.refused("DELETE", f"artifacts/{owners['id']}")["status"] == 403
    assert "delete-file" not in outsider.browser().get(f"/files/{owners['id']}").text
    outsider.delete(f"artifacts/{guests['id']}")
    office.say("Hello")
    assert office.refused("DELETE", f"artifacts/{third['id']}")["code"] == "busy"
    office.work()
    office.delete(f"artifacts/{third['id']}")
    assert office.files() == [("a.txt", 1)]


def test_bytes_stay_while_another_file_has_them_or_is_about_to(office, outsider, secret):
    mine, theirs = office.upload("a.txt", secret), outsider.upload("b.txt", secret)
    office.delete(f"artifacts/{mine['id']}")
    assert outsider.read(theirs) == secret
    store(ContentFile(secret.encode()))
    outsider.delete(f"artifacts/{theirs['id']}")
    assert theirs["sha256"] in blobs()


def test_a_zip_takes_no_file_that_another_upload_has_brought(office, outsider):
    outsider.join(office)
    office.upload("notes.txt", "Ada's")
    old = outsider.upload(
        "v1.zip", zipped({"notes.txt": "Ada's", "a.py": "1", "LICENSE": "L", "old.py": "O"}), office.topic
    )
    outsider.upload("v2.zip", zipped({"a.py": "2", "LICENSE": "L"}), office.topic)
    outsider.delete(f"artifacts/{old['id']}")
    assert {path for path, _version in office.files()} == {"notes.txt", "a.py", "LICENSE", "v2.zip"}


def test_its_text_is_erased_from_approvals_and_reasoning_too(office, model, configure, secret):
    configure(tools={"write_file": "ask"})
    model.will("Lead", write("a.txt", secret), f"<think>I wrote {secret}</think>Done")
    office.say("Write it")
    office.work()
    answer = f"approvals/{office.all('approvals')[0]['id']}/answer"
    office.send("POST", answer, {"decision": "allow"}, Idempotency_Key="k")
    office.work()
    assert {"teams.Approval", "teams.Message", "events.Receipt"} <= tables_holding(secret)
    office.delete(f"artifacts/{office.newest('a.txt')['id']}")
    assert tables_holding(secret) == set()


def test_bytes_that_are_stored_while_they_are_being_removed_stay(office, secret, monkeypatch):
    file, delete = office.upload("a.txt", secret), DurableStorage.delete
    storing = threading.Thread(target=store, args=[ContentFile(secret.encode())])

    def slow_delete(storage, name):
        storing.start()
        storing.join(0.1)
        delete(storage, name)

    monkeypatch.setattr(DurableStorage, "delete", slow_delete)
    office.delete(f"artifacts/{file['id']}")
    storing.join()
    assert file["sha256"] in blobs()


def test_its_text_is_erased_from_a_later_turn_that_read_a_commands_output(office, model, configure, bubblewrap, secret):
    configure(tools={"run_command": "allow"})
    file = office.upload("pay.txt", secret + " pad" * 100)
    (ran,) = office.has_lead_call(model, call("run_command", command="cat *"))
    assert secret in office.has_lead_call(model, call("read_file", path=ran["savedAs"]))[0]["content"]
    office.delete(f"artifacts/{file['id']}")
    assert tables_holding(secret) == set()
