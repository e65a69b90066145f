"""Help for a small model that must write a file again at another length.

It cannot count words, and often copies a text that it is told to shorten. So it is given a number of sentences,
and a schema that stops it at the limit.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from artifacts.documents import Document
from artifacts.paths import matches
from runtimes.loop import answers
from runtimes.loop.prompts import Excerpt
from teams.reviews.models import Criterion

MAX_BOUND_CHARS = 1500
"""llama.cpp turns a length into a repetition in its grammar, and refuses long ones."""

_SENTENCE_END = re.compile(r"[。！？]|[.!?](?=\s|$)")


@dataclass(frozen=True)
class Resize:
    path: str
    sentences: int
    most_chars: int | None
    """The limit on characters, which is set only for a file that is too long."""


def needed(excerpts: Iterable[Excerpt], criteria: Iterable[Criterion]) -> Iterator[Resize]:
    checks = [one.rule for one in criteria if one.rule and (one.rule.min_words or one.rule.max_words)]
    for excerpt in excerpts:
        path, words = excerpt.artifact.path, Document(excerpt.artifact).word_count
        sentences = len(_SENTENCE_END.findall(excerpt.text))
        for check in checks if words and sentences and not excerpt.is_cut else []:
            least, most = check.min_words or 0, check.max_words or 2 * (check.min_words or 0)
            is_long = bool(check.max_words) and words > most
            if (is_long or words < least) and matches(path, check.path or ""):
                aim = (max(least, most // 2) + most) / 2
                room = int(0.95 * excerpt.length * most / words)
                bound = room if is_long and room <= MAX_BOUND_CHARS else None
                yield Resize(path, max(1, round(sentences * aim / words)), bound)
                break


def bound_for(resizes: Iterable[Resize], paths: list[str]) -> int | None:
    """The length limit for the schema. One schema serves all of `paths`, so there is a limit only for a single file."""
    return next((one.most_chars for one in resizes if [one.path] == paths), None)


def content_within(bound: int | None) -> Any:
    return answers.text(bound) if bound else str


def in_whole_sentences(content: str, bound: int | None) -> str:
    """Drop the unfinished last sentence, if the schema's length limit cut the model off."""
    ends = [end.end() for end in _SENTENCE_END.finditer(content)]
    was_stopped = bound and 0.95 * bound <= len(content) <= bound
    return content[: ends[-1]] if was_stopped and ends else content
