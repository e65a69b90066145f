"""Who a message mentions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from yaoyao.agents.actions.agents import EVERYONE
from yaoyao.core.markdown import parser
from yaoyao.core.text import CJK, fold

T = TypeVar("T")

_LETTER = re.compile(rf"[^\W{CJK}]")
# An @ inside an e-mail address or a URL. Chinese puts no space before a mention, so only ASCII before the @ counts.
_IN_ADDRESS = re.compile(r"(?<=[a-z0-9._%+-])@[\w-]{1,63}\.[a-z]{2}|(?<=/)@", re.IGNORECASE)
# Markdown would count the sentence that follows this item as a part of it.
_LAST_ITEM = re.compile(r"^(?:[-*+]|\d{1,9}[.)]) .*\n(?=\S)", re.MULTILINE)
# Several lines like "@Writer: drafts" are a list without bullets.
_ROLE = re.compile(r"^\*{0,2}@[^\s:：,，]{1,80}[:：].*", re.MULTILINE)


def mentioned(
    text: str, roster: Mapping[T, str], everyone: Iterable[T] | None = None, *, in_lists: bool = True
) -> list[T]:
    """The members that the text mentions, in order. The longest name that fits wins."""
    if "@" not in fold(text):
        return []
    names = {name: list(roster if everyone is None else everyone) for name in EVERYONE}
    for member, name in roster.items():
        names.setdefault(fold(name), []).append(member)
    longest_first = sorted(names, key=len, reverse=True)

    found: dict[T, None] = {}
    for prose in map(fold, _prose(text, in_lists)):
        for at in re.finditer("@", prose):
            if not _IN_ADDRESS.match(prose, at.start()):
                named = next((names[name] for name in longest_first if _stands_at(prose, at.end(), name)), [])
                found.update(dict.fromkeys(named))
    return list(found)


def spans(prose: str, names: Iterable[str]) -> Iterator[tuple[int, int, str]]:
    """Where each mention stands in plain text, and the name that it means."""
    for at in re.finditer("[@＠]", prose):
        if not _IN_ADDRESS.match(prose, at.start()):
            rest = fold(prose[at.end() : at.end() + 200])
            if fitting := [name for name in [*names, *EVERYONE] if _stands_at(rest, 0, fold(name))]:
                yield at.start(), at.end() + len(name := max(fitting, key=len)), name


def _stands_at(prose: str, start: int, name: str) -> bool:
    runs_on = _LETTER.match(name[-1]) and _LETTER.match(prose, start + len(name))
    return prose.startswith(name, start) and not runs_on


def _prose(markdown: str, in_lists: bool) -> Iterator[str]:
    """Each paragraph's own words, without code or quotations."""
    depth, skipped = 0, {"blockquote"} if in_lists else {"blockquote", "li", "table"}
    if not in_lists:
        markdown = _LAST_ITEM.sub(r"\g<0>\n", markdown)
        if len(_ROLE.findall(markdown)) > 1:
            markdown = _ROLE.sub("", markdown)
    for block in parser.parse(markdown):
        if block.tag in skipped:
            depth += block.nesting
        elif block.children and not depth:
            yield "".join(_words(token.type, token.content) for token in block.children)


def _words(token_type: str, content: str) -> str:
    if token_type == "text":
        return content
    return "" if token_type.startswith(("em_", "strong_")) else "\n"
