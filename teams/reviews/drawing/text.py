"""A request as the rules see it: its sentences, and the words that they look for."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from artifacts.checks import Check

MAX_SENTENCE_CHARS = 1000
MAX_MENTIONS = 40
"""The limit on mentions of files, of lengths and of sections. More means pasted material, and each is slow to check."""


def _any_of(entries: list[str]) -> str:
    """A pattern for any of the entries.

    Chinese puts no space around English words, so only Latin letters join a word.
    """
    longest_first = sorted(entries, key=len, reverse=True)
    english = "|".join(entry for entry in longest_first if not re.search("[一-鿿]", entry))
    chinese = [entry for entry in longest_first if re.search("[一-鿿]", entry)]
    return "|".join([f"(?<![a-z])(?:{english})(?![a-z])", *chinese])


_LISTS = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
FORMATS = {suffix: _any_of(names) for suffix, names in _LISTS.pop("formats").items()}
WORDS = {name: _any_of(entries) for name, entries in _LISTS.items()}

# Code, addresses and pasted passages are material, and ask for nothing.
_MATERIAL = re.compile(
    r"```.*?(?:```|\Z)|^>[^\n]*|(?:https?://|www\.)[!-~]+|(?<![\w.-])[\w.-]{1,64}@[a-z0-9.-]+|\"[^\"\n]{60,2000}\"|“[^“”]{40,2000}”",
    re.DOTALL | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<=[!?。\n])|(?<=\.)(?<!e\.g\.)(?<!approx\.)(?<!^\d\.)(?=\s)", re.MULTILINE)
_CLAUSE_END = re.compile(r"[;:()]|(?<!\d),|,(?!\d{3})| but | so (?!that)| [-–—] |但|而是")
_LIST_ITEM = re.compile(r"(?:[-*•]|\d+[.)、])\s*")
_BOUND = re.compile(
    rf"{WORDS['at_least']}|{WORDS['at_most']}|(?:don['’]t|do not) forget|别忘|不要忘|[分特识类区级性告]别", re.I
)


@dataclass(frozen=True)
class Drawn:
    check: Check
    words: str
    """The words of the request that the check came from."""
    place: tuple[int, int] = (-1, 0)
    """The number of the sentence that holds those words, and their offset in it."""


@dataclass(frozen=True)
class Sentence:
    number: int
    text: str
    introduction: str = ""
    """For an item of a list, the line above the list."""

    def clause_at(self, at: int) -> str:
        return self.before(at) + self.after(at)

    def before(self, at: int) -> str:
        """The clause up to this place."""
        return _CLAUSE_END.split(self.text[:at])[-1]

    def after(self, at: int) -> str:
        return _CLAUSE_END.split(self.text[at:], maxsplit=1)[0]

    def is_negated_at(self, at: int) -> bool:
        before = _BOUND.sub("", f"{self.introduction} {self.before(at)}")
        # Two negations cancel: "They won't read it without a summary" asks for a summary.
        return len(pattern("negating").findall(before)) % 2 == 1 or has("dismissing", self.after(at).rstrip(".。! "))

    def is_certain_at(self, at: int) -> bool:
        """Whether the text at `at` is asked of the team, with no condition and no negation."""
        is_in_doubt = has("doubting", f"{self.introduction} {self.text}") or has("not_for_the_team", self.before(at))
        return not (is_in_doubt or self.is_negated_at(at))


def sentences_of(request: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    introduction = ""
    asked = _MATERIAL.sub(" ", unicodedata.normalize("NFKC", request))
    correction = last("correcting", asked)
    for piece in _SENTENCE_END.split(asked[correction.end() :] if correction else asked):
        if text := piece.strip()[:MAX_SENTENCE_CHARS]:
            mark = _LIST_ITEM.match(text)
            sentences.append(Sentence(len(sentences), text[mark.end() :] if mark else text, introduction * bool(mark)))
            introduction = introduction if mark else text
    return sentences


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile(WORDS[name], re.IGNORECASE)


def has(name: str, text: str) -> bool:
    return bool(pattern(name).search(text))


def last(name: str, text: str) -> re.Match[str] | None:
    return next(reversed(list(pattern(name).finditer(text))), None)
