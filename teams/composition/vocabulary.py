"""The words that the classifier knows. They are in data/; `Vocabulary.plus` adds more."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from teams.composition.folding import Folded
from yaoyao.core.text import CJK

DIMENSIONS = (
    "service_count",
    "external_apis",
    "database_complexity",
    "deployment_complexity",
    "testing_requirements",
    "ui_complexity",
    "auth_complexity",
)
REGULATION, AVAILABILITY = ENTERPRISE = ("regulation", "availability")

# A whole word, one Chinese character, or a mark that gives a sentence its shape.
TOKEN = re.compile(rf"([{CJK},、:;!?。|\n]|[^\W_{CJK}]++(?:\+\+|#)?|\.(?!\w))")
FIGURE = "%"
"""The mark of a token that may begin a promise such as 99.9%."""
_PUNCTUATION = {",": ",", "、": "|", ":": ":", "|": ":", "\n": "\n", **dict.fromkeys(".;!?。", ".")}


class Keyword(NamedTuple):
    group: str
    """A dimension, a kind of enterprise requirement, or whatever else the vocabulary sorts by."""
    name: str


@dataclass(slots=True)
class Node:
    """A place in a tree of phrases, reached by the tokens so far."""

    next: dict[str, "Node"] = field(default_factory=dict)
    mark: str = ""
    """How a phrase that ends here reads in a sentence; see `negation`."""
    keywords: tuple[Keyword, ...] = ()


class Vocabulary:
    def __init__(self, terms: Iterable[tuple[Keyword, str]]) -> None:
        self.terms = list(terms)
        self.root = Node()
        for keyword, term in self.terms:
            for tokens in _spellings(term):
                node = self._reach(tokens)
                node.mark = "K"
                # Within a group, a term maps to one keyword, and the last keyword to list the term wins.
                node.keywords = (*(other for other in node.keywords if other.group != keyword.group), keyword)
        for entry in data("grammar")["words"]:
            for term in split(entry["en"], entry["zh"]):
                node = self._reach(tokens_of(term))
                node.mark, node.keywords = entry["mark"], ()
        firsts = self.root.next.items()
        self.openings = {(first, second) for first, node in firsts if node.next for second in [*node.next, "\n"]}
        """The first two tokens of each longer phrase."""
        self.marks = {**_plain_marks(), **{token: node.mark for token, node in firsts if node.mark}}
        """How a token reads by itself, unless it is just another word."""

    def plus(self, terms: Iterable[tuple[Keyword, str]]) -> "Vocabulary":
        return Vocabulary([*self.terms, *terms])

    def knows(self, tokens: Iterable[str]) -> bool:
        node = self.root
        for token in tokens:
            node = node.next.get(token) or Node()
        return bool(node.mark)

    def _reach(self, tokens: Iterable[str]) -> Node:
        node = self.root
        for token in tokens:
            node = node.next.setdefault(token, Node())
        return node


@cache
def builtin() -> Vocabulary:
    return load("keywords")


def load(name: str) -> Vocabulary:
    """A file of `[group]` tables, each line a keyword with its other spellings."""
    return Vocabulary(
        (Keyword(group, keyword), term)
        for group, keywords in data(name).items()
        for keyword, others in keywords.items()
        for term in split(keyword, others)
    )


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("data", f"{name}.toml").read_text("utf-8"))


def split(*lists: str) -> list[str]:
    return [term.strip() for terms in lists for term in re.split(r"[,，、\n]", terms) if term.strip()]


def problem_with(term: str) -> str:
    """Why a term could never match, or ""."""
    tokens = tokens_of(term)
    if not (tokens and all(token[0].isalnum() for token in tokens)):
        return "it must be made of words, with no punctuation that ends a clause"
    return "it is a word of the grammar" if Vocabulary([]).knows(tokens) else ""


def tokens_of(term: str) -> list[str]:
    return TOKEN.findall(Folded(term).text)


@cache
def _plain_marks() -> dict[str, str]:
    return {**dict.fromkeys(map(chr, range(0x4E00, 0xA000)), "c"), **_PUNCTUATION, "99": FIGURE}


def _spellings(term: str) -> Iterator[list[str]]:
    """A term's spellings: as written, and in English also run together ("real time", "realtime") and in the plural."""
    tokens = tokens_of(term)
    if not (tokens and "".join(tokens).isascii()):
        yield from filter(None, [tokens])
        return
    for *start, last in (tokens, ["".join(tokens)]):
        yield [*start, last]
        yield [*start, _plural(last)]


def _plural(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else f"{word}s"
