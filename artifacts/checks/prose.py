"""A text as its reader sees it: its phrases, whatever marks and line breaks stand in them, and its sections."""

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


def phrases_in(text: str, suffix: str, phrases: Iterable[str]) -> set[str]:
    """Those of the phrases that the text holds, as written or as shown."""
    forms = [_spaced(text)]
    if suffix in _MARKED_UP:
        forms.append(_spaced(html.unescape(_MARKS.sub("", text.replace("<br>", " ")))))
    return {phrase for phrase in phrases if any(_spaced(phrase) in form for form in forms)}


def with_headings_marked(text: str, suffix: str, headings: Iterable[str]) -> str:
    """Plain text and PDF have no headings, and in Word people often use bold. There a line of just the title is one."""
    if suffix not in {".docx", ".pdf", ".pptx", ".txt"}:
        return text
    wanted = set(map(title, headings))

    def marked(line: str) -> str:
        is_title = len(line) < MAX_TITLE_CHARS and not line.startswith("#") and title(line.strip("* ")) in wanted
        return f"\n## {line.strip('* ')}\n" if is_title else line

    return "\n".join(map(marked, text.splitlines()))


def sections(markdown: str) -> dict[str, bool]:
    """Each heading, and whether anything but a placeholder stands under it or under its subheadings."""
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
    """A heading as it is compared: without its case, numbering and decoration."""
    plain = _DECORATION.sub("", fold(heading)) or fold(heading)
    return " ".join(_NUMBERING.sub("", plain).rstrip(":】 ").replace(" & ", " and ").split())


def _spaced(text: str) -> str:
    return _SPACE_IN_CHINESE.sub("", " ".join(_INVISIBLE.sub("", fold(text)).split()))
