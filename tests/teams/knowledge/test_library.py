from urllib.parse import quote

import pytest

from tests.support.chats import prompt_in, sent
from tests.support.documents import word, zipped
from tests.support.model import REVIEWER, call, finish, write
from tests.support.stored import blobs, tables_holding

POLICY = "# Returns\n\nCustomers may return goods within 45 days. Refunds cost us $18,400 last year."


def paths(office, query=""):
    return sorted(one["path"] for one in office.all(f"library/files{query}"))


def found(office, question):
    return [one["path"] for one in office.all(f"search?kind=library&q={quote(question)}")]


def claims(office):
    return office.all(f"{office.goal_path}/claims")


def test_files_folders_and_zips_go_in_and_a_changed_file_becomes_a_version(office):
    office.add_to_library("returns.md", POLICY, folder="policies/2027/")
    added = office.add_to_library(
        "HR.zip", zipped({"leave.txt": "Leave", "a/pay.txt": "Pay", "Thumbs.db": "x", "e.txt": ""})
    )
    assert (added["imported"], added["skipped"]) == (2, 2)
    assert paths(office) == ["HR/a/pay.txt", "HR/leave.txt", "policies/2027/returns.md"]
    assert (paths(office, "?folder=HR/a"), paths(office, "?folder=hr")) == (["HR/a/pay.txt"], [])
    assert [office.add_to_library("leave.txt", text, folder="HR")["version"] for text in ("Leave", "Holidays")] == [
        1,
        2,
    ]
    assert (found(office, "holiday"), office.all("search?q=holidays")) == (["HR/leave.txt"], [])
    assert "2 files" in office.browser().get("/library").text


def test_bad_uploads_name_their_cause_and_leave_nothing(office, limit):
    limit(max_library_files=1)
    before = blobs()
    for name, content, more, cause in [
        ("a.txt", "", {}, "a.txt is empty"),
        ("a.txt", "Text", {"folder": "../up"}, "cannot be a path"),
        ("a.zip", "Not a zip", {}, "a.zip"),
        ("a.zip", zipped({"a.txt": "A", "b.txt": "B"}), {}, "YAOYAO_MAX_LIBRARY_FILES"),
    ]:
        assert cause in office.send_file("library/files", name, content, **more).json()["message"]
    assert (paths(office), blobs()) == ([], before)


def test_a_question_finds_its_passage_in_english_and_in_chinese(office, model):
    office.add_to_library(
        "handbook.docx", word("The office is open all week. " * 300 + "Bicycles are parked in the yard.")
    )
    office.add_to_library("returns.md", POLICY)
    office.add_to_library("保修.txt", "热泵主机的保修期为七年。".encode("gbk"))
    assert found(office, "Where can I park my bicycle?") == ["handbook.docx"]
    assert found(office, "How long does a customer have for returning things?") == ["returns.md"]
    assert found(office, "热泵保修多久？") == found(office, "泵") == ["保修.txt"]
    ((hit,),) = (one["hits"] for one in office.has_lead_call(model, call("search_library", query="parking a bicycle")))
    assert (hit["path"], hit["text"].endswith("yard."), hit["offset"] > 7000) == ("library://handbook.docx", True, True)


def test_a_prompt_names_the_files_that_fit_the_request_and_holds_none_of_their_text(office, model):
    assert "library" not in prompt_in(office, model, office.topic)
    office.add_to_library("returns.md", POLICY)
    prompt = prompt_in(office, model, office.topic, 'What do "our refunds" cost?')
    assert ["library://returns.md" in prompt, "search_library" in prompt, "18,400" in prompt] == [True, True, False]


@pytest.mark.parametrize("mode", ["team", "swarm"])
def test_a_figure_is_traced_to_the_version_that_was_read(office, model, loopback, mode):
    first = office.add_to_library("returns.md", POLICY)
    office.add_to_library("sales.csv", "shop,amount\nCork,1250\nGalway,3300\n")
    author = "Lead" if mode == "team" else "Planner"

    def write_after_a_change(request):
        office.add_to_library("returns.md", POLICY.replace("18,400", "25,000"))
        return [write("a.md", "Refunds cost $18,400 (returns.md). Sales were 4,550."), finish()]

    total = call("query_table", path="library:sales.csv", sql="SELECT sum(amount) FROM t")
    model.will(author, [call("search_library", query="refund cost"), total], write_after_a_change)
    model.will(REVIEWER, call("read_file", path="library://returns.md"))
    office.deliver(mode=mode)
    assert "2 figures traced" in office.outcome()["reason"]
    evidence, from_a_query = (one["evidence"] for one in claims(office))
    assert (evidence["source"], evidence["file"], evidence["version"]) == ("library://returns.md", first["id"], 1)
    assert (from_a_query["kind"], from_a_query["source"]) == ("query", "library://sales.csv")
    assert "18,400" in model.results(REVIEWER)[0]["content"]


@pytest.mark.parametrize(("figure", "status"), [("$18,400", "completed"), ("$19,400", "waiting")])
def test_a_sentence_that_cites_a_file_which_no_one_read_is_held_to_it(office, model, figure, status):
    office.add_to_library("returns.md", POLICY, folder="policies")
    model.always("Lead", lambda request: [write("a.md", f"Refunds cost {figure}, says returns.md."), finish()])
    office.deliver()
    assert office.outcome()["status"] == status


def test_agents_cannot_write_to_the_library(office, model):
    office.add_to_library("returns.md", POLICY)
    changing = call("edit_file", path="library://returns.md", old="45", new="90")
    results = office.has_lead_call(model, write("library://returns.md", "Mine"), changing)
    assert (["can only be read" in one["message"] for one in results], office.files()) == ([True, True], [])


def test_yesterdays_report_can_be_found_and_opened_but_is_a_source_only_once_a_person_adds_it(office, model):
    assert office.refused("POST", "library/deliveries", goal=office.deliver("Report on geese")["id"])["status"] == 409
    model.will("Lead", [write("geese.md", "We counted 8,120 geese."), finish()])
    yesterday = office.outcome()
    office.topic = office.new_topic()
    listing, search = office.has_lead_call(model, call("search_topics"), call("search_topics", query="counting geese"))
    (path,) = listing["deliveries"][0]["files"]
    assert search["hits"][0]["path"] == path
    office.upload("notes.txt", "Some notes")
    model.will("Lead", call("read_file", path=path), [write("a.md", "There were 8,120 geese."), finish()])
    office.deliver()
    office.work()
    assert any("We counted" in str(one.get("content")) for request in model.requests for one in request.results)
    assert [one["status"] for one in claims(office)] == ["untraced"]

    office.post("library/deliveries", goal=yesterday["id"])
    office.topic = office.new_topic()
    model.will("Lead", [call("search_library", query="geese"), write("a.md", "There were 8,120 geese."), finish()])
    office.deliver()
    assert "1 figure traced" in office.outcome()["reason"]


def test_a_deleted_file_leaves_no_copy_and_its_trace_says_so(office, model):
    file = office.add_to_library("returns.md", POLICY)
    model.will("Lead", [call("read_file", path="library://returns.md"), write("a.md", "It cost $18,400."), finish()])
    office.deliver()
    office.work()
    office.delete(f"library/files/{file['id']}")
    office.work()
    assert (tables_holding("Refunds cost us"), file["sha256"] in blobs(), found(office, "refunds")) == (
        set(),
        False,
        [],
    )
    assert "has been deleted" in office.browser().get(f"/files/{office.newest('a.md')['id']}").text


@pytest.mark.parametrize("what", ["library file", "topic"])
def test_a_turn_under_way_loses_what_is_deleted(office, model, what):
    other = office.new_topic()
    office.say("Refunds cost us a fortune", topic=other)
    office.work()
    file = office.add_to_library("returns.md", POLICY)
    reading = [call("search_library", query="refunds"), call("read_file", path="library://returns.md")]
    model.will(
        "Lead",
        [
            *([call("search_topics", query="refunds")] if what == "topic" else reading),
            call("ask_user", question="Which?"),
        ],
    )
    office.say("Hello")
    office.work()
    office.delete(f"topics/{other}" if what == "topic" else f"artifacts/{file['id']}")
    office.say("This one")
    office.work()
    assert ("This one" in sent(model.requests[-1]), "Refunds cost us" in sent(model.requests[-1])) == (True, False)


def test_only_the_uploader_or_the_owner_deletes_a_file_or_a_folder(office, colleague):
    theirs, mine = colleague.add_to_library("a.txt", "A", folder="f"), office.add_to_library("b.txt", "B", folder="f")
    office.add_to_library("c.txt", "C", folder="f2")
    for path in (f"library/files/{mine['id']}", "library/folders?path=f"):
        assert colleague.refused("DELETE", path)["status"] == 403
    colleague.delete(f"library/files/{theirs['id']}")
    assert office.refused("DELETE", "library/folders?path=/")["status"] == 404
    office.delete("library/folders?path=f")
    assert paths(office) == ["f2/c.txt"]
