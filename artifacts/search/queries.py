"""The two ways to search the index. Each reads a bounded number of rows, unless the query has only a letter or two."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar
from uuid import UUID

from django.core.cache import cache
from django.db.models import Count, Exists, F, Max, Min, Model, OuterRef, QuerySet, TextField
from django.db.models.functions import Substr

from artifacts.search import analysis, engines, ranking
from artifacts.search.corpora import Corpus
from artifacts.search.models import Passage
from yaoyao.core import search_terms

M = TypeVar("M", bound=Model)

MAX_POSTINGS = 400
"""How many passages are read for one term. A term that more have is common, and counts for little."""
MAX_TERMS = 40
MAX_SCORED = 120
MAX_CONJUNCTIONS = 4
LEAST_SHARE_OF_THE_BEST = 0.25
STATISTICS_SECONDS = 300


@dataclass(frozen=True)
class Match:
    passage_id: int
    subject_id: UUID
    """The message's id, or the file's."""
    start: int
    end: int
    score: float
    terms_found: int


@dataclass(frozen=True)
class _Extent:
    count: int
    first_id: int
    last_id: int

    def holders(self, postings: list[int]) -> float:
        """How many passages have a term. For a common term, that is estimated from how far back its postings reach."""
        if len(postings) < MAX_POSTINGS:
            return len(postings)
        newest = max(self.last_id, postings[0])
        return len(postings) * (newest - self.first_id + 1) / (newest - postings[-1] + 1)


def best_passages(corpora: Sequence[Corpus], query: str, tree_id: UUID | None = None) -> list[Match]:
    """The passages that best answer the query, best first. The caller checks that each subject may still be seen."""
    terms = list(dict.fromkeys(analysis.terms_of(query)))[:MAX_TERMS]
    corpora, extent = _in_use(corpora) if terms else ([], None)
    if not (corpora and extent):
        return []

    def holding(*wanted: str, limit: int = MAX_POSTINGS) -> list[int]:
        return engines.matching([corpus.term_tokens(wanted) for corpus in corpora], limit, tree_id)

    postings = {term: found for term in terms if (found := holding(term))}
    weights = {term: ranking.weight(extent.holders(found), extent.count) for term, found in postings.items()}
    held: defaultdict[int, set[str]] = defaultdict(set)
    for term, found in postings.items():
        for passage_id in found:
            held[passage_id].add(term)
    # Only the newest postings of a common term were read. An older passage is found by having several such terms.
    common = sorted((term for term in postings if len(postings[term]) == MAX_POSTINGS), key=lambda term: -weights[term])
    for size in range(2, min(len(common), MAX_CONJUNCTIONS + 1) + 1):
        for passage_id in (found := holding(*common[:size])):
            held[passage_id].update(common[:size])
        if len(found) < MAX_SCORED // 4:
            break
    likely = heapq.nlargest(MAX_SCORED, held, key=lambda one: (sum(weights[term] for term in held[one]), one))
    tokens = (zip(corpus.term_tokens(weights), weights.values(), strict=True) for corpus in corpora)
    return _scored(likely, {token: weight for pairs in tokens for token, weight in pairs})


def best_of_each(matches: Sequence[Match]) -> list[Match]:
    """The best passage of each subject."""
    best: dict[UUID, Match] = {}
    for match in matches:
        best.setdefault(match.subject_id, match)
    return list(best.values())


def worth_showing(matches: Sequence[Match], limit: int, kind_of: Callable[[Match], type]) -> list[Match]:
    """The best matches, without those far behind. Files and messages each keep a third of the places.

    Short messages score higher than documents, and would otherwise crowd out the answer to a question that they repeat.
    """
    by_kind: defaultdict[type, list[Match]] = defaultdict(list)
    for match in matches:
        peers = by_kind[kind_of(match)]
        if not peers or match.score >= peers[0].score * LEAST_SHARE_OF_THE_BEST:
            peers.append(match)
    reserved = [match for peers in by_kind.values() for match in peers[: limit // 3]]
    ranked = sorted(chain(*by_kind.values()), key=lambda match: (match not in reserved, -match.score))
    return sorted(ranked[:limit], key=lambda match: -match.score)


def texts_of_files(matches: Sequence[Match]) -> dict[int, str]:
    """The text of each passage that is in a file, by the passage's id."""
    text = Substr("artifact__search_text__text", F("start") + 1, F("end") - F("start"), output_field=TextField())
    return dict(Passage.objects.filter(id__in=[match.passage_id for match in matches]).values_list("id", text))


def narrowed(rows: QuerySet[M], corpora: Sequence[Corpus], query: str, places: QuerySet) -> QuerySet[M]:
    """Narrows messages or files to those in `places` that may hold every word of the query, even inside longer words.

    The caller filters them by their text, and takes the newest.
    """
    place, subject = ("topic", "message") if corpora[0].kind == "message" else ("tree", "artifact")
    words = " ".join(search_terms.terms_in(query))
    alternatives = [corpus.fragment_tokens(words)[:MAX_TERMS] for corpus in corpora]
    if not alternatives[0]:
        # One or two letters have no fragments, so every row is read.
        return rows.filter(**{f"{place}__in": places.values("id")})
    rows = in_places(rows, place, places)
    if len(found := engines.matching(alternatives, MAX_POSTINGS)) == MAX_POSTINGS:
        # So many rows match that reading from the newest soon fills a page.
        return rows
    indexed = Passage.objects.filter(id__in=found).values_list(subject)
    waiting = rows.model._base_manager.filter(is_indexed=False).order_by().values_list("id")
    return rows.filter(id__in=indexed.union(waiting, all=True))


def in_places(rows: QuerySet[M], field: str, places: QuerySet) -> QuerySet[M]:
    """Like `field__in=places`, which would lead the database to read all the rows of those places."""
    return rows.filter(Exists(places.filter(id=OuterRef(field))))


def _scored(passage_ids: list[int], weights: dict[str, float]) -> list[Match]:
    passages = Passage.objects.filter(id__in=passage_ids).order_by("-id")
    rows = list(passages.values_list("id", "artifact", "message", "start", "end", "terms"))
    scores = ranking.scores([terms.split() for *_subject, terms in rows], weights)
    matches = (
        Match(passage_id, artifact or message, start, end, score, len(weights.keys() & terms.split()))
        for (passage_id, artifact, message, start, end, terms), score in zip(rows, scores, strict=True)
    )
    return sorted(matches, key=lambda match: -match.score)


def _in_use(corpora: Sequence[Corpus]) -> tuple[list[Corpus], _Extent | None]:
    """The corpora that hold anything, and their extent together."""
    extents = {corpus: extent for corpus in corpora if (extent := _extent_of(corpus)).count}
    if not extents:
        return [], None
    each = extents.values()
    whole = _Extent(sum(one.count for one in each), min(one.first_id for one in each), max(one.last_id for one in each))
    return list(extents), whole


def _extent_of(corpus: Corpus) -> _Extent:
    # Counting takes longer the more there is, and a large count need not be exact.
    if not (found := cache.get(key := f"corpus:{corpus.key}")):
        passages = Passage.objects.filter(corpus=corpus.key)
        found = passages.aggregate(count=Count("id"), first_id=Min("id"), last_id=Max("id"))
        if found["count"] > MAX_POSTINGS:
            cache.set(key, found, STATISTICS_SECONDS)
    return _Extent(**found)
