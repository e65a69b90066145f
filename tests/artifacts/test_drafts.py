"""A draft's file is its owner's alone until it is sent."""

import uuid

from tests.support.documents import zipped
from tests.support.model import call
from tests.support.stored import blobs, tables_holding
from yaoyao.operations.housekeeping import tidy


def test_a_draft_that_is_removed_was_never_shared_and_leaves_nothing(office, outsider, model):
    outsider.join(office)
    office.upload("salaries.txt", "The old list")
    seen = office.get("snapshot")["last_event"]
    draft = office.upload("salaries.txt", f"Secret {uuid.uuid4()}", draft=True)
    assert (draft["version"], office.files()) == (0, [("salaries.txt", 1)])
    assert outsider.all(f"events?after={seen}") == []
    for method, below in [("GET", ""), ("GET", "/content"), ("DELETE", "")]:
        assert outsider.refused(method, f"artifacts/{draft['id']}{below}")["status"] == 404
    assert outsider.refused("POST", f"topics/{office.topic}/messages", attachments=[draft["id"]])["status"] == 400
    assert office.has_lead_call(model, call("read_file", path="salaries.txt"))[0]["content"] == "The old list"

    assert draft["sha256"] in blobs()
    office.delete(f"artifacts/{draft['id']}?draft=true")
    assert (draft["sha256"] in blobs(), tables_holding(draft["sha256"])) == (False, set())


def test_sending_makes_it_a_version_once_and_a_stale_tab_cannot_remove_it(office):
    draft = office.upload("notes.txt", "Notes", draft=True)
    body = {"text": "Here", "attachments": [draft["id"]]}
    first, again = (office.send("POST", f"topics/{office.topic}/messages", body, Idempotency_Key="k") for _ in "12")
    assert first.json() == again.json()
    office.delete(f"artifacts/{draft['id']}?draft=true")
    assert (office.read(first.json()["attachments"][0]), office.files()) == ("Notes", [("notes.txt", 1)])


def test_a_zip_is_imported_only_with_a_message_that_is_accepted(office):
    draft = office.upload("repo.zip", zipped({f"{n}.txt": "Text" for n in range(45)}), draft=True)
    assert (draft["imported"], office.files()) == (45, [])
    office.refused("POST", f"topics/{office.topic}/goal", request="Go", attachments=[draft["id"]], review=False)
    assert (office.files(), office.messages()) == ([], [])
    office.deliver("Go", attachments=[draft["id"]])
    assert (len(office.files()), len(office.messages(text="Go"))) == (46, 1)


def test_a_draft_keeps_its_bytes_until_it_is_pruned(office, clock):
    draft = office.upload("notes.txt", "Kept notes", draft=True)
    for days, is_kept in [(0, True), (29, True), (2, True), (1, False)]:
        clock.shift(days * 24 * 3600)
        tidy()
        assert (draft["sha256"] in blobs()) == is_kept


def test_drafts_that_do_not_fit_together_import_nothing(office):
    files = {"a.zip": zipped({"data/secret.txt": "Secret", "b.txt": "B"}), "data": "A file"}
    drafts = [office.upload(name, content, draft=True)["id"] for name, content in files.items()]
    assert office.refused("POST", f"topics/{office.topic}/messages", attachments=drafts)["code"] == "file_and_folder"
    assert office.files() == []
