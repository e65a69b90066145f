"""Whether opening an address could carry private material out. An agent can put anything into one that it makes up."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any
from urllib.parse import unquote

from django.db.models import QuerySet

from artifacts.documents import CANNOT_READ, Document
from artifacts.storage import open_blob
from runtimes.tools.servers import SEPARATOR
from runtimes.web.fetching import is_listed
from teams.goals.models import Goal
from teams.models import Approval, Fetch, Message, Turn
from yaoyao.agents.models import Profile
from yaoyao.core import pulse
from yaoyao.core.limits import limits

MAX_UPLOADS_READ = 20
_ADDRESS_BEGINS = r"(?:(?<=://)|(?<![\w./@-]))(?:www\.)?"
_ADDRESS_ENDS = r"""(?:/?[.,;:!?*_]*(?:$|[\s#<>()\[\]"'`|，。；）”])|[^\x00-\x7f])"""


def needs_approval(url: str, turn: Turn, profile: Profile) -> bool:
    return _has_private_material(url, turn, profile) and not was_given(url, turn)


def _has_private_material(url: str, turn: Turn, profile: Profile) -> bool:
    """An upload or a tool server's answer; or a page from a private host, unless the address is on one too."""
    if turn.topic.tree.artifacts.uploads().exists():
        return True
    if _turns_of(turn).filter(steps__data__call__name__icontains=SEPARATOR).exists():
        return True
    opened = Fetch.objects.filter(turn__topic=turn.topic_id).values_list("urls", flat=True)
    return any(_is_private(urls[-1], profile) for urls in opened) and not _is_private(url, profile)


def _is_private(url: str, profile: Profile) -> bool:
    try:
        return is_listed(url, profile.private_hosts)
    except ValueError:
        return False


def was_given(url: str, turn: Turn) -> bool:
    """Whether the whole address stands in something that no agent wrote. Its fragment is never sent."""
    bare = re.sub(r"^(https?://)?(www\.)?", "", unquote(url.partition("#")[0]), flags=re.IGNORECASE).removesuffix("/")
    host, slash, rest = bare.partition("/")
    whole = re.compile(f"{_ADDRESS_BEGINS}(?i:{re.escape(host)}){re.escape(slash + rest)}{_ADDRESS_ENDS}", re.ASCII)
    texts = chain(_said_by_people(turn), _found_by_searches(turn), _opened_pages(turn), _uploads(turn))
    return any(whole.search(unquote(text)) for text in texts)


def _said_by_people(turn: Turn) -> Iterator[str]:
    goal = Goal.objects.filter(topic=turn.topic_id).first()
    if goal and goal.is_hosted:
        # A runtime is given the person's words as its objective.
        yield goal.request
    topics = {turn.topic_id, goal and goal.origin_id} - {None}
    yield from Message.objects.filter(topic__in=topics, author_kind="person").values_list("text", flat=True)
    yield from Approval.objects.filter(turn__topic=turn.topic_id).values_list("answer", flat=True)


def _found_by_searches(turn: Turn) -> Iterator[str]:
    searches = _turns_of(turn).filter(steps__data__call__name="web_search")
    for results in searches.values_list("steps__data__result__results", flat=True):
        yield from (result["url"] for result in results or [])


def _opened_pages(turn: Turn) -> Iterator[str]:
    for fetch in Fetch.objects.filter(turn__topic=turn.topic_id).order_by("-created_at"):
        pulse.beat()
        yield from fetch.urls
        with open_blob(fetch.sha256) as page:
            yield page.read().decode()


def _uploads(turn: Turn) -> Iterator[str]:
    for file in turn.topic.tree.artifacts.uploads().order_by("-created_at")[:MAX_UPLOADS_READ]:
        pulse.beat()
        try:
            yield Document(file).isolated_opening_text(limits.max_searched_chars)
        except CANNOT_READ:
            continue


def _turns_of(turn: Turn) -> QuerySet[Any]:
    return Turn.objects.filter(topic=turn.topic_id)
