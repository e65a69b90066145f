"""Detects placeholder text, such as TODO, that was left instead of real content."""

import re

from yaoyao.core.text import fold

MAX_LINE_CHARS = 2000

_MARKER = r"(?:todo|tbd|tbc|fixme|wip|placeholder|x{3,}|待补充|待填写|待完善|待撰写|待更新|待定|待写|占位符?)"
_STILL_TO_WRITE = (
    r"(?:write|add|fill|complete|finish|draft|expand|insert|describe|implement|content|later|ask"
    r"|补充|填写|撰写|完善|实现|写)"
)
_UNWRITTEN = re.compile(
    rf"""(?:(?:正文|内容|此处)?{_MARKER}\W*)+
    | {_MARKER}\W*(?:(?:will|to|need\ to|still\ to|稍后|后续)\ ?)?{_STILL_TO_WRITE}.{{0,80}}
    | (?:(?:this\ section|content|text|details)\ )?(?:is\ )?
      (?:coming\ soon|goes\ here|to\ (?:do|come|follow)|(?:to|will)\ be\ (?:written|added|completed|determined|done))
      (?:\ later)?
    | (?:请?在此处?|此处)(?:填写|输入|添加|补充).{{0,20}}
    | lorem\ ipsum.*
    | (?:此处|内容|本节|正文|本部分)*(?:{_MARKER}|省?略|(?:稍后|后续|以后)再?补充?)""",
    re.VERBOSE,
)
_BLANK_TO_FILL = re.compile(
    r"[\[<(【]\s*(?:insert|add|write|describe|your|fill|在此|此处|请|填写)[^\]>)】]{0,80}[\]>)】]"
)
_ELLIPSIS = re.compile(r"\s*[.…]{3,}\s*")
_HEADING = re.compile(r"#{1,6}\s")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s")
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?")


def is_placeholder(line: str) -> bool:
    folded = fold(line[:MAX_LINE_CHARS])
    return _says_unwritten(line) or bool(_ELLIPSIS.fullmatch(folded) or _BLANK_TO_FILL.fullmatch(folded.strip("*_ ")))


def holds_only_placeholders(text: str, *, has_headings: bool) -> bool:
    """Whether the text is only placeholders.

    A file with several blanks to fill in may be a form that was asked for, so it does not count.
    """
    found, blanks = False, 0
    for line in re.finditer(r"[^\n]+", text):
        if _says_unwritten(line[0]) or _ELLIPSIS.fullmatch(line[0]):
            found = True
        elif is_placeholder(line[0]):
            blanks += 1
        elif _WORDS.search(line[0]) and not (has_headings and _HEADING.match(line[0])):
            return False
    return blanks == 1 or (found and not blanks)


def _says_unwritten(line: str) -> bool:
    text = _LIST_NUMBER.sub("", fold(line[:MAX_LINE_CHARS]))
    if (words := _WORDS.search(text)) and _UNWRITTEN.fullmatch(words[0]):
        return True
    sentences = [words[0] for words in map(_WORDS.search, re.split(r"[.!。]", text)) if words]
    return bool(sentences) and all(_UNWRITTEN.fullmatch(sentence) for sentence in sentences)
