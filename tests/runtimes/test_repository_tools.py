"""The tools for a repository: lines, patterns, several edits, a command's whole output, and the diff."""

import pytest

from artifacts.matching import Search
from tests.support.documents import zipped
from tests.support.model import call, finish, write
from tests.support.stored import blobs

LONG = "".join(f"value_{n} = {n}\n" for n in range(1, 3001))


@pytest.fixture
def use(office, model):
    office.upload("repo.zip", zipped({"src/long.py": LONG, "src/a.js": "let value_7;\n", "README.md": "x" * 30_000}))
    return lambda *calls: office.has_lead_call(model, *calls)


def test_lines_are_read_by_range_with_their_numbers(use):
    ranges = [{"startLine": 2999}, {"startLine": 10, "endLine": 11}, {"startLine": 1}, {"startLine": 3001}]
    end, middle, cut, past, wide = use(
        *(call("read_file", path="src/long.py", **one) for one in ranges),
        call("read_file", path="README.md", endLine=1),
    )
    assert (end["content"], end["totalLines"]) == ("2999\tvalue_2999 = 2999\n3000\tvalue_3000 = 3000", 3000)
    assert middle["content"] == "10\tvalue_10 = 10\n11\tvalue_11 = 11"
    last = len(cut["content"].splitlines())
    assert (cut["content"].endswith(f"value_{last} = {last}"), cut["cut"]) == (
        True,
        f"Read on with startLine {last + 1}.",
    )
    assert "lines 1 to 3000" in past["message"]
    assert wide["cut"] == f"This line goes on at offset {wide['content'].count('x')}."


def test_a_pattern_is_found_with_its_context_and_one_that_never_ends_is_cut_off(use, limit):
    limit(query_seconds=1)
    found, plain, broken, endless, nowhere = use(
        call("search_files", text=r"^value_[78]\b", regex=True, context=1, glob="*.py"),
        call("search_files", text="VALUE_7;"),
        call("search_files", text="(", regex=True),
        call("search_files", text="(x+)+y", regex=True),
        call("search_files", text="value", glob="lib"),
    )
    assert found["matches"] == [
        "src/long.py:7\n6\tvalue_6 = 6\n7\tvalue_7 = 7\n8\tvalue_8 = 8",
        "src/long.py:8\n9\tvalue_9 = 9",
    ]
    assert plain["matches"] == ["src/a.js:1 let value_7;"]
    assert "no regular expression" in broken["message"]
    assert "was stopped" in endless["message"]
    assert "No file matches" in nowhere["message"]


def test_several_edits_are_made_together_or_not_at_all_and_the_diff_shows_them(use):
    def edit(*edits):
        return call("edit_file", path="src/long.py", edits=list(edits))

    first = {"old": "value_1 = 1\n", "new": "value_1 = 0\n"}
    several, indented, nothing, made, _new, diff = use(
        edit(first, {"old": "= 299", "new": ""}),
        edit({"old": "  value_5 = 5", "new": ""}),
        edit(),
        edit(first, {"old": "value_300", "new": "amount_300", "all": True}),
        write("new.py", "a = 1\n"),
        call("show_diff"),
    )
    assert "Edit 2 fails, so none was made. `old` occurs 11 times" in several["message"]
    assert "lines [299, 2990," in several["message"]
    assert ("like line 5" in indented["message"], nothing["code"], made["version"]) == (True, "bad_arguments", 2)
    changed = [line for line in diff["content"].splitlines() if line[0] == "+" and line[1] != "+"]
    assert changed == ["+a = 1", "+value_1 = 0", "+amount_300 = 300", "+amount_3000 = 3000"]


def test_all_that_a_command_printed_can_be_read_and_searched_until_its_file_is_deleted(
    use, office, outsider, model, bubblewrap
):
    before = blobs()
    (run,) = use(call("run_command", command="cat src/long.py; echo The end"))
    assert (run["output"][:11], run["output"][-7:], "value_1500 " in run["output"]) == ("value_1 = 1", "The end", False)
    reading = call("read_file", path=run["savedAs"], startLine=1500, endLine=1500)
    line, found = use(reading, call("search_files", text="value_1501 ", glob=run["savedAs"]))
    assert (line["content"], found["matches"]) == (
        "1500\tvalue_1500 = 1500",
        [f"{run['savedAs']}:1501 value_1501 = 1501"],
    )
    assert outsider.has_lead_call(model, reading)[0]["code"] == "not_found"

    office.delete(f"artifacts/{office.newest('src/long.py')['id']}")
    assert (use(reading)[0]["code"], blobs() - before) == ("not_found", set())


def test_a_large_repository_is_listed_by_its_folders(office, model):
    office.upload("big.zip", zipped({"setup.py": "1", **{f"{top}/{n}.py": "1" for top in "az" for n in range(110)}}))
    (listed,) = office.has_lead_call(model, call("list_files"))
    assert (listed["filesByFolder"], "setup.py" in str(listed["files"])) == ({"a": 110, "z": 110}, True)


def test_a_command_can_run_on_the_files_as_they_were_uploaded(use, office, bubblewrap):
    command = "head -1 src/long.py; rm README.md"
    _edit, before = use(
        call("edit_file", path="src/long.py", old="_1 = 1", new="_1 = 0"),
        call("run_command", command=command, onUpload=True),
    )
    assert (before["output"], ("README.md", 1) in office.files()) == ("value_1 = 1", True)


def test_the_lead_hears_of_the_folders_and_a_missing_runner_and_the_reviewer_is_shown_the_change(
    office, model, bubblewrap
):
    files = {"src/long.py": LONG, **{f".config/{n}": "1" for n in range(12)}}
    attachments = [office.upload("repo.zip", zipped(files))["id"]]
    office.deliver("Go", command="nosuchrunner", attachments=attachments)
    office.one_turn()
    assert all(
        part in model.requests[0].task for part in ("src/ (1), repo.zip, 14 in all", "`nosuchrunner` could not start")
    )

    office.post(f"{office.goal_path}/stop")
    office.topic = office.new_topic()
    model.will("Lead", [call("edit_file", path="src/long.py", old="value_2999 =", new="last ="), finish()])
    office.deliver("Rename it", expects="code", attachments=[office.upload("repo.zip", zipped(files))["id"]])
    assert office.outcome()["status"] == "completed"
    shown = model.requests[-1].task
    assert ("+last = 2999" in shown, "value_1 =" in shown, "around them): src/long.py" in shown) == (True, False, True)


def test_a_match_that_begins_in_blank_lines_names_the_line_with_the_text():
    search = Search(r"^\s*def ", is_regex=True, context=0)
    assert search.matches([("m.py", "import os\n\n\ndef alpha():")], 5) == ["m.py:4 def alpha():"]
