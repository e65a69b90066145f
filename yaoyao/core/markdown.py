import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# With HTML off, tags stay text. With images off, one becomes a link that loads only on a click.
parser = MarkdownIt("gfm-like", {"html": False, "breaks": True}).disable("image")
# File names such as report.md and setup.py end in country domains.
parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # type: ignore[union-attr]

_cleaner = nh3.Cleaner(
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render(text: str) -> SafeString:
    return mark_safe(_cleaner.clean(parser.render(text)))
