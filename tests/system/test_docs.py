"""The manual's links and labels lead somewhere."""

import re

import pytest

from tests.support.manual import PAGES
from tests.support.services import ROOT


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
