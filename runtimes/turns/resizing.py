"""Advice for a small model that must write a file again at another length. It cannot count words."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from artifacts.documents import Document
from artifacts.paths import matches
from runtimes.turns.prompts import Excerpt
from teams.reviews.models import Criterion

_SENTENCE_END = re.compile(r"[。！？]|[.!?](?=\s|$)")


def advice(excerpts: list[Excerpt], criteria: Iterable[Criterion], *, has_tried: bool) -> dict[str, Any]:
    """The prompt's `excerpts`, and the number of `sentences` that each file of the wrong length should have.

    Such a model often copies a text that it is told to shorten. So after one try, it sees only as much as would fit.
    """
    checks = [one.rule for one in criteria if one.rule and (one.rule.min_words or one.rule.max_words)]
    shown, sentences = list(excerpts), {}
    for place, excerpt in enumerate(excerpts):
        path, words = excerpt.artifact.path, Document(excerpt.artifact).word_count
        ends = [end.end() for end in _SENTENCE_END.finditer(excerpt.text)]
        for check in checks:
            least, most = check.min_words or 0, check.max_words or 2 * (check.min_words or 0)
            is_wrong = words < least or (check.max_words and words > most)
            if ends and words and is_wrong and not excerpt.is_cut and matches(path, check.path or ""):
                aim = (max(least, most // 2) + most) / 2
                sentences[path] = max(1, round(len(ends) * aim / words))
                if has_tried and words > most:
                    start = excerpt.text[: min(ends, key=lambda end: abs(end - len(excerpt.text) * aim / words))]
                    shown[place] = replace(excerpt, text=start, length=len(start))
    return {"excerpts": shown, "sentences": list(sentences.items())}
