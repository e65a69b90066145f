"""BM25. It is worked out here because PostgreSQL's own ranking ignores how rare a word is."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from artifacts.search.analysis import terms_of

T = TypeVar("T")

K1, B = 1.2, 0.75


def weight(holders: float, total: float) -> float:
    """The inverse document frequency of a term that `holders` of `total` texts have."""
    return math.log(1 + (max(total, holders) - holders + 0.5) / (holders + 0.5))


def scores(texts: Sequence[Sequence[str]], weights: Mapping[str, float]) -> list[float]:
    """Scores each text, which is given as its terms."""
    average = sum(map(len, texts)) / max(1, len(texts)) or 1

    def score(terms: Sequence[str]) -> float:
        damping = K1 * (1 - B + B * len(terms) / average)
        counts = Counter(filter(weights.__contains__, terms))
        return sum(weights[term] * count * (K1 + 1) / (count + damping) for term, count in counts.items())

    return [score(terms) for terms in texts]


def most_relevant(items: Sequence[T], text_of: Callable[[T], str], query: str) -> list[T]:
    """Ranks short texts that have no index. Those that share no term with the query are left out."""
    texts, wanted = [_terms_of_a_short_text(text_of(item)) for item in items], set(terms_of(query))
    holders = Counter(term for terms in texts for term in wanted.intersection(terms))
    found = scores(texts, {term: weight(count, len(texts)) for term, count in holders.items()})
    return [items[place] for place in sorted(range(len(items)), key=lambda place: -found[place]) if found[place]]


@lru_cache(maxsize=4000)
def _terms_of_a_short_text(text: str) -> tuple[str, ...]:
    return tuple(terms_of(text))
