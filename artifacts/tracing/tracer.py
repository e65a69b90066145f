"""Finds the place in a source that supports each figure and quotation in a document, or else the closest match."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from artifacts.tracing import labels, passages, quotations, sentences
from artifacts.tracing.cited import Catalogue
from artifacts.tracing.claims import Claim
from artifacts.tracing.evidence import Evidence
from artifacts.tracing.figures import Figure
from artifacts.tracing.large_tables import labels_in
from artifacts.tracing.numbers import Number
from artifacts.tracing.passages import Passage, Span
from artifacts.tracing.sentences import Sentence
from artifacts.tracing.sources import Source, Value
from artifacts.tracing.values import Match, Values, distance
from artifacts.tracing.vocabulary import any_of, words_of
from yaoyao.core.limits import limits
from yaoyao.core.markdown import unmarked
from yaoyao.core.text import one_line
from yaoyao.process import heartbeat

SHOWN_SENTENCE_CHARS = 500
MAX_QUOTATIONS_COMPARED = 20
"""This is limited because finding the nearest passage reads a whole source."""
SAME_ORDER_OF_MAGNITUDE = math.log(10)
_COMPARING = re.compile(any_of("comparing"))
_PROPOSING, _ESTIMATING = re.compile(any_of("proposing")), re.compile(any_of("estimating"))


class Tracer:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.catalogue, self.evidence = Catalogue(sources), Evidence(sources)
        self.finder, self.quotations_compared = quotations.Finder(), 0

    def trace(self, text: str, chosen: list[Passage] | None = None) -> list[Claim]:
        """Returns the claims in a Markdown text, or only in the `chosen` passages, in document order."""
        limits.enforce(
            "max_traced_chars",
            len(text) if chosen is None else sum(one.end - one.start for one in chosen),
            _("The document has too many characters to be traced"),
        )
        found = list(sentences.with_claims(text, passages.split(text) if chosen is None else chosen, self.catalogue))
        count = sum(len(one.figures) + len(one.quotations) for one in found)
        limits.enforce("max_claims", count, _("The document has too many figures to be traced"))
        self._look_up_rows(found)
        claims: list[Claim] = []
        for sentence in found:
            heartbeat.beat()
            search = _Search(self.evidence, sentence)
            claims += (search.claim(text, figure) for figure in sentence.figures)
            claims += (self._quotation(text, sentence, span) for span in sentence.quotations)
        return sorted(claims, key=lambda claim: claim.start)

    def _look_up_rows(self, found: list[Sentence]) -> None:
        tables = [table for source in self.evidence.sources for table in source.large_tables]
        if wanted := tables and set[str]().union(*(labels_in(one.subject) for one in found if one.figures)):
            for table in tables:
                table.look_up(wanted)

    def _quotation(self, text: str, sentence: Sentence, span: Span) -> Claim:
        words, cited = text[slice(*span)], sentence.cited
        facts = {"kind": "quotation", **_place(text, sentence, span)}
        sources = [one for one in self.evidence.sources if one in cited.sources or not cited]
        if excerpt := self.finder.find(words, sources):
            return Claim(**facts, status="traced", evidence=excerpt)
        self.quotations_compared += 1
        compares = cited.sources and self.quotations_compared <= MAX_QUOTATIONS_COMPARED
        nearest = quotations.nearest(words, sources[0]) if compares else None
        return Claim(**facts, status="untraced", nearest=nearest, contradicts=bool(cited.sources), **_problem(sentence))


@dataclass
class _Search:
    """The search for evidence for the figures of one sentence."""

    evidence: Evidence
    sentence: Sentence

    def claim(self, text: str, figure: Figure) -> Claim:
        facts = {"kind": "figure", **_place(text, self.sentence, (figure.number.start, figure.number.end))}
        matches = self._matches[figure]
        if fitting := [match for match in matches if not self._is_about_something_else(figure, match)]:
            return Claim(
                **facts, status="traced", evidence=max(fitting, key=self._fit).value.excerpt(self.sentence.words)
            )
        problem = _problem(self.sentence)
        if matches:
            problem = {"problem": "other_row"}
        elif refused := next(self.evidence.refused.supporting(figure), None):
            problem = {"problem": "typed_constant", "about": refused.value.source.name}
        nearest = self._nearest(figure)
        contradicts = bool(nearest and self._contradicts(figure, nearest))
        return Claim(
            **facts,
            status="untraced",
            nearest=nearest and nearest.excerpt(self.sentence.words),
            contradicts=contradicts,
            **problem,
        )

    @cached_property
    def _matches(self) -> dict[Figure, list[Match]]:
        def supporting(figure: Figure) -> Iterator[Match]:
            found = (match for values in self._places for match in values.supporting(figure, self.evidence.scales))
            return (match for match in found if self._may_use(match.value))

        return {figure: list(supporting(figure)) for figure in self.sentence.figures}

    @cached_property
    def _places(self) -> list[Values]:
        evidence, cited = self.evidence, self.sentence.cited
        stated = (
            [evidence.stated_in(one) for one in sorted(cited.sources, key=lambda one: one.name)]
            if cited
            else [evidence.stated]
        )
        return [evidence.worked_out, Values([*self._in_named_rows, *self._in_large_tables]), *stated]

    def _may_use(self, value: Value) -> bool:
        """Whether the value may support this sentence. A sentence that cites sources may use only those sources."""
        return not self.sentence.cited or not self.sentence.cited.sources.isdisjoint(value.source.origins)

    @cached_property
    def _named_rows(self) -> list[labels.RowKey]:
        rows = self.evidence.rows
        return [key for key in rows.named_by(self.sentence.words) if self._may_use(rows.cells[key][0])]

    @cached_property
    def _in_named_rows(self) -> list[Value]:
        return [value for key in self._named_rows for value in self.evidence.rows.cells[key]]

    @cached_property
    def _in_large_tables(self) -> list[Value]:
        rows = self.evidence.rows_of_large_tables
        found = [value for key in rows.picked_out_by(self.sentence.words) for value in rows.cells[key]]
        for source in (one for one in self.evidence.sources if one.large_tables):
            for table in source.large_tables:
                if text := table.named_by(labels_in(self.sentence.subject)):
                    found += Source(
                        source.name, text, separator=",", rests_on=source.origins, is_returned=True
                    ).values()
        return found

    def _is_about_something_else(self, figure: Figure, match: Match) -> bool:
        """Whether the words around the figure name a cell that has another number, and do not name this one."""
        value, clause = match.value, self.sentence.clauses[figure]
        if value.source.kind not in {"file", "page", "query"} or _is_no_fact(figure, self.sentence):
            return False
        words, rows = words_of(clause.text), self.evidence.rows
        named = [key for key in rows.named_by(words) if self._may_use(rows.cells[key][0])]
        if not named:
            words = words_of(clause.so_far)
            named = [key for key in self._named_rows if key[0].row_words(key[1]) <= words]
            named = named if self._used_rows.isdisjoint(named) else []
        row = labels.row_of(value) if value.is_cell else None
        if row in named:
            is_a_comparison = _COMPARING.search(clause.text)
            return not (is_a_comparison or value.source.method) and rows.has_a_better_column(
                value, words_of(clause.text), self.sentence.words
            )
        alike = (one for key in named for one in rows.cells[key] if one.number.is_percent == value.number.is_percent)
        rivals = [one for one in alike if distance(one, figure.readings[0]) < SAME_ORDER_OF_MAGNITUDE]
        if row:
            own = row[0].row_words(row[1])
            return len(own & words) * 2 < len(own) and any(one.passage.table is row[0] for one in rivals)
        is_unrelated = not any(word.isalpha() for word in value.words & self.sentence.words)
        return bool(rivals) and len(self.sentence.figures) == 1 and is_unrelated

    @cached_property
    def _used_rows(self) -> set[labels.RowKey | None]:
        return {labels.row_of(match.value) for matches in self._matches.values() for match in matches}

    def _fit(self, match: Match) -> tuple[bool, int, bool]:
        value = match.value
        is_only_in_the_request = value.source.kind == "message"
        return (
            not is_only_in_the_request,
            len(value.words & self.sentence.words) + 2 * match.is_exact + 2 * (not value.number.is_bare),
            bool(value.source.method),
        )

    def _nearest(self, figure: Figure) -> Value | None:
        """Returns the value that the author most likely meant.

        The same digits in another unit or with one mistyped digit rank first, and then the cell that the sentence
        names.
        """
        number, words = figure.readings[0], words_of(self.sentence.clauses[figure].so_far)
        named = {*self.evidence.rows.values_in(self._named_rows, words), *self._in_large_tables}
        around = (value for values in self._places for value in values.nearest(number))
        wrongly_placed = {match.value for match in self._matches[figure]}
        near = [
            one
            for one in dict.fromkeys([*around, *self._in_named_rows])
            if self._may_use(one) and not (one.is_a_year or one.source.is_a_count or one in wrongly_placed)
        ]

        def likelihood(value: Value) -> tuple[bool, float]:
            shared = min(len(value.words & words), 4)
            hints = 2 * (value in named) + shared / 4 + bool(value.source.method) / 4
            return _is_a_slip(figure, value) or _has_its_digits(number, value), hints - distance(value, number)

        best = max(near, key=likelihood, default=None)
        farthest = math.inf if self.sentence.cited or best in named else math.log(2)
        return best if best and (likelihood(best)[0] or distance(best, number) < farthest) else None

    def _contradicts(self, figure: Figure, nearest: Value) -> bool:
        if _PROPOSING.search(self.sentence.clauses[figure].so_far):
            return False
        return bool(self.sentence.cited.sources) or (
            _is_a_slip(figure, nearest) and not _is_no_fact(figure, self.sentence)
        )


def _is_no_fact(figure: Figure, sentence: Sentence) -> bool:
    so_far = sentence.clauses[figure].so_far
    return bool(_PROPOSING.search(so_far) or _ESTIMATING.search(so_far))


def _has_its_digits(number: Number, value: Value) -> bool:
    ours, theirs = (f"{one.digits:.15g}".replace(".", "").strip("0") for one in (number, value.number))
    return len(ours) >= 3 and ours == theirs and number.is_percent == value.number.is_percent


def _is_a_slip(figure: Figure, value: Value) -> bool:
    """Whether the figure has five digits or more, and differs from the value by one digit or by two swapped digits."""
    ours, theirs = (f"{round(one.digits / figure.number.step)}" for one in (figure.number, value.number))
    if len(ours) != len(theirs) or len(ours.rstrip("0")) < 5:
        return False
    different = [(mine, other) for mine, other in zip(ours, theirs, strict=True) if mine != other]
    return len(different) == 1 or (len(different) == 2 and different[0] == different[1][::-1])


def _place(text: str, sentence: Sentence, span: Span) -> dict[str, Any]:
    start, end = span
    lead_in = 0 if sentence.passage.table else max(0, start - sentence.passage.start - SHOWN_SENTENCE_CHARS // 2)
    shown = "…" * bool(lead_in) + one_line(unmarked(sentence.text[lead_in:]), SHOWN_SENTENCE_CHARS)
    return {"text": text[start:end], "start": start, "end": end, "sentence": shown}


def _problem(sentence: Sentence) -> dict[str, Any]:
    if unread := sentence.cited.unread:
        return {"problem": "cited_unread", "about": ", ".join(unread)}
    return {"problem": "not_in_cited", "about": sentence.cited.names} if sentence.cited else {"problem": "absent"}
