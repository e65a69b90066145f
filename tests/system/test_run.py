import json
import os
import pty
import shlex
import subprocess

import pytest

from tests.support.model import REVIEWER, assign, call, checked, finish, ruling, write
from tests.support.server import YAOYAO
from yaoyao.agents.actions.profiles import reviewer_from_environment
from yaoyao.agents.providers import COMPATIBLE
from yaoyao.cli.inputs import read_criteria
from yaoyao.core.errors import Invalid


@pytest.mark.installed
def test_run_delivers_verified_files(server, model, tmp_path):
    (tmp_path / "out/docs").mkdir(parents=True)
    (tmp_path / "out/docs/报告.md").write_text("mine")
    (tmp_path / "notes.txt").write_bytes("热泵很好".encode("gbk"))
    (tmp_path / "criteria.json").write_text(json.dumps([checked("docs/报告.md", contains=["热泵"])]))
    model.will("Lead", assign("Writer", "Draft", checked("docs/报告.md")), "On it\x1b[2J", finish())
    model.will(
        "Writer", call("read_file", path="notes.txt"), lambda asked: write("docs/报告.md", asked.results[0]["content"])
    )
    run = server.command(
        "run", "写报告", "--file", "notes.txt", "--criteria", "criteria.json", "--out", "out", "--json"
    )
    assert run.returncode == 0, run.stderr
    assert (
        json.loads(run.stdout)["reason"]
        == "Both requirements are met: 1 checked by the server, 1 confirmed by the reviewer."
    )
    assert (tmp_path / "out/docs/报告.md").read_text() == "热泵很好"
    assert (tmp_path / "out/docs/报告.md.1.bak").read_text() == "mine"
    assert "Writer wrote docs/报告.md" in run.stderr
    assert "\x1b" not in run.stderr
    assert list((server.folder / "runs").iterdir()) == []


@pytest.mark.installed
def test_run_delivers_a_pdf(server, model, tmp_path):
    model.will("Lead", [write("report.pdf", "# Costs\n\nHeat pumps are cheap to run. 热泵很省电。"), finish()])
    run = server.command("run", "Write report.pdf, with the heading Costs", "--out", "out")
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "out/report.pdf").read_bytes().startswith(b"%PDF")


def test_with_no_terminal_a_question_or_an_approval_keeps_the_run_and_prints_how_to_resume(server, model, tmp_path):
    server.variables["YAOYAO_TOOLS"] = "edit_file=ask"
    (tmp_path / "trips").mkdir()
    (tmp_path / "trips/a.py").write_text("CITY = 'Oslo'\n")
    edit = call("edit_file", path="a.py", old="Oslo", new="Lima")
    model.will("Lead", call("ask_user", question="Which city?"), edit, finish())
    first = server.command("run", "Plan a trip", "--file", "trips", "--expects", "code", "--out", "out")
    assert (first.returncode, "waiting: Lead asks: Which city?" in first.stdout) == (1, True)
    second = server.command(*shlex.split(first.stderr.splitlines()[-1])[1:], "Lima")
    assert (second.returncode, '"old": "Oslo"' in second.stdout) == (1, True)
    third = server.command(*shlex.split(second.stderr.splitlines()[-1])[1:], "allow")
    assert (third.returncode, "Traceback" in third.stderr) == (0, False), third.stderr
    assert model.results("Lead")[0]["answer"] == "Lima"
    subprocess.run(["git", "apply", "../out/changes.patch"], cwd=tmp_path / "trips", check=True)
    assert (tmp_path / "trips/a.py").read_text() == "CITY = 'Lima'\n"


def test_on_a_terminal_it_asks_and_through_a_server_it_uses_the_token(server, model, tmp_path):
    server.variables["YAOYAO_TOOLS"] = "write_file=ask"
    server.variables["YAOYAO_TOKEN"] = server.start().api.token
    model.will("Lead", call("ask_user", question="Which city?", options=["Oslo", "Lima"]), write("a.md", "To Lima"))
    model.will(REVIEWER, ruling("cannot_tell"))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\ny\ny\n")
    options = {"env": server.environment, "cwd": tmp_path, "stdin": terminal, "stderr": terminal, "timeout": 60}
    run = subprocess.run([YAOYAO, "run", "Plan a trip", "--server", server.url], stdout=subprocess.PIPE, **options)
    os.close(keyboard), os.close(terminal)
    assert (run.returncode, b"Completed: The requirement is met: confirmed by a person" in run.stdout) == (0, True)
    assert model.results("Lead")[0]["answer"] == "Lima"

    assert server.command("run", "Only talk", "--server", server.url).returncode == 1
    wrong = server.command("run", "Go", "--server", server.url, "--mode", "magic")
    assert (wrong.returncode, "mode" in wrong.stderr) == (2, True)


def test_the_reviewer_has_a_model_of_its_own_and_its_doubt_is_overruled_by_resuming(server, model):
    server.variables["YAOYAO_REVIEW_MODEL"] = "stricter"
    model.will("Lead", [write("a.md", "To Lima"), finish()])
    model.will(REVIEWER, ruling("cannot_tell", "Only you know the dates"))
    first = server.command("run", "Plan a trip")
    assert (first.returncode, "The reviewer: Only you know the dates" in first.stdout) == (1, True)
    assert [request.body["model"] for request in model.requests] == ["scripted", "stricter"]
    assert server.command(*shlex.split(first.stderr.splitlines()[-1])[1:], "approve").returncode == 0
    refused = server.command("run", "Plan a trip", "--no-review")
    assert (refused.returncode, "each of them has a check" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"YAOYAO_REVIEW_MODEL": "llama3:8b"}, ("deepseek", "llama3:8b", "main")),
        ({"YAOYAO_REVIEW_MODEL": "deepseek:pro"}, ("deepseek", "pro", "main")),
        ({"YAOYAO_REVIEW_MODEL": "openai:mini", "OPENAI_API_KEY": "own"}, ("openai", "mini", "own")),
        ({"YAOYAO_REVIEW_MODEL": "m", "YAOYAO_REVIEW_MODEL_BASE_URL": "http://localhost/v1"}, (COMPATIBLE, "m", "")),
    ],
)
def test_the_main_key_goes_only_to_the_main_provider(variables, expected):
    found = reviewer_from_environment({"provider": "deepseek", "base_url": "", "api_key": "main"}, variables)
    assert (found["provider"], found["model"], found["api_key"]) == expected


@pytest.mark.sqlite
def test_run_uses_the_model_saved_at_set_up_and_says_when_there_is_none(server, model):
    with_model, server.variables = server.variables, {}
    none = server.command("run", "Go")
    assert (none.returncode, "No model is set up" in none.stderr) == (2, True)
    server.variables = {**with_model, "YAOYAO_MODEL_API_KEY": "sk-saved"}
    server.start().kill()
    server.variables = {}
    assert "completed_without_deliverable" in server.command("run", "Go").stdout
    assert model.requests[0].headers["authorization"] == "Bearer sk-saved"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    "text",
    [
        "报告有标题\r\n3 sources",
        "# 验收要求\n\n- [ ] 报告有标题\n\n* 3 sources\n",
        "1、报告有标题\n2. 3 sources",
        '["报告有标题", "3 sources"]',
        '{"criteria": ["报告有标题", "3 sources"]}',
    ],
)
def test_a_criteria_file_reads_the_same_however_it_was_typed_and_saved(tmp_path, text, encoding):
    (tmp_path / "criteria").write_bytes(text.encode(encoding))
    assert read_criteria(tmp_path / "criteria") == ["报告有标题", "3 sources"]


@pytest.mark.parametrize(("text", "cause"), [("\n\n", "no criteria"), ('["a",]', "not valid JSON")])
def test_a_bad_criteria_file_is_explained(tmp_path, text, cause):
    (tmp_path / "criteria").write_text(text)
    with pytest.raises(Invalid, match=cause):
        read_criteria(tmp_path / "criteria")
