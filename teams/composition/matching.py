"""Finding a vocabulary's keywords in a text, in one pass."""

import re
from bisect import bisect_right
from itertools import compress, count, pairwise, repeat
from typing import NamedTuple

from teams.composition import negation, scope
from teams.composition.folding import Folded
from teams.composition.vocabulary import AVAILABILITY, FIGURE, TOKEN, Keyword, Node, Vocabulary, data, split

NEGATED, OUT_OF_SCOPE = "negated", "out_of_scope"
UPTIME = Keyword(AVAILABILITY, "uptime promise")
UPTIME_WORDS = split(data("grammar")["uptime"])

# What may stand between the words of one phrase: "ci/cd", "next.js", "don't", or a line that wraps.
_JOINT = re.compile(r"[^\S\n]{0,4}(?:\n[^\S\n]{0,8})?|[-‐-–_.'’]\n?| ?[/&] ?")
_PERCENT = re.compile(r"99(?:\.\d{1,6})? ?%")
_PROMISE_REACH = 40
_CLAUSE_END = re.compile(r"[,;。\n]|\. ")
_PLAIN_JOINTS = {"", " "}

Place = tuple[tuple[Keyword, ...], int, int]


class Hit(NamedTuple):
    keyword: Keyword
    start: int
    end: int
    skipped: str = ""
    """Why it does not count, if it does not."""


def find(text: str, vocabulary: Vocabulary) -> list[Hit]:
    """Each keyword once, in text order: at the first place where it counts, or else where it was skipped."""
    folded = Folded(text)
    marks, places = _scan(folded.text, vocabulary)
    edges = [edge for span in scope.excluded(folded.text) for edge in span]
    first: dict[Keyword, Hit] = {}
    settled = set()
    for (keywords, start, end), is_negated in zip(places, negation.negated(marks), strict=True):
        if keywords in settled:
            continue
        skipped = OUT_OF_SCOPE if bisect_right(edges, start) % 2 else NEGATED if is_negated else ""
        if not skipped:
            settled.add(keywords)
        for keyword in keywords:
            if keyword not in first or (first[keyword].skipped and not skipped):
                first[keyword] = Hit(keyword, folded.origin(start), folded.origin(end - 1) + 1, skipped)
    return sorted(first.values(), key=lambda hit: hit.start)


def _scan(text: str, vocabulary: Vocabulary) -> tuple[str, list[Place]]:
    """One mark for each phrase, and the place of each that is a keyword. The longest phrase wins."""
    # Most tokens begin no phrase, so all that is done for every token is left to loops that run in C.
    pieces = TOKEN.split(text)
    tokens, gaps = [*pieces[1::2], "", ""], pieces[::2]
    marks = list(map(vocabulary.marks.get, tokens, repeat("w")))
    begin_phrases = compress(count(), map(vocabulary.openings.__contains__, pairwise(tokens)))
    are_keywords = compress(count(), map({"K", FIGURE}.__contains__, marks))

    places: list[Place] = []
    done = measured = offset = 0
    for first in sorted([*begin_phrases, *are_keywords]):
        if first < done:
            continue
        node, done = _longest(vocabulary.root, tokens, gaps, first)
        if node and done > first + 1:
            marks[first:done] = [node.mark, *[""] * (done - first - 1)]
        if marks[first] not in {"K", FIGURE}:
            continue
        offset += len("".join(pieces[measured : 2 * first + 1]))
        measured = 2 * first + 1
        if node:
            places.append((node.keywords, offset, offset + len("".join(pieces[measured : 2 * done]))))
        elif end := _end_of_uptime_promise(text, offset):
            places.append(((UPTIME,), offset, end))
        marks[first] = "K" if node or end else "w"
    return "".join(marks[:-2]), places


def _longest(root: Node, tokens: list[str], gaps: list[str], at: int) -> tuple[Node | None, int]:
    """The longest phrase that begins at a token, and the token after it."""
    longest, done, node = None, at + 1, root.next.get(tokens[at])
    while node:
        at += 1
        if node.mark:
            longest, done = node, at
        joint = gaps[at]
        if tokens[at] == "\n":
            at += 1
            joint = f"{joint}\n{gaps[at]}"
        node = node.next.get(tokens[at])
        if node and joint not in _PLAIN_JOINTS and not _JOINT.fullmatch(joint):
            break
    return longest, done


def _end_of_uptime_promise(text: str, start: int) -> int | None:
    """The end of a figure such as 99.9%, if its clause is about availability."""
    if figure := _PERCENT.match(text, start):
        before = _CLAUSE_END.split(text[max(0, start - _PROMISE_REACH) : start])[-1]
        after = _CLAUSE_END.split(text[figure.end() : figure.end() + _PROMISE_REACH])[0]
        if any(word in f"{before}%{after}" for word in UPTIME_WORDS):
            return figure.end()
    return None
