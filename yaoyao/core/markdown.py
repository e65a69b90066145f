import re

import nh3
from django.utils.safestring import SafeString, mark_safe
from linkify_it import LinkifyIt
from markdown_it import MarkdownIt

_CHINESE_PUNCTUATION = re.compile("[\u3000-\u303f\uff00-\uff20“”]")


class Links(LinkifyIt):
    """Finds addresses in prose, where Chinese puts no space after one."""

    def __init__(self) -> None:
        # File names such as report.md and setup.py end in country domains.
        super().__init__(options={"fuzzy_link": False, "fuzzy_email": False})

    def test_schema_at(self, text: str, name: str, position: int) -> int:
        end = _CHINESE_PUNCTUATION.search(text, position)
        return int(super().test_schema_at(text[: end.start()] if end else text, name, position))


# With HTML off, tags stay text. With images off, one becomes a link that loads only on a click.
parser = MarkdownIt("gfm-like", {"html": False, "breaks": True}).disable("image")
parser.linkify = Links()

_cleaner = nh3.Cleaner(
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render(text: str) -> SafeString:
    return mark_safe(_cleaner.clean(parser.render(text)))


def unmarked(text: str) -> str:
    """For a line's worth, without the commonest marks."""
    return re.sub(r"^#{1,6} |\*\*|`", "", text, flags=re.MULTILINE)
