import shutil

import pytest
from django.conf import settings

from artifacts import sandbox
from tests.support.documents import zipped
from tests.support.model import assign, call, checked, finish, set_criteria, write
from tests.support.office import in_background
from tests.support.outside import alive
from tests.support.rest import eventually

pytestmark = pytest.mark.usefixtures("bubblewrap")


def shell(command):
    return call("run_command", command=command)


def passes(command):
    return {"text": "It passes", "check": {"command": command}}


def test_a_command_has_no_network_no_secrets_and_no_other_files(site, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret")
    site.page("/", "A", "Text")
    command = f"""
        env; cat /proc/*/environ; ls {settings.DATA_DIR} {settings.ASSETS_DIR}; touch /usr/x /x
        bash -c 'echo > /dev/tcp/127.0.0.1/{site.server_port}' || echo unreachable
    """
    output = sandbox.run(command, [], keep_changes=False).output
    assert "secret" not in output
    assert (output.count("No such file"), output.count("Read-only file system")) == (2, 2)
    assert output.endswith("unreachable")


@pytest.mark.parametrize(
    ("command", "limits", "setting"),
    [
        ("setsid sleep 4321.5 & sleep 4321.5", {"command_seconds": 1}, "COMMAND_SECONDS"),
        ("yes 4321.5", {"max_command_output_bytes": 10_000}, "MAX_COMMAND_OUTPUT_BYTES"),
        ("tail /dev/zero", {"max_process_memory_bytes": 50_000_000}, "MAX_PROCESS_MEMORY_BYTES"),
        ("touch a b c", {"max_command_files": 2}, "MAX_COMMAND_FILES"),
    ],
)
def test_a_command_past_a_limit_is_cut_off_and_leaves_nothing(limit, command, limits, setting):
    limit(**limits)
    run = sandbox.run(f"touch made; {command}", [], keep_changes=True)
    assert (run.exit_code, run.changes) == (None, {})
    assert f"YAOYAO_{setting}" in run.cut_off
    assert len(run.output) < 5000
    eventually(lambda: not alive("sleep 4321.5"))


def test_processes_and_disk_are_capped(limit):
    limit(max_command_processes=20, max_command_disk_bytes=1_000_000)
    assert "fork" in sandbox.run("for i in $(seq 99); do sleep 9 & done", [], keep_changes=False).output
    assert (
        "No space" in sandbox.run("for f in a b; do head -c 900000 /dev/zero >$f; done", [], keep_changes=False).output
    )


def test_changed_files_become_versions_but_ignored_files_and_links_out_do_not(office, model):
    for name, content in {".gitignore": "*.log", "a.txt": "1", "same.txt": "1", "old.txt": "1"}.items():
        office.upload(name, content)
    command = "echo 2 >a.txt; rm old.txt; echo x >run.log; ln -s /etc/passwd out; ln -s a.txt in; mkfifo pipe; exit 3"
    (result,) = office.has_lead_call(model, shell(command))
    assert (result["exitCode"], result["changed"], result["deleted"]) == (3, ["a.txt", "in"], ["old.txt"])
    assert sorted(line.split()[0] for line in result["notSaved"]) == ["out", "pipe"]
    assert [file for file in office.files() if file[1] > 1] == [("a.txt", 2), ("old.txt", 2)]
    assert office.read(office.newest("in")) == "2\n"


def test_a_command_sees_no_imported_zip_imports_the_changed_code_and_loses_no_locked_file(office, model):
    office.upload("repo.zip", zipped({".gitignore": ".env", ".env": "SECRET", "src/shop/__init__.py": "print('ours')"}))
    (result,) = office.has_lead_call(model, shell("ls -A; python3 -c 'import shop'; chmod -R 600 src"))
    assert result.keys() == {"ok", "exitCode", "output"}
    assert result["output"].split()[:3] == [".gitignore", "src", "ours"]


def test_a_missing_test_runner_is_no_failure_of_the_work(office, model):
    model.will("Lead", write("a.py", "print(1)"), finish())
    office.deliver("Go", passes("python3 -S -m pytest"))
    assert office.outcome()["reason_code"] == "check_unavailable"


def test_a_stop_ends_the_command(office, model):
    model.will("Lead", shell("touch late; sleep 4322.5"))
    office.say("Go")
    with in_background(office.work):
        eventually(lambda: alive("sleep 4322.5"))
        office.post(f"topics/{office.topic}/stop")
    eventually(lambda: not alive("sleep 4322.5"))
    assert (office.turns()[0]["state"], office.files()) == ("cancelled", [])


def test_with_no_sandbox_nothing_runs_and_the_refusal_says_why(office, model, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    (result,) = office.has_lead_call(model, shell(f"/usr/bin/touch {tmp_path}/ran"))
    assert "bubblewrap is not installed" in result["message"]
    assert "run_command" not in model.requests[0].tools
    assert list(tmp_path.iterdir()) == []
    refusal = office.refused("POST", f"topics/{office.topic}/goal", request="Go", command="true")
    assert "bubblewrap is not installed" in refusal["message"]


def test_a_check_that_cannot_start_waits_and_costs_no_attempt(office, model, configure, shared_folder):
    model.will("Lead", assign("Writer", "Code", passes("lint a.py")), "Assigned")
    model.will("Writer", write("a.py", "print(1)"))
    office.deliver("Go", checked("a.py"))
    goal = office.outcome()
    assert (goal["status"], goal["reason_code"], goal["assignments"][0]["attempts"]) == (
        "waiting",
        "check_unavailable",
        0,
    )
    assert "no program “lint”" in goal["reason"]

    (shared_folder / "bin").mkdir()
    shutil.copy("/usr/bin/cat", shared_folder / "bin/lint")
    configure(sandbox_environment=[str(shared_folder)])
    model.always("Lead", lambda request: finish() if "Files that count" in request.task else "Waiting")
    office.post(f"{office.goal_path}/resume")
    assert office.outcome()["status"] == "completed"
    mounted = sandbox.Environment([str(shared_folder)])
    assert "Read-only" in sandbox.run(f"touch {shared_folder}/x", [], mounted, keep_changes=False).output


def test_a_check_changes_no_file_and_runs_again_only_on_other_files(office, model):
    model.will("Lead", write("a.txt", "bad"), finish(), finish(), write("a.txt", "good"), finish())
    office.deliver("Go", passes("date +%N | tee stamp; grep -q good a.txt"))
    assert office.outcome()["status"] == "completed"
    first, second = model.refusals("Lead")
    assert "exited with 1" in first["message"]
    assert first == second
    assert office.files() == [("a.txt", 1), ("a.txt", 2)]


def test_a_criterion_is_no_way_round_an_approval(office, model, configure):
    configure(tools={"run_command": "ask"})
    model.will("Lead", [set_criteria(passes("rm -r .")), assign("Writer", "Code", passes("true"))], "Assigned")
    office.deliver("Go", command="true")
    office.work()
    assert [one["code"] for one in model.refusals("Lead")] == ["check_unavailable"]
    assert len(office.goal()["assignments"]) == 1


@pytest.mark.parametrize(("files", "is_cut_off"), [(1, False), (12, True)])
def test_anonymous_memory_files_count_towards_the_limit(limit, files, is_cut_off):
    limit(max_process_memory_bytes=100 * 2**20)
    code = f"import os, time; [os.write(os.memfd_create('m'), bytes(2**24)) for _ in range({files})]; time.sleep(0.5)"
    assert ("bytes of memory" in sandbox.run(f'python3 -c "{code}"', [], keep_changes=False).cut_off) == is_cut_off
