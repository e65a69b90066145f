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
_IN_ADDRESS = re.compile(r"(?<=[a-z0-9._%+-])@[\w-]{1,63}\.[a-z]{2}|(?<=/)@")


def mentioned(text: str, roster: Mapping[T, str], everyone: Iterable[T] | None = None) -> list[T]:
    """The members that the text mentions, in order. The longest name that fits wins."""
    if "@" not in fold(text):
        return []
    names = {name: list(everyone or roster) for name in EVERYONE}
    for member, name in roster.items():
        names.setdefault(fold(name), []).append(member)
    longest_first = sorted(names, key=len, reverse=True)

    found: dict[T, None] = {}
    for prose in map(fold, _prose(text)):
        for at in re.finditer("@", prose):
            if not _IN_ADDRESS.match(prose, at.start()):
                named = next((names[name] for name in longest_first if _stands_at(prose, at.end(), name)), [])
                found.update(dict.fromkeys(named))
    return list(found)


def _stands_at(prose: str, start: int, name: str) -> bool:
    runs_on = _LETTER.match(name[-1]) and _LETTER.match(prose, start + len(name))
    return prose.startswith(name, start) and not runs_on


def _prose(markdown: str) -> Iterator[str]:
    """Each paragraph's own words, without code or quotations."""
    quote_depth = 0
    for block in parser.parse(markdown):
        if block.tag == "blockquote":
            quote_depth += block.nesting
        elif block.children and not quote_depth:
            yield "".join(_words(token.type, token.content) for token in block.children)


def _words(token_type: str, content: str) -> str:
    if token_type == "text":
        return content
    return "" if token_type.startswith(("em_", "strong_")) else "\n"
