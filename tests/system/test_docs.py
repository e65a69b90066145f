"""The manual's commands run, and its links and labels lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model import checked, finish, write

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run(script, folder, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, **variables, "PATH": path, "DJANGO_SETTINGS_MODULE": "yaoyao.settings"}
    return subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]+))?\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_each_button_that_a_newcomer_is_told_to_press_exists(page):
    catalog = (ROOT / "yaoyao/locale/zh_Hans/LC_MESSAGES/django.po").read_text()
    labels = re.findall(r"\*\*([A-Z][^*.]*)\*\*", (ROOT / page).read_text())
    assert len(labels) > 5
    assert [label for label in labels if f'msgid "{label}"' not in catalog] == []


def test_both_readmes_have_the_same_commands_and_links():
    def outline(name):
        text = (ROOT / name).read_text()
        commands = [re.sub(r'\s*#.*|".*"', "", block) for block in re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)]
        return commands, re.findall(r"\]\((docs/[^)]*\.md[^)]*)\)", text)

    assert outline("README.md") == outline("README.zh-CN.md")


@pytest.mark.system
def test_the_how_to_on_checking_figures(tmp_path):
    (script,) = blocks("docs/how-to/check-figures.md", "bash")
    result = run(script, tmp_path)
    assert (result.returncode, "traced" in result.stdout) == (0, True), result.stderr


def test_the_readmes_goal_from_the_terminal(new_server, model, tmp_path):
    (script,) = blocks("README.md", "bash")
    body = "Heat pumps move heat. " * 35
    model.will("Lead", [write("report.md", f"# Costs\n\n{body}\n\n# Risks\n\n{body}"), finish()])
    result = run(script.replace(".venv/bin/", ""), tmp_path, **new_server.environment)
    assert result.returncode == 0, result.stderr
    assert "# Risks" in (tmp_path / "out/report.md").read_text()


def test_the_call_that_starts_a_routine(server, model, tmp_path):
    api = server.start().api
    routine = api.post("routines", name="Weekly", team=api.team["id"], request="Report", criteria=[checked("a.md")])[
        "id"
    ]
    (tmp_path / "export.csv").write_text("a\n1\n")
    (script,) = blocks("docs/how-to/routines.md", "sh")
    token = api.post("tokens", name="Export", routine=routine)["token"]
    result = run(
        script.replace("http://127.0.0.1:8000", server.url), tmp_path, TOKEN=token, ROUTINE=routine, no_proxy="*"
    )
    assert api.all(f"routines/{routine}/runs")[0]["goal"] in result.stdout
