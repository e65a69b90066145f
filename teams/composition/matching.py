"""Finding a vocabulary's keywords in a text, in one pass."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from teams.composition import negation, scope
from teams.composition.folding import Folded
from teams.composition.vocabulary import AVAILABILITY, TOKEN, Keyword, Vocabulary, data, split

NEGATED, OUT_OF_SCOPE = "negated", "out_of_scope"
UPTIME = Keyword(AVAILABILITY, "uptime promise")

# What may stand between the words of one phrase: "ci/cd", "next.js", "don't", or a line that wraps.
_JOINT = re.compile(r"[^\S\n]{0,4}(?:\n[^\S\n]{0,8})?|[-‐-–_.'’]\n?| ?[/&] ?")
_PERCENT = re.compile(r"99(?:\.\d{1,6})? ?%")
_PROMISE_REACH = 40
_PUNCTUATION = {",": ",", "、": "|", ":": ":", "|": ":", "\n": "\n", **dict.fromkeys(".;!?。", ".")}


class Hit(NamedTuple):
    keyword: Keyword
    start: int
    end: int
    skipped: str = ""
    """Why it does not count, if it does not."""


def find(text: str, vocabulary: Vocabulary) -> list[Hit]:
    """Each keyword once, in the text's order: at the first place where it counts, or else where it was skipped."""
    folded = Folded(text)
    marks, places = _scan(folded.text, vocabulary)
    edges = [edge for span in scope.excluded(folded.text) for edge in span]
    first: dict[Keyword, Hit] = {}
    for (keywords, start, end), is_negated in zip(places, negation.negated(marks), strict=True):
        skipped = OUT_OF_SCOPE if bisect_right(edges, start) % 2 else NEGATED if is_negated else ""
        for keyword in keywords:
            if keyword not in first or (first[keyword].skipped and not skipped):
                first[keyword] = Hit(keyword, folded.origin(start), folded.origin(end - 1) + 1, skipped)
    return sorted(first.values(), key=lambda hit: hit.start)


def _scan(text: str, vocabulary: Vocabulary) -> tuple[str, list[tuple[tuple[Keyword, ...], int, int]]]:
    """One mark for each phrase, and the place of each that is a keyword. The longest phrase wins."""
    marks, places = [], []
    known, promises = vocabulary.root.next, dict(_uptime_promises(text))
    done = 0
    for token in TOKEN.finditer(text):
        start = token.start()
        if start < done:
            continue
        word, longest = token[0], None
        node, done = known.get(word), token.end()
        end = done
        while node:
            if node.mark:
                longest, done = node, end
            following = node.next and TOKEN.search(text, end)
            if following and following[0] == "\n":
                following = TOKEN.search(text, following.end())
            if not (following and (node := node.next.get(following[0]))):
                break
            if not _JOINT.fullmatch(text, end, following.start()):
                break
            end = following.end()

        if longest:
            marks.append(longest.mark or "")
            if longest.keywords:
                places.append((longest.keywords, start, done))
        elif start in promises:
            done = promises[start]
            marks.append("K")
            places.append(((UPTIME,), start, done))
        else:
            marks.append(_PUNCTUATION.get(word) or ("w" if word < "\u3040" else "c"))
    return "".join(marks), places


def _uptime_promises(text: str) -> Iterator[tuple[int, int]]:
    """A figure such as 99.9% in a clause that speaks of availability."""
    words = split(data("grammar")["uptime"])
    for figure in _PERCENT.finditer(text):
        before = re.split(r"[,;。\n]|\. ", text[max(0, figure.start() - _PROMISE_REACH) : figure.start()])[-1]
        after = re.split(r"[,;。\n]|\. ", text[figure.end() : figure.end() + _PROMISE_REACH])[0]
        if any(word in f"{before}%{after}" for word in words):
            yield figure.span()
