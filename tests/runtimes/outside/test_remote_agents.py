"""A member on another server, which speaks A2A."""

import pytest
from a2a.types import Part
from starlette.responses import RedirectResponse, Response, StreamingResponse

from teams.turns import leases
from tests.support.model import assign, checked, finish, write
from tests.support.office import in_background
from tests.support.outside import ends, hire
from tests.support.rest import eventually
from yaoyao.worker import sweep


@pytest.fixture
def far(boss, remote):
    boss.profile = hire(boss, "Far", **remote.settings)
    return boss


def ask(office, text="@Far hello"):
    office.say(text)
    office.work()
    return office.replies()[-1]


def test_its_words_stream_and_its_artifacts_are_archived(far, remote):
    large = bytes(range(256)) * 8_000
    remote.downloads["c"] = Response(b"Fetched")
    parts = [Part(raw=large, filename="data/b.bin"), Part(url=f"{remote.url}/files/c", filename="c.txt")]
    remote.will(
        "Looking.", "Writing.", remote.hold, ("a.md", "In two ", "chunks"), ("more", *parts), ends("complete", "Here")
    )
    far.say("@Far hello")
    with in_background(far.work):
        eventually(lambda: far.messages(status="streaming", text="Looking.\n\nWriting."))
        remote.release.set()
    (reply,) = far.replies()
    assert (reply["status"], reply["text"]) == ("complete", "Looking.\n\nWriting.\n\nHere")
    files = {one["path"]: far.bytes_of(one) for one in reply["attachments"]}
    assert files == {"a.md": b"In two chunks", "data/b.bin": large, "c.txt": b"Fetched"}


@pytest.mark.parametrize("streams", [True, False])
def test_it_gets_only_the_files_of_its_assignment_and_its_own_are_checked(far, remote, model, streams):
    remote.card.capabilities.streaming = streams
    far.upload("brief.txt", "The brief")
    plan = [
        assign("Writer", "Facts", checked("facts.md")),
        assign("Far", "Report", checked("report.md", min_words=3), after=["Facts"]),
    ]
    model.will("Lead", [write("private.md", "The lead's notes"), *plan], "Assigned", finish())
    model.will("Writer", write("facts.md", "The facts"))
    remote.will(("result", "Short"))
    remote.will(("result", "Long enough this time"))
    far.deliver("Report", checked("report.md"))
    goal = far.outcome()
    assert (goal["status"], far.assignment("Report")["attempts"]) == ("completed", 2)
    assert far.read(far.newest("report.md")) == "Long enough this time"
    first, second = ({part.filename: part.raw or part.text for part in one.parts} for one in remote.received)
    assert (first.keys(), first["facts.md"]) == ({"", "brief.txt", "facts.md"}, b"The facts")
    assert ("write_file" in first[""], "sent back" in second[""], second["report.md"]) == (False, True, b"Short")


def test_an_artifact_that_is_too_large_or_elsewhere_is_refused(far, remote, site, limit):
    limit(max_artifact_bytes=1000)
    elsewhere = site.serve("/file", "Not the agent's")
    remote.downloads |= {"away": RedirectResponse(elsewhere), "endless": StreamingResponse(iter(lambda: b"x" * 999, 0))}
    urls = {
        "other.txt": elsewhere,
        "away.txt": f"{remote.url}/files/away",
        "endless.txt": f"{remote.url}/files/endless",
    }
    linked = [(name, Part(url=url)) for name, url in urls.items()]
    remote.will(*linked, ("large.txt", "x" * 1001), ("../up.txt", "x"), ("fine.txt", "Fine"))
    ask(far)
    (notice,) = far.messages(outcome="failed")
    assert (far.files(), site.requests) == ([("fine.txt", 1)], [])
    counts = [notice["text"].count(cause) for cause in ("outside the origin", "MAX_ARTIFACT_BYTES", "not a file in")]
    assert counts == [2, 2, 1]


@pytest.mark.parametrize("streams", [True, False])
def test_its_question_goes_to_the_person_and_the_answer_to_the_same_task(far, remote, streams, clock):
    remote.card.capabilities.streaming = streams
    remote.will(("early.md", "Before"), ends("requires_input", "Which year?"))
    remote.will(("late.md", "After"))
    ask(far)
    (question,) = far.all("approvals")
    assert (far.messages(kind="question")[0]["text"], far.turns()[0]["state"]) == ("Which year?", "parked")
    far.post(f"approvals/{question['id']}/answer", text="2024")
    remote.outages.append(503)
    far.work()
    far.wait(clock, 2)
    first, second = remote.received
    assert (second.task_id, second.parts[0].text) == (first.task_id, "2024")
    assert (far.turns()[0]["state"], far.files()) == ("done", [("early.md", 1), ("late.md", 1)])


def test_in_a_chat_it_is_sent_the_files_of_recent_messages(far, remote):
    far.upload("unsent.txt", "Never attached")
    remote.will(("a.md", "Long"))
    ask(far)
    ask(far, "@Far shorten a.md")
    assert [part.filename for part in remote.received[-1].parts] == ["", "a.md"]


def test_stop_cancels_its_task(far, remote):
    remote.will("Begun", remote.hold)
    far.say("@Far hello")
    with in_background(far.work):
        eventually(lambda: far.messages(text="Begun"))
        far.post(f"topics/{far.topic}/stop")
    assert (far.turns()[0]["state"], remote.cancelled) == ("cancelled", [remote.received[0].task_id])


def test_after_an_interruption_it_is_asked_for_the_task_and_is_not_sent_it_again(far, remote, monkeypatch):
    monkeypatch.setattr(leases, "RENEWALS_PER_LEASE", 60)  # The old worker stops at its next renewal.
    remote.will("Begun", remote.hold, ("a.md", "The work"))
    far.say("@Far hello")
    with in_background(far.one_turn):
        eventually(lambda: far.messages(text="Begun"))
        sweep(sole_worker_restarted=True)
    remote.release.set()
    far.work()
    assert (far.turns()[0]["state"], far.files()) == ("done", [("a.md", 1)])
    assert (len(remote.received), remote.cancelled) == (1, [])


def test_a_task_that_fails_or_falls_silent_fails_the_turn_with_the_cause(far, remote):
    remote.will(ends("failed", "Out of paper"))
    assert "ended its task as failed. Out of paper" in ask(far)["detail"]
    far.patch(f"profiles/{far.profile['id']}", first_token_seconds=1)
    remote.will(remote.hold)
    assert ("silent for 1 seconds" in ask(far)["detail"], len(remote.cancelled)) == (True, 1)


def test_it_can_be_a_member_but_never_a_manager(far):
    for method, path, more in [("PATCH", f"agents/{far.agents['Far']}", {}), ("POST", "agents", {"name": "Other"})]:
        refusal = far.refused(method, path, can_manage_team=True, profile=far.profile["id"], **more)
        assert (refusal["code"], "runs on another server" in refusal["message"]) == ("profile_cannot_carry_tools", True)
    assert far.refused("PATCH", f"agents/{far.agents['Lead']}", profile=far.profile["id"])["status"] == 409


def test_the_connection_test_gives_it_no_work_and_names_the_cause(far, remote, site):
    path = f"profiles/{far.profile['id']}"

    def why(**fields):
        far.patch(path, **{"base_url": remote.url, "api_key": "far-secret", **fields})
        return far.refused("POST", f"{path}/test")["message"]

    far.patch(path, base_url=f"{remote.url}/.well-known/agent-card.json")
    assert (far.post(f"{path}/test")["kind"], remote.received) == ("a2a", [])
    assert "refused the key" in why(api_key="wrong")
    assert "no A2A agent card" in why(base_url=site.url, api_key="")
    site.requests.clear()
    remote.card.supported_interfaces[0].url = site.url
    assert ("outside the origin" in why(), site.requests) == (True, [])
