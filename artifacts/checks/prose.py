"""Finds phrases and sections in a text as its reader sees it, ignoring markup and line breaks."""

import html
import re
from collections.abc import Iterable

from artifacts.placeholders import is_placeholder
from yaoyao.core.markdown import parser
from yaoyao.core.text import CJK, fold

MAX_TITLE_CHARS = 500

_MARKED_UP = {".docx", ".htm", ".html", ".markdown", ".md", ".pptx", ".txt"}
_MARKS = re.compile(
    r"[*`\[]|~~|(?<![^\W_])_+|(?<!_)_+(?![^\W_])|\]\([^()\s]*\)|\\(?=\W)|^[ \t]*>[ >]*"
    r"|</?(?:a|b|code|em|i|mark|span|strong|u)\b[^<>]{0,500}>",
    re.MULTILINE,
)
_LETTER = rf"[^\W_{CJK}]"
_INVISIBLE = re.compile("[\xad\u200b-\u200d\u2060\ufeff]")
_SPACE_IN_CHINESE = re.compile(f"(?<=[{CJK}]) (?=[{CJK}])")

_CHINESE_NUMBER = "[一二三四五六七八九十百零〇]+"
_NUMBER = rf"(?:\d+(?:\.\d+)*|[ivxl]+|[a-z]|{_CHINESE_NUMBER})"
_NUMBERING = re.compile(
    rf"""^(?:
        第\s*(?:\d+|{_CHINESE_NUMBER})\s*(?:部分|[章节篇条步])
        | (?:chapter|section|slide|part|step|appendix)\s+{_NUMBER}\b
        | \d+(?:\.\d+)+
        | \(?{_NUMBER}[.)、]
        | (?:\d{{1,2}}|[ivx]{{2,4}}|{_CHINESE_NUMBER})(?=[\s:])
    )[\s.:、–—-]*(?=\S)""",
    re.VERBOSE,
)
_DECORATION = re.compile(r"^[^\w(]+")


def phrases_in(text: str, suffix: str, phrases: Iterable[str], *, whole_words: bool = False) -> set[str]:
    """Returns the phrases that occur in the text, either in its source or as it is rendered."""
    forms = [text]
    if suffix in _MARKED_UP:
        forms.append(html.unescape(_MARKS.sub("", text.replace("<br>", " "))))
    folded = list(map(_spaced, forms))

    def is_found(phrase: str) -> bool:
        if not whole_words:
            return any(_spaced(phrase) in form for form in folded)
        if re.fullmatch(r"[A-Z]{2,4}", phrase):  # “US” is not “us”.
            return any(map(_as_a_word(phrase).search, forms))
        return any(map(_as_a_word(_spaced(phrase)).search, folded))

    return set(filter(is_found, phrases))


def _as_a_word(phrase: str) -> re.Pattern[str]:
    """Matches the phrase between word boundaries. A long English word also matches in its plural and its past tense."""
    pattern = re.escape(phrase)
    if re.fullmatch(r"[a-z]{5,}", phrase):
        pattern = f"(?:{phrase}(?:e?[sd])?|{re.sub('y$', 'ie[sd]', phrase)})"
    # Chinese has no spaces, so only an end that is in another script needs a boundary.
    starts, ends = (bool(re.match(_LETTER, end)) for end in (phrase[:1], phrase[-1:]))
    return re.compile(f"(?<!{_LETTER})" * starts + pattern + f"(?!{_LETTER})" * ends)


def with_headings_marked(text: str, suffix: str, headings: Iterable[str]) -> str:
    """Turns each line that holds only one of these titles into a Markdown heading.

    Plain text and PDF have no headings, and in Word people often use bold instead.
    """
    if suffix not in {".docx", ".pdf", ".pptx", ".txt"}:
        return text
    wanted = set(map(title, headings))

    def marked(line: str) -> str:
        is_title = len(line) < MAX_TITLE_CHARS and not line.startswith("#") and title(line.strip("* ")) in wanted
        return f"\n## {line.strip('* ')}\n" if is_title else line

    return "\n".join(map(marked, text.splitlines()))


def sections(markdown: str) -> dict[str, bool]:
    """Maps each heading to whether it or its subheadings have any content other than a placeholder."""
    filled: dict[str, bool] = {}
    enclosing: list[tuple[str, str]] = []
    level = ""
    for token in parser.parse(markdown):
        if token.type == "heading_open":
            level = token.tag
        elif level:
            name = title("".join(child.content for child in token.children or []))
            enclosing = [*((outer, other) for outer, other in enclosing if outer < level), (level, name)]
            filled.setdefault(name, False)
            level = ""
        elif not all(is_placeholder(line) for line in token.content.splitlines() if line.strip()):
            filled.update((name, True) for _level, name in enclosing)
    return filled


def title(heading: str) -> str:
    """Normalises a heading for comparison, by removing its case, numbering and decoration."""
    plain = _DECORATION.sub("", fold(heading)) or fold(heading)
    return " ".join(_NUMBERING.sub("", plain).rstrip(":】 ").replace(" & ", " and ").split())


def _spaced(text: str) -> str:
    return _SPACE_IN_CHINESE.sub("", " ".join(_INVISIBLE.sub("", fold(text)).split()))
