"""A document's sentences and cells, each with what it claims, what it cites and what it is about."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from artifacts.tracing import figures, quotations
from artifacts.tracing.cited import Catalogue, Citations, Cited
from artifacts.tracing.figures import Figure
from artifacts.tracing.passages import Passage, Span, split
from artifacts.tracing.vocabulary import any_of, words_of

_PARTING = re.compile(f"{any_of('parting')}|(?={any_of('comparing')})")
_PRONOUN, _PAIRING = re.compile(rf"\W*{any_of('pronouns')}"), re.compile(any_of("pairing"))
MAX_CONTEXT_CHARS = 600
_LENGTH = re.compile(rf"(?: ?(?:[-–到至]|to|and) ?[\d,]+)?[ -]?{any_of('lengths')}")


@dataclass(frozen=True)
class Clause:
    """The words around one figure."""

    text: str
    so_far: str
    """The clause together with everything before it in the sentence."""


@dataclass
class Sentence:
    passage: Passage
    text: str
    """The sentence's text. For a cell, it includes the row's label and the column's heading."""
    subject: str
    """The text without its figures, preceded by the sentence that it refers back to, if any."""
    figures: list[Figure]
    clauses: dict[Figure, Clause]
    quotations: list[Span]
    cited: Cited

    def __post_init__(self) -> None:
        self.words = words_of(self.subject)


def with_claims(text: str, passages: list[Passage], catalogue: Catalogue) -> Iterator[Sentence]:
    citations = Citations(text, catalogue)
    prose = _blanked(figures.prose_of(text), citations.entries())
    numbered = figures.without_labels(prose)
    for place, passage in enumerate(passages):
        found = list(figures.in_passage(numbered, passage))
        quoted = list(quotations.in_sentence(prose, passage.start, passage.end))
        if not (found or quoted):
            continue
        before, after = (_neighbour(passages, place + step) for step in (-1, 1))
        introduction = before if before and (text[before.end - 1] in ":：" or text[passage.start] == ">") else passage
        credit = after if after and re.match(r"[>\s]*[—–]", text[after.start : after.end]) else passage
        if not (cited := citations.of(*passage.whole)) and quoted:
            cited = citations.of(introduction.start, credit.end)
        around = _blanked(text[introduction.start : credit.end], quoted, introduction.start)
        if not (cited or quotations.names_a_speaker(around)):
            quoted = []
        if found or quoted:
            spans = [(one.number.start, one.number.end) for one in found]
            own = _blanked(prose[passage.start : passage.end], spans, passage.start)
            earlier = prose[before.start : before.end] if before and not passage.table else ""
            lead_in = earlier if _PRONOUN.match(own) or earlier.endswith(("?", "？")) else ""
            subject = f"{lead_in} {_labelled(passage, own)}"
            clauses = {one: _clause(one, passage, own, lead_in) for one in found}
            shown = _labelled(passage, text[passage.start : passage.end])
            yield Sentence(passage, shown, subject, found, clauses, quoted, cited)


def _clause(figure: Figure, passage: Passage, own: str, lead_in: str) -> Clause:
    if passage.table or _PAIRING.search(own):
        return Clause(whole := f"{lead_in} {_labelled(passage, own)}", whole)
    at = figure.number.start - passage.start
    cuts = [found.start() for found in _PARTING.finditer(own)]
    start, end = (
        max((cut for cut in cuts if cut <= at), default=0),
        min((cut for cut in cuts if cut > at), default=len(own)),
    )
    text = own[start:end]
    return Clause(text if words_of(text) else f"{lead_in} {own[:end]}", f"{lead_in} {own[:end]}")


def in_prose(text: str) -> list[Sentence]:
    """Returns the text's sentences with their claims. There are no sources, so every cited URL counts as unread."""
    return list(with_claims(text, split(text), Catalogue([])))


def states_figures(request: str) -> bool:
    """Whether a request states any figure, other than the length of the work that it asks for."""
    found = (figure for sentence in in_prose(request) for figure in sentence.figures)
    return any(not _LENGTH.match(request, figure.number.end) for figure in found)


def _neighbour(passages: list[Passage], place: int) -> Passage | None:
    return passages[place] if 0 <= place < len(passages) and not passages[place].table else None


def _labelled(passage: Passage, own: str) -> str:
    if not (table := passage.table) or passage.row < table.header_rows:
        return own
    label = table.row_label(passage.row) or table.cell(passage.row, 0) if passage.column else ""
    heading = table.column_labels[passage.column]
    labels = (
        one[:MAX_CONTEXT_CHARS] for one in (label.replace(table.cell(passage.row, passage.column), "").strip(), heading)
    )
    return " · ".join(filter(None, [*labels, own]))


def _blanked(text: str, spans: Iterable[Span], offset: int = 0) -> str:
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done : start - offset], " " * (end - start)]
        done = end - offset
    return "".join([*pieces, text[done:]])
