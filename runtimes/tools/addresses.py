"""Whether opening a URL could leak private material. An agent can put anything into a URL that it makes up."""

import re
from collections.abc import Iterator
from itertools import chain
from urllib.parse import unquote
from uuid import UUID

from django.db.models import Q, QuerySet

from artifacts.documents import Document
from artifacts.formats import CANNOT_READ
from artifacts.models import Artifact
from artifacts.storage import open_blob
from runtimes.tools.servers import SEPARATOR
from teams.goals.models import Goal
from teams.knowledge.scope import Scope, sources_read_in
from teams.models import Approval, Fetch, Message, Topic, Turn
from yaoyao.core.limits import limits
from yaoyao.core.private_hosts import is_listed
from yaoyao.process import heartbeat

MAX_UPLOADS_READ = 20
_BEGINNING = r"(?:(?<![\w./@-])(https?://)?(?:www\.)?)"
_CHARACTER = r"""[^\s#<>()\[\]"`|，。；、（）“”]"""
_REST = rf"(?:{_CHARACTER}|\({_CHARACTER}*\))*"
# In an upload, the next cell or Chinese word may follow a URL with no space, and that text must stay private.
_REST_IN_AN_UPLOAD = r"""[^\s#<>()\[\]"`|,;\x80-\U0010ffff]*"""


def related_topics(topic_id: UUID) -> QuerySet[Topic]:
    """A chat and all the tasks that it led to count as one topic, since their agents pass text between them."""
    found, new = set[UUID](), {topic_id}
    while new:
        found |= new
        tasks = Goal.objects.filter(Q(topic__in=new) | Q(origin__in=new)).values_list("topic", "origin")
        new = {topic for pair in tasks for topic in pair if topic} - found
    return Topic.objects.filter(id__in=found)


def has_private_material(topic_id: UUID, url: str = "") -> bool:
    """Whether the topic has private material: an upload, knowledge, a tool server's answer, or a private page.

    A page from a private host does not count if `url` is on a private host too.
    """
    topics = related_topics(topic_id)
    if topics.filter(had_private_material=True).exists() or _has_knowledge(topics):
        return True
    if Artifact.objects.filter(tree__in=topics.values("tree")).uploads().exists():
        return True
    if Turn.objects.filter(topic__in=topics, steps__data__call__name__icontains=SEPARATOR).exists():
        return True
    opened = Fetch.objects.filter(turn__topic__in=topics).values_list("urls", "turn__agent__profile__private_hosts")
    return any(_is_listed(urls[-1], hosts) and not _is_listed(url, hosts) for urls, hosts in opened)


def as_given(url: str, turn: Turn) -> str | None:
    """The URL as it is spelled in a source that no agent wrote, or None.

    An agent's own spelling could leak data too.
    """
    wanted = _comparable(url)
    host = re.escape(re.split("[/?]", wanted)[0])
    texts = chain(_said_by_people(turn), _found_by_searches(turn), _opened_pages(turn))
    for rest, sources in [(_REST, texts), (_REST_IN_AN_UPLOAD, _uploads(turn))]:
        address = re.compile(f"{_BEGINNING}{host}{rest}", re.ASCII | re.IGNORECASE)
        for found in chain.from_iterable(map(address.finditer, sources)):
            # Punctuation or Chinese text may follow an address with no space between.
            for given in (found[0], found[0].rstrip(".,;:!?*_'"), re.split(r"[^\x00-\x7f]", found[0])[0]):
                if _comparable(given) == wanted:
                    return given if found[1] or not url.startswith("http://") else f"http://{given}"
    return None


def _has_knowledge(topics: QuerySet[Topic]) -> bool:
    """Whether their agents are shown memories or the names of library files, or have read in another topic."""
    for topic in topics.select_related("team__workspace__sponsor", "works_for__team"):
        scope = Scope(topic.team.workspace.sponsor_or_self, topic.works_for or topic)
        if scope.topic.readings.exists() or scope.library().exists() or scope.memories():
            return True
    return False


def _comparable(url: str) -> str:
    """Normalise a URL by dropping the parts that do not distinguish one page from another."""
    host, slash, rest = re.sub(r"^(https?://)?(www\.)?", "", url.partition("#")[0], flags=re.IGNORECASE).partition("/")
    return (host.lower() + slash + unquote(rest)).removesuffix("/")


def _is_listed(url: str, private_hosts: list[str]) -> bool:
    try:
        return is_listed(url, private_hosts)
    except ValueError:
        return False


def _said_by_people(turn: Turn) -> Iterator[str]:
    goal = Goal.objects.filter(topic=turn.topic_id).first()
    if goal:
        yield from goal.strategy.forwarded_words(goal)
    topics = {turn.topic_id, goal and goal.origin_id} - {None}
    yield from Message.objects.filter(topic__in=topics, author_kind="person").values_list("text", flat=True)
    yield from Approval.objects.filter(turn__topic=turn.topic_id).values_list("answer", flat=True)


def _found_by_searches(turn: Turn) -> Iterator[str]:
    searches = Turn.objects.filter(topic=turn.topic_id, steps__data__call__name="web_search")
    for results in searches.values_list("steps__data__result__results", flat=True):
        yield from (result["url"] for result in results or [])


def _opened_pages(turn: Turn) -> Iterator[str]:
    for fetch in Fetch.objects.filter(turn__topic=turn.topic_id).exclude(sha256="").order_by("-created_at"):
        heartbeat.beat()
        yield fetch.urls[-1]
        with open_blob(fetch.sha256) as page:
            yield page.read().decode()


def _uploads(turn: Turn) -> Iterator[str]:
    uploads = turn.topic.tree.artifacts.uploads().order_by("-created_at")[:MAX_UPLOADS_READ]
    for file in [*uploads, *sources_read_in(turn.topic.works_for_id or turn.topic_id)[:MAX_UPLOADS_READ]]:
        heartbeat.beat()
        try:
            yield Document(file).read(limits.max_searched_chars)
        except CANNOT_READ:
            continue
