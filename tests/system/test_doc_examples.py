"""The manual's examples run. Those that need Docker or another machine are only parsed."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from runtimes.protocol import events, plans
from tests.support.documents import pdf, word, workbook
from tests.support.manual import PAGES, blocks, example
from tests.support.model import call, checked, finish, write
from tests.support.rest import PASSWORD
from tests.support.services import ROOT
from yaoyao.cli import main


def run(script, folder, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, **variables, "PATH": path, "DJANGO_SETTINGS_MODULE": "yaoyao.settings"}
    command = ["bash", "-ec", script.replace(".venv/bin/", "")]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_every_shell_example_is_valid_and_names_only_commands_and_options_that_exist():
    scripts = [script for page in PAGES for script in blocks(page, "sh|bash")]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert len(scripts) > 25
    for script in scripts:
        assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0, script
        assert set(re.findall(r"^make (\S+)", script, re.MULTILINE)) <= set(targets)
        for line in re.findall(r"(?:^|/|=\S* )yaoyao (\w.*)", script, re.MULTILINE):
            command, words = main, shlex.split(line, comments=True)
            while isinstance(command, click.Group):
                command = command.commands[words.pop(0)]
            options = {name for one in command.params for name in [*one.opts, *one.secondary_opts]}
            assert {word for word in words if word.startswith("--")} <= options, line


@pytest.mark.system
def test_the_how_to_on_checking_figures(tmp_path):
    assert "traced" in run(example("docs/how-to/check-figures.md", "printf"), tmp_path)


@pytest.mark.system
def test_the_readmes_check_of_a_document(tmp_path):
    (tmp_path / "memo.docx").write_bytes(word("North sold 120 units. We have 45 shops."))
    (tmp_path / "sales.xlsx").write_bytes(workbook(Sales=[["Region", "Units"], ["North", 120]]))
    (tmp_path / "notes.pdf").write_bytes(pdf("There are 45 shops."))
    assert "2 figures traced" in run(example("README.md", "yaoyao check"), tmp_path)


def test_the_readmes_goal_from_the_terminal(new_server, model, tmp_path):
    body = "Heat pumps move heat. " * 35
    model.will("Lead", [write("report.md", f"# Costs\n\n{body}\n\n# Risks\n\n{body}"), finish()])
    run(example("README.md", "yaoyao run"), tmp_path, **new_server.environment)
    assert "# Risks" in (tmp_path / "out/report.md").read_text()


def test_the_report_from_a_spreadsheet(new_server, model, tmp_path):
    (tmp_path / "sales.csv").write_text("Region,Units\nNorth,120\n")
    model.will("Lead", [write("memo.docx", "# Findings\n\nNorth sold 120 units.\n\n# Risks\n\nFew."), finish()])
    run(example("docs/how-to/report-from-a-spreadsheet.md", "yaoyao run"), tmp_path, **new_server.environment)
    assert (tmp_path / "out/memo.docx").read_bytes().startswith(b"PK")


def test_the_change_to_a_repository(new_server, model, tmp_path, bubblewrap):
    (shop := tmp_path / "shop").mkdir()
    (shop / "cli.py").write_text("FLAGS = []\n")
    test = "import cli, unittest\nclass T(unittest.TestCase):\n    def test(self): assert '--version' in cli.FLAGS\n"
    (shop / "test_cli.py").write_text(test)
    model.will("Lead", call("read_file", path="cli.py"), [write("cli.py", "FLAGS = ['--version']\n"), finish()])
    script = example("docs/how-to/change-a-repository.md", "yaoyao run")
    run(script, tmp_path, **{**new_server.environment, "HOME": str(tmp_path)})
    assert "+FLAGS = ['--version']" in (tmp_path / "out/changes.patch").read_text()


def test_the_research_on_the_web(new_server, model, site, tmp_path):
    site.finds()
    model.will("Lead", call("web_search", query="vector databases"), [write("report.md", "All five do."), finish()])
    script = example("docs/how-to/research-on-the-web.md", "yaoyao run").replace("http://localhost:8888", site.url)
    run(script, tmp_path, **new_server.environment)
    assert site.requests[-1][1].startswith("/search?q=vector+databases")
    assert (tmp_path / "out/report.md").exists()


def test_the_calls_to_the_api(server, model, tmp_path):
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("curl or jq is not installed")
    api = server.start().api

    def call_it(page, holding, **variables):
        script = example(page, holding).replace("http://127.0.0.1:8000", server.url)
        return run(script, tmp_path, no_proxy="*", **variables)

    model.will("Lead", write("report.md", "# Costs\nLow"), finish())
    assert '"status": "completed"' in call_it("docs/reference/api.md", "auth/token", NAME="ada", PASSWORD=PASSWORD)
    assert (tmp_path / "report.md").read_text() == "# Costs\nLow"

    routine = api.post("routines", name="Weekly", team=api.team["id"], request="Report", criteria=[checked("a.md")])
    token = api.post("tokens", name="Export", routine=routine["id"])["token"]
    (tmp_path / "export.csv").write_text("a\n1\n")
    answer = call_it("docs/how-to/routines.md", "curl", TOKEN=token, ROUTINE=routine["id"])
    assert api.all(f"routines/{routine['id']}/runs")[0]["goal"] in answer

    assert "deployment_id" in call_it("docs/reference/api.md", "user/deployments", TOKEN=api.token)


def test_the_composition_in_python(tmp_path, capsys):
    (tmp_path / "example.py").write_text(example("docs/reference/composition.md", "PRDClassifier"))
    runpy.run_path(str(tmp_path / "example.py"))
    team, uncovered = capsys.readouterr().out.splitlines()
    assert (team.startswith("standard ['orch-planner'"), "eng-mobile" in uncovered) == (True, True)


def test_the_criteria_and_the_skill_are_accepted(office):
    criteria = json.loads(example("docs/reference/verdicts.md", "It recommends"))
    assert len(office.post(f"topics/{office.topic}/goal", request="Compare", criteria=criteria)["criteria"]) == 4
    skill = example("docs/reference/knowledge.md", "name: weekly-report")
    assert office.send_file("skills", "SKILL.md", skill).status_code == 201


def test_the_protocols_messages_are_valid():
    create, event, artifact, status = map(json.loads, blocks("docs/reference/protocol.md", "json"))
    assert plans.Create.model_validate(create).orchestration_plan.expects == "code"
    assert events.Event.model_validate(event).sequence == 1
    assert events.content_of("artifact.created", artifact).path == "report.md"
    assert events.is_final(events.content_of("deployment.status_changed", status))
