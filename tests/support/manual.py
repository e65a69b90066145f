"""The manual's pages, and the examples in them."""

import re
from textwrap import dedent

from tests.support.services import ROOT

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def blocks(page, language):
    return list(map(dedent, re.findall(rf"```(?:{language})\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)))


def example(page, holding):
    """The one example on the page that holds these words."""
    (found,) = [one for one in blocks(page, r"\w+") if holding in one]
    return found
