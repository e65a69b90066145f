"""Opening the pages that a goal's documents cite. The server opens only what a team member could without approval."""

import time
from collections.abc import Sequence

from django.core.files.base import ContentFile
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from artifacts import citations
from artifacts.storage import store
from runtimes.tools import addresses
from runtimes.web import fetching
from teams.goals.models import Goal
from teams.models import Approval, Fetch, Turn
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import Permission
from yaoyao.core.errors import Forbidden, Refusal, ServiceUnavailable
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import without_full_stop

TIMEOUT_FACTOR = 6
"""The time limit for all the pages together, as a multiple of the limit for one page."""


def open_cited(goal: Goal, urls: Sequence[str]) -> None:
    profiles = [
        one for one in goal.topic.team.profiles() if one.offers("fetch_url") and one.is_granted_to(goal.workspace_id)
    ]
    fetches = Fetch.objects.filter(turn__topic=goal.topic_id)
    listed = _addresses(fetches.filter(sha256="", is_for_tracing=False))
    # A page that failed is tried again when a person sets the goal going again.
    tried = _addresses(fetches.filter(~Q(sha256="") | Q(is_for_tracing=True, created_at__gte=goal.generation_began_at)))
    turn = goal.turns.exclude(kind=Turn.Kind.REVIEW).order_by("created_at").last()
    # If no member may fetch pages, a cited address gets a row only if a runtime says that it read the page.
    due = [url for url in urls if not citations.among(url, tried) and (profiles or citations.among(url, listed))]
    deadline = time.monotonic() + TIMEOUT_FACTOR * limits.fetch_seconds
    for count, url in enumerate(due[: 2 * limits.max_cited_pages] if turn else [], 1):
        assert turn
        url = listed.get(citations.among(url, listed) or "", url)
        try:
            limits.enforce(
                "max_cited_pages",
                count if time.monotonic() < deadline else count + limits.max_cited_pages,
                _("{url} was not opened, since too many pages are cited or they took too long").format(url=url),
            )
            address, profile = _allowed(url, turn, profiles)
            page = fetching.fetch(address, profile.private_hosts)
        except ServiceUnavailable:
            raise
        except Refusal as refusal:
            why = without_full_stop(str(refusal).removesuffix(" Do not cite it."))
            turn.fetches.create(urls=[url], is_for_tracing=True, problem=why if url in why else f"{url}: {why}")
        else:
            sha256 = store(ContentFile(page.text.encode())).sha256
            turn.fetches.create(
                urls=list(dict.fromkeys([url, *page.urls])), title=page.title, sha256=sha256, is_for_tracing=True
            )


def _addresses(fetches: QuerySet[Fetch]) -> dict[str, str]:
    return {citations.canonical(url): url for urls in fetches.values_list("urls", flat=True) for url in urls}


def _allowed(url: str, turn: Turn, profiles: list[Profile]) -> tuple[str, Profile]:
    """The URL to open and the profile to use. An agent wrote the document, so a cited URL can leak private material."""
    allowed = Approval.objects.filter(turn__topic=turn.topic_id, tool="fetch_url", decision=Approval.Decision.ALLOW)
    if profiles and any(one.arguments.get("url") == url for one in allowed):
        return url, profiles[0]
    profile = next((one for one in profiles if one.permission("fetch_url") == Permission.ALLOW), None)
    if profile is None:
        raise Forbidden(
            _("the server did not open {url}, because no member may read web pages unasked").format(url=url)
        )
    if not addresses.has_private_material(turn.topic_id, url):
        return url, profile
    if given := addresses.as_given(url, turn):
        return given, profile
    message = _("the server did not open {url}, because no one gave that address and this topic has private material")
    raise Forbidden(message.format(url=url))
