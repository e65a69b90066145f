"""Goals that expect code."""

import subprocess
from io import BytesIO
from zipfile import ZipFile

from bs4 import BeautifulSoup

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


def test_the_pages_commands_apply_a_patch_and_its_follow_up_in_a_subfolder(office, model, tmp_path):
    folder = tmp_path / "repository" / "a part"
    folder.mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", folder.parent], check=True)
    (folder / "app.py").write_text("x = 1\n")
    office.upload("part.zip", zipped({"app.py": "x = 1\n"}))

    def apply(name, content):
        panel = BeautifulSoup(office.browser().get(f"/topics/{office.topic}/panel").text, "html.parser")
        (folder / name).write_bytes(content)
        subprocess.run(panel.select("#applying code")[-1].text, shell=True, cwd=folder, check=True)
        return (folder / "app.py").read_text()

    model.will("Lead", edit("app.py", "1", "2"), finish(), edit("app.py", "2", "3"), finish())
    office.deliver("Make it 2", expects="code")
    office.work()
    assert office.refused("GET", f"{office.goal_path}/follow-up-patch")["status"] == 404
    assert apply("changes.patch", office.bytes_of(office.newest("changes.patch"))) == "x = 2\n"
    office.deliver("Make it 3")
    assert office.outcome()["status"] == "completed"
    assert apply("follow-up.patch", office.download(f"{office.goal_path}/follow-up-patch")) == "x = 3\n"
    assert "follow-up.patch" in ZipFile(BytesIO(office.download(f"{office.goal_path}/archive"))).namelist()


def test_an_empty_init_is_delivered_with_its_package_but_is_no_code_by_itself(office, model):
    model.will("Lead", [write("shop/__init__.py", ""), write("blank.md", ""), write("PLAN.md", "A plan")], finish())
    office.deliver("Go", expects="code")
    assert office.outcome()["status"] == "needs_codegen"
    model.will("Lead", write("shop/cart.py", "items = []\n"), finish())
    office.post(f"{office.goal_path}/resume")
    assert office.outcome()["status"] == "completed"
    names = ZipFile(BytesIO(office.download(f"{office.goal_path}/archive"))).namelist()
    assert ("shop/__init__.py" in names, "blank.md" in names) == (True, False)
