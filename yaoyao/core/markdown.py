import re
import secrets
from collections.abc import Callable, Iterator, Sequence

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from yaoyao.core.text import CJK

_CHINESE_PUNCTUATION = re.compile("[\u3000-\u303f\uff00-\uff20“”]")
_CHINESE = re.compile(f"[{CJK}\u3000-\u303f\uff00-\uff65]")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_LABEL = re.compile(r"\[([^\[\]\n]{1,200})\]:")
_USED_LABEL = re.compile(r"\[([^\[\]\n]{1,200})\](?![:(])")
MAX_NESTING = 100
"""The parser drops everything after content that is nested deeper than this. Each level of a list counts twice."""


class Links(LinkifyIt):
    """Finds URLs in prose. A URL also ends at Chinese punctuation, because Chinese puts no space after it."""

    def __init__(self) -> None:
        # File names such as report.md and setup.py end in country domains.
        super().__init__(options={"fuzzy_link": False, "fuzzy_email": False})

    def test_schema_at(self, text: str, name: str, position: int) -> int:
        end = _CHINESE_PUNCTUATION.search(text, position)
        return int(super().test_schema_at(text[: end.start()] if end else text, name, position))


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Allows emphasis next to Chinese text, which lacks the space that CommonMark requires after `**注意：**`."""
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : min(state.pos + 1, state.posMax)]
    around = before + after
    if len(around) == 2 and around.isascii() and (around.isdecimal() or (around.isalnum() and state.pos == start + 1)):
        # 2*3*4 is a product, and not 234 with an italic 3.
        del state.delimiters[start - state.pos :]
    elif state.src[start] == "*" and _CHINESE.search(before + after):
        for delimiter in state.delimiters[start - state.pos :]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


def _line_break(state: StateInline, silent: bool) -> bool:
    """Parses `<br>`, which is the only way to break a line in a table cell."""
    if found := _BREAK.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("hardbreak", "br", 0)
        state.pos = found.end()
    return bool(found)


def _reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Parses a link reference definition only if a link uses it and its label is not a number.

    Definitions are not rendered, so unused ones and `[1]: address` in a list of sources must stay text.
    """
    label = _LABEL.match(state.src, state.bMarks[line] + state.tShift[line])
    if label and "used_labels" not in state.env:
        state.env["used_labels"] = set(_USED_LABEL.findall(state.src.lower()))
    is_used = label and not label[1].isdigit() and label[1].lower() in state.env["used_labels"]
    return bool(is_used) and reference(state, line, end, silent)


def make_parser() -> MarkdownIt:
    """Builds a Markdown parser with HTML disabled, so that tags are shown as text."""
    made = MarkdownIt("gfm-like", {"html": False, "breaks": True, "maxNesting": MAX_NESTING})
    made.linkify = Links()
    made.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    made.inline.ruler.at("emphasis", _emphasis)
    made.inline.ruler.before("autolink", "line_break", _line_break)
    made.block.ruler.at("reference", _reference)
    made.add_render_rule("footnote_ref", lambda _, tokens, at, *__: _mark_of(tokens[at]))
    made.add_render_rule("footnote_reference_open", lambda _, tokens, at, *__: f"<aside>{_mark_of(tokens[at])}")
    made.add_render_rule("footnote_reference_close", lambda *_: "</aside>")
    return made


def _mark_of(footnote: Token) -> str:
    return format_html("<sup>{}</sup>", footnote.meta["label"])


# With images disabled, an image becomes a link that loads only on a click.
parser = make_parser().disable("image")
document_parser = make_parser()

_cleaner = nh3.Cleaner(
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def sanitized(html: str) -> str:
    return _cleaner.clean(html)


def is_too_deep(tokens: Sequence[Token]) -> bool:
    return any(token.level >= MAX_NESTING - 1 for token in tokens)


def render(text: str) -> SafeString:
    tokens = parser.parse(text)
    if is_too_deep(tokens):
        return format_html("<pre>{}</pre>", text)
    return mark_safe(_cleaner.clean(parser.renderer.render(tokens, parser.options, {})))


def render_document(text: str, address_of: Callable[[str], str | None]) -> SafeString:
    """Renders Markdown with the images for which `address_of` returns a URL on this server.

    Other images become links.
    """
    tokens = document_parser.parse(text)
    if is_too_deep(tokens):
        return render(text)
    # The sanitizer rejects relative URLs, so a placeholder replaces each image until the HTML has been sanitized.
    word, pictures = secrets.token_hex(), list[str]()
    for inline in tokens:
        inline.children = inline.children and [*with_pictures(inline.children, address_of, word, pictures)]
    html = _cleaner.clean(document_parser.renderer.render(tokens, document_parser.options, {}))
    return mark_safe(re.sub(rf"{word}(\d+);", lambda found: pictures[int(found[1])], html))


def with_pictures(
    tokens: Sequence[Token], address_of: Callable[[str], str | None], word: str, pictures: list[str]
) -> Iterator[Token]:
    for token in tokens:
        if token.type != "image":
            yield token
        elif address := address_of(document_parser.normalizeLinkText(str(token.attrs["src"]))):
            yield Token("text", "", 0, content=f"{word}{len(pictures)};")
            pictures.append(format_html('<img src="{}" alt="{}" loading="lazy">', address, token.content))
        else:
            yield Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
            yield Token("text", "", 0, content=token.content or str(token.attrs["src"]))
            yield Token("link_close", "a", -1)


def unmarked(text: str) -> str:
    """Strips the most common Markdown syntax, for a one-line excerpt."""
    return re.sub(r"^#{1,6} |\*\*|`", "", text, flags=re.MULTILINE)
