"""Search over messages and files, in the chats that a person may see."""

import re
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import F, QuerySet, TextField, Value
from django.db.models.functions import Replace

from artifacts import indexing
from artifacts.models import Artifact
from teams.models import Message, Topic
from yaoyao.core import search_terms
from yaoyao.core.actors import Actor
from yaoyao.core.limits import MB

PAGE_SIZE = 30
KINDS = ("message", "file")
READ_AT_ONCE = 5
TOPICS_SHOWN = 8


@dataclass(frozen=True)
class Hit:
    kind: str
    id: UUID
    topic: Topic
    author_name: str
    created_at: datetime
    snippet: str
    number: int | None = None
    path: str | None = None


def search(
    actor: Actor,
    q: str,
    *,
    kind: str = "",
    topic: UUID | None = None,
    before: datetime | None = None,
    limit: int = PAGE_SIZE,
) -> tuple[list[Hit], datetime | None]:
    """The hits, newest first, and the `before` value for the next page if there is one."""
    if not search_terms.terms_in(q):
        return [], None
    topics = Topic.objects.visible_to(actor).filter(**({"id": topic} if topic else {}))
    older = {"created_at__lt": before} if before else {}
    found: list[Message | Artifact] = []
    if kind != "file":
        # A reader does not see the marks of bold text, and Chinese has no space beside them.
        messages = Message.objects.alias(
            shown=F("text") if "*" in q else Replace("text", Value("**"), output_field=TextField())
        )
        messages = messages.filter(search_terms.holding(q, "shown", "detail"), topic__in=topics, **older)
        found += messages.order_by("-created_at")[: limit + 1]
    if kind != "message":
        # Index small files now, so that a new file is found at once. A large import is left to the background task.
        indexing.index(_unread_files(actor).filter(size_bytes__lte=MB), READ_AT_ONCE)
        files = Artifact.objects.filter(tree__in=topics.values("tree"), search_text__isnull=False, **older)
        files = files.filter(search_terms.holding(q, "path", "search_text__text")).select_related("search_text")
        found += files.order_by("-created_at")[: limit + 1]
    found.sort(key=lambda one: one.created_at, reverse=True)

    places, pattern = topics.select_related("team").in_bulk(set(map(_topic_of, found))), search_terms.pattern_for(q)
    hits = [_hit(one, places[_topic_of(one)], pattern) for one in found[:limit] if _topic_of(one) in places]
    return hits, found[limit - 1].created_at if len(found) > limit else None


def topics_named(actor: Actor, q: str) -> list[Topic]:
    found = Topic.objects.visible_to(actor).filter(search_terms.holding(q, "title")).select_related("team")
    return list(found.order_by("-created_at")[:TOPICS_SHOWN]) if search_terms.terms_in(q) else []


def is_partial(actor: Actor) -> bool:
    return _unread_files(actor).exists()


def _unread_files(actor: Actor) -> QuerySet[Artifact]:
    return indexing.awaiting_index().filter(tree__in=Topic.objects.visible_to(actor).values("tree"))


def _topic_of(found: Message | Artifact) -> UUID:
    return found.topic_id if isinstance(found, Message) else found.tree_id


def _hit(found: Message | Artifact, topic: Topic, pattern: re.Pattern[str]) -> Hit:
    facts = found.id, topic, found.author_name, found.created_at
    if isinstance(found, Message):
        return Hit(
            "message",
            *facts,
            search_terms.snippet(found.detail if pattern.search(found.detail) else found.text, pattern),
            number=found.number,
        )
    return Hit("file", *facts, search_terms.snippet(found.search_text.text, pattern), path=found.path)
