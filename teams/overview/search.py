"""Search over messages, files and the library, as far as a person or a chat may see them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, get_args
from uuid import UUID

from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.functions import Replace

from artifacts.models import Artifact, SearchText, Tree
from artifacts.search import indexing as file_index
from artifacts.search import queries, snippets
from artifacts.search.corpora import Corpus, Kind
from artifacts.search.queries import Match
from teams.models import Message, Topic
from teams.overview import indexing as message_index
from yaoyao.core import search_terms
from yaoyao.core.actors import Actor

PAGE_SIZE = 30
KINDS: tuple[Kind, ...] = get_args(Kind)
IN_TOPICS: tuple[Kind, ...] = ("message", "file")
TOPICS_SHOWN = 8


@dataclass(frozen=True)
class Hit:
    kind: Kind
    subject: Message | Artifact
    topic: Topic | None
    snippet: str
    pattern: re.Pattern[str]
    """Matches the words to mark."""
    passage: str = ""
    """The whole of the part that a ranked search found."""
    offset: int = 0

    @property
    def number(self) -> int | None:
        return self.subject.number if isinstance(self.subject, Message) else None

    @property
    def path(self) -> str | None:
        return self.subject.path if isinstance(self.subject, Artifact) else None


@dataclass(frozen=True)
class Search:
    workspace_id: UUID
    person: int | None
    """Whose direct chats and private library are searched too."""
    q: str
    kinds: Sequence[Kind] = IN_TOPICS
    topic: UUID | None = None

    @classmethod
    def by(cls, actor: Actor, q: str, kinds: Sequence[Kind], topic: UUID | None = None) -> "Search":
        return cls(actor.workspace_id, actor.user_id, q, kinds, topic)

    def best(self, limit: int, *, messages: Q | None = None, outside: UUID | None = None) -> list[Hit]:
        """The best matches, each with its best passage. They need not have every word, but have each quoted phrase."""
        if not search_terms.terms_in(self.q):
            return []
        self._index_what_is_new()
        corpora = Corpus.seen_by(self.workspace_id, self.person, self.kinds)
        matches = queries.best_of_each(queries.best_passages(corpora, self.q, self.topic))
        ids, phrases = [match.subject_id for match in matches], search_terms.quoted_part(self.q)
        found: dict[UUID, Any] = {}
        for kind in self.kinds if matches else []:
            rows = self._rows(kind, phrases).filter(id__in=ids)
            place = "topic" if kind == "message" else "tree"
            rows = queries.in_places(rows, place, self._trees(kind).exclude(id__in=[outside] if outside else []))
            found |= rows.filter(messages if messages and kind == "message" else Q()).in_bulk()
        visible = [match for match in matches if match.subject_id in found]
        chosen = queries.worth_showing(visible, limit, lambda match: type(found[match.subject_id]))
        topics = _topics_of([found[match.subject_id] for match in chosen])
        texts = queries.texts_of_files(chosen)
        return [
            _ranked_hit(self.q, found[one.subject_id], one, topics, texts.get(one.passage_id) or "") for one in chosen
        ]

    def newest(self, limit: int = PAGE_SIZE, before: datetime | None = None) -> tuple[list[Hit], datetime | None]:
        """What has every word, even inside a longer word, newest first. Also the `before` of the next page, if any."""
        if not search_terms.terms_in(self.q):
            return [], None
        self._index_what_is_new()
        found: list[Any] = []
        for kind in self.kinds:
            rows = self._rows(kind, self.q).filter(**({"created_at__lt": before} if before else {}))
            corpora = Corpus.seen_by(self.workspace_id, self.person, [kind])
            found += queries.narrowed(rows, corpora, self.q, self._trees(kind)).order_by("-created_at")[: limit + 1]
        found.sort(key=lambda one: one.created_at, reverse=True)
        topics, pattern = _topics_of(found), search_terms.pattern_for(self.q)
        shown = _snippets_of(found[:limit], pattern)
        hits = [_hit(one, topics, shown.get(one.id, ""), pattern) for one in found[:limit]]
        return hits, found[limit - 1].created_at if len(found) > limit else None

    def ranked(self, limit: int = PAGE_SIZE) -> list[Hit]:
        """The best matches. A part of a word has no rank, so if there is no match, the newest texts that have it."""
        return self.best(limit) or self.newest(limit)[0]

    @property
    def is_partial(self) -> bool:
        kinds = [kind for kind in self.kinds if kind != "message"]
        return any(queries.in_places(file_index.awaiting_index(), "tree", self._trees(kind)).exists() for kind in kinds)

    def _trees(self, kind: Kind) -> QuerySet[Tree]:
        """The libraries to search, or the trees of the topics, which have the topics' ids."""
        trees = Tree.objects.seen_by(self.workspace_id, self.person).filter(is_library=kind == "library")
        return trees.filter(id=self.topic) if self.topic else trees

    def _rows(self, kind: Kind, words: str) -> QuerySet[Any]:
        if kind != "message":
            files = Artifact.objects.filter(search_text__isnull=False)
            return files.filter(search_terms.holding(words, "path", "search_text__text"))
        # A reader does not see the marks of bold text, and Chinese has no space beside them.
        shown = F("text") if "*" in words else Replace("text", Value("**"), output_field=TextField())
        return Message.objects.alias(shown=shown).filter(search_terms.holding(words, "shown", "detail"))

    def _index_what_is_new(self) -> None:
        for kind in self.kinds:
            if kind == "message":
                waiting = queries.in_places(message_index.awaiting_index(), "topic", self._trees(kind))
                message_index.index(waiting.order_by("-created_at"))
            else:
                file_index.index_a_few(self._trees(kind))


def topics_named(actor: Actor, q: str) -> list[Topic]:
    found = Topic.objects.visible_to(actor).filter(search_terms.holding(q, "title")).select_related("team")
    return list(found.order_by("-created_at")[:TOPICS_SHOWN]) if search_terms.terms_in(q) else []


def _tree_of(subject: Message | Artifact) -> UUID:
    return subject.topic_id if isinstance(subject, Message) else subject.tree_id


def _topics_of(subjects: Sequence[Message | Artifact]) -> dict[UUID, Topic]:
    return Topic.objects.select_related("team").in_bulk(set(map(_tree_of, subjects)))


def _ranked_hit(q: str, subject: Message | Artifact, match: Match, topics: dict[UUID, Topic], passage: str) -> Hit:
    if isinstance(subject, Message):
        passage = message_index.searched_text(subject.text, subject.detail)[match.start : match.end]
    pattern = snippets.pattern_for(q, passage)
    return _hit(subject, topics, snippets.around_most_matches(passage, pattern), pattern, passage, match.start)


def _snippets_of(subjects: Sequence[Message | Artifact], pattern: re.Pattern[str]) -> dict[UUID, str]:
    # The texts come one at a time, since each may have millions of characters.
    stored = SearchText.objects.filter(artifact__in=[one.id for one in subjects]).values_list("artifact", "text")
    said = (
        (one.id, one.detail if pattern.search(one.detail) else one.text) for one in subjects if isinstance(one, Message)
    )
    return {pk: search_terms.snippet(text, pattern) for pk, text in chain(stored.iterator(chunk_size=1), said)}


def _hit(subject: Message | Artifact, topics: dict[UUID, Topic], *shown: Any) -> Hit:
    topic = topics.get(_tree_of(subject))
    return Hit("message" if isinstance(subject, Message) else "file" if topic else "library", subject, topic, *shown)
