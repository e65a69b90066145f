"""Goals that expect code."""

from tests.support.documents import zipped
from tests.support.model import assign, call, checked, finish, write

BASELINE = {"app.py": "x = 1\n", "tests/test_a.py": "assert True\n", "tests/test_b.py": "assert True\n"}


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def test_changed_and_deleted_tests_are_flagged_and_new_ones_are_not(office, model):
    office.upload("repo.zip", zipped(BASELINE))
    deleting = [
        write("conftest.py", "collect_ignore = ['tests']"),
        call("read_file", path="tests/test_b.py"),
        call("delete_file", path="tests/test_b.py"),
    ]
    model.will(
        "Lead", [*deleting, edit("tests/test_a.py", "True", "1"), write("tests/test_c.py", "assert 1")], finish()
    )
    office.deliver("Go", checked("changes.patch"), expects="code")
    assert office.outcome()["notes"][:3] == [
        "Existing tests were deleted: tests/test_b.py",
        "Existing tests were changed: tests/test_a.py",
        "New files can change how tests run: conftest.py",
    ]
    assert office.goal()["reason_code"] == "tests_changed"
    assert "Existing tests were deleted" in office.browser().get(f"/topics/{office.topic}/panel").text


def test_neither_prose_nor_a_patch_that_no_test_has_run_on_is_a_change(office, model):
    office.upload("repo.zip", zipped(BASELINE))
    by_hand = [
        write(name, "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n") for name in ("changes.patch", "a.diff")
    ]
    model.will("Lead", [write("PLAN.md", "Set x to 2"), *by_hand], finish())
    office.deliver("Go", checked("PLAN.md"), expects="code")
    assert office.outcome()["status"] == "needs_codegen"


def test_the_patch_is_the_servers_and_holds_only_work_that_counts(office, model):
    office.upload("repo.zip", zipped(BASELINE))
    cancel = call("workspace_cancel_assignment", assignmentId="Stray", reason="Not wanted")
    own = [cancel, edit("app.py", "1", "2"), write("changes.patch", "--- a\n+++ b\n@@ -1 +1 @@\n-made\n+up\n")]
    model.will("Lead", assign("Writer", "Stray"), "Assigned", own, finish())
    model.will("Writer", write("stray.py", "y = 1\n"))
    office.deliver("Go", checked("app.py"), expects="code")
    goal = office.outcome()
    patch = office.read(next(one for one in goal["artifacts"] if one["path"] == "changes.patch"))
    assert goal["status"] == "completed"
    assert [line for line in patch.splitlines() if line[0] in "+-"] == [
        "--- a/app.py",
        "+++ b/app.py",
        "-x = 1",
        "+x = 2",
    ]
