"""A message as HTML: Markdown with coloured code, task lists, maths, pictures and marked mentions."""

import re
import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

import nh3
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from teams.chat import mentions
from yaoyao.core import markdown

MAX_COLOURED_CHARS = 20_000
LONGEST_COLOURED_LINE = 500
LONGEST_FORMULA = 2000
_TASK = re.compile(r"\[([ xX])\] ")
# "$5 and $10" and "$HOME/$USER" have no formula: a dollar sign must not touch a space on its inside, and the closing
# one must not touch a letter or a digit on its outside. A formula that begins with a digit needs an operator.
_INLINE_MATHS = re.compile(
    r"\\\((.{1,500}?)\\\)|\$\$([^$\n]{1,500})\$\$"
    r"|\$(?:(?![\s\d])|(?=[\da-z.]{1,9}[\\^_+=]))([^$\n]{1,500})(?<!\s)\$(?![A-Za-z\d])"
)
_CLOSING_MARKS = {"$$": "$$", "\\[": "\\]"}
_AS_TYPED = re.compile(r"__+|(?<=[\\/])[*_]+|[*_]+(?=[\\/])|(?<!\*)\*(?=\.[A-Za-z])")
_MATHML = nh3.Cleaner(
    tags={
        *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt", "mroot", "msub", "msup"),
        *("msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd", "mpadded", "mphantom"),
    },
    attributes={"*": {"display", "mathvariant", "stretchy", "accent", "linethickness", "displaystyle", "columnalign"}},
)


def _inline_maths(state: StateInline, silent: bool) -> bool:
    if found := _INLINE_MATHS.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("maths", "", 0).content = found[found.lastindex or 0]
        state.pos = found.end()
    return bool(found)


def _block_maths(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    start = state.bMarks[line] + state.tShift[line]
    if not (mark := _CLOSING_MARKS.get(state.src[start : start + 2])):
        return False
    closing = state.src.find(mark, start + 2, min(start + LONGEST_FORMULA, state.eMarks[end - 1]))
    if closing < 0:
        return False
    after = line + state.src.count("\n", start, closing) + 1
    text = state.getLines(line, after, state.blkIndent, False).strip()
    latex, _mark, rest = text[2:].partition(mark)
    # An escaped bracket, as in "\[1\]", is no formula.
    if rest or not latex.strip() or (mark != "$$" and not re.search(r"[\\^_=]", latex)):
        return False
    if not silent:
        state.push("maths", "", 0).content = latex
        state.line = after
    return True


def _as_typed(state: StateInline, silent: bool) -> bool:
    found = _AS_TYPED.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _for_agents() -> MarkdownIt:
    parser = markdown.make_parser()
    parser.inline.ruler.before("escape", "maths", _inline_maths)
    parser.block.ruler.before("fence", "maths", _block_maths, {"alt": ["paragraph"]})
    return parser


def _for_people() -> MarkdownIt:
    """People type file names and Windows paths far more often than escapes, or bold with underscores."""
    parser = markdown.make_parser().disable(["escape", "entity"])
    parser.inline.ruler.before("emphasis", "as_typed", _as_typed)
    parser.block.ruler.before("fence", "maths", _block_maths, {"alt": ["paragraph"]})
    return parser


_PARSERS = {False: _for_agents(), True: _for_people()}


@dataclass
class Rendering:
    """The sanitizer sees only a placeholder for each piece of HTML that we make, so the text cannot imitate one."""

    names: Collection[str]
    """Those that can be mentioned."""
    reader: str
    address_of: Callable[[str], str | None]
    """The URL of the picture at a path, if the topic has one there."""
    pieces: list[str] = field(default_factory=list)
    word: str = field(default_factory=secrets.token_hex)

    def html(self, text: str, *, is_by_a_person: bool) -> SafeString:
        parser = _PARSERS[is_by_a_person]
        if markdown.is_too_deep(tokens := parser.parse(text)):
            return markdown.render(text)
        shown = list(self._blocks(tokens))
        html = markdown.sanitized(parser.renderer.render(shown, parser.options, {}))
        return mark_safe(re.sub(rf"{self.word}(\d+);", lambda found: self.pieces[int(found[1])], html))

    def _blocks(self, tokens: Sequence[Token]) -> Iterator[Token]:
        for place, token in enumerate(tokens):
            if token.type in {"fence", "code_block"}:
                yield self._piece(_code(token.content, token.info.strip().partition(" ")[0]))
            elif token.type == "maths":
                yield self._piece(
                    format_html('<div class="maths" tabindex="0">{}</div>', _maths(token.content, "block"))
                )
            else:
                if token.children:
                    token.children = list(self._inline(token.children, tokens[place - 2].type == "list_item_open"))
                yield token

    def _inline(self, tokens: Sequence[Token], is_an_item: bool) -> Iterator[Token]:
        if is_an_item and tokens[0].type == "text" and (task := _TASK.match(tokens[0].content)):
            tokens[0].content = tokens[0].content[task.end() :]
            state, label = ("", _("Not done")) if task[1] == " " else ("checked", _("Done"))
            yield self._piece(
                format_html('<input type="checkbox" class="task" disabled aria-label="{}" {}>', label, state)
            )
        for token in tokens:
            if token.type == "maths":
                yield self._piece(_maths(token.content, "inline"))
            elif token.type == "image":
                yield from markdown.with_pictures([token], self.address_of, self.word, self.pieces)
            elif token.type == "text":
                yield from self._with_mentions(token.content)
            else:
                yield token

    def _with_mentions(self, text: str) -> Iterator[Token]:
        done = 0
        for start, end, name in mentions.spans(text, self.names):
            yield Token("text", "", 0, content=text[done:start])
            kind = "mention is-mine" if name == self.reader else "mention"
            yield self._piece(format_html('<span class="{}">{}</span>', kind, text[start:end]))
            done = end
        yield Token("text", "", 0, content=text[done:])

    def _piece(self, html: str) -> Token:
        self.pieces.append(html)
        return Token("text", "", 0, content=f"{self.word}{len(self.pieces) - 1};")


def _code(code: str, language: str) -> str:
    from pygments import highlight  # Most messages have no code, and it is slow to load.
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import TextLexer, get_lexer_by_name
    from pygments.util import ClassNotFound

    # Some lexers take quadratic time on a long line.
    is_small = len(code) <= MAX_COLOURED_CHARS and all(len(line) <= LONGEST_COLOURED_LINE for line in code.splitlines())
    try:
        lexer = get_lexer_by_name(language if is_small else "text", stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    coloured = mark_safe(highlight(code, lexer, HtmlFormatter(nowrap=True)))
    return render_to_string("chat/code.html", {"code": code.removesuffix("\n"), "coloured": coloured})


def _maths(latex: str, display: str) -> SafeString:
    from latex2mathml.converter import convert_to_element

    try:
        formula = ElementTree.tostring(convert_to_element(latex.strip(), display=display), encoding="unicode")
        # The library writes its symbols as character references, which serialising has escaped once more.
        return mark_safe(_MATHML.clean(formula.replace("&amp;#", "&#")))
    except Exception:  # The library has a dozen errors for wrong LaTeX, with no common base.
        return format_html("<code>{}</code>", latex)
