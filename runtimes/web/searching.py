"""The search services that an admin can name. Both answer with `results`, each with `title`, `url` and `content`."""

import asyncio
from typing import Any

import httpx2
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from yaoyao.agents.models import Profile
from yaoyao.agents.tools import TAVILY_URL, Search
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.private_hosts import certificates
from yaoyao.core.text import one_line, storable
from yaoyao.process import heartbeat

MAX_RESULTS = 8


class SearchFailed(Invalid):
    code = "search_failed"


class _Hit(BaseModel):
    url: str = ""
    title: str | None = None
    content: str | None = None


class _Found(BaseModel):
    results: list[_Hit]
    unresponsive_engines: list[list[Any]] = []
    """The engines that SearXNG reports as failing, each with its name and what went wrong."""


def search(profile: Profile, query: str) -> list[dict[str, str]]:
    base = (profile.search_url or TAVILY_URL).rstrip("/").removesuffix("/search")
    request: dict[str, Any] = {"method": "GET", "params": {"q": query, "format": "json"}}
    if profile.search == Search.TAVILY:
        headers = {"Authorization": f"Bearer {profile.search_key}"}
        request = {"method": "POST", "json": {"query": query, "max_results": MAX_RESULTS}, "headers": headers}
    try:
        response = heartbeat.wait_for(asyncio.wait_for(_send(f"{base}/search", request), limits.fetch_seconds))
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        message = _("The search service cannot be reached ({why}).")
        raise SearchFailed(message.format(why=type(error).__name__), field="search_url") from None
    if response.status_code == 403 and profile.search == Search.SEARXNG:
        raise SearchFailed(_("SearXNG refused. Add json to search.formats in its settings.yml."), field="search_url")
    if response.status_code in {401, 403}:
        raise SearchFailed(_("The search service refused the key."), field="search_key")
    if response.status_code in {432, 433}:
        raise SearchFailed(_("Tavily's plan, or its limit for this key, is used up."), field="search_key")
    if response.status_code == 429:
        raise SearchFailed(_("The search service is limiting requests. Try again later."), field="search_url")
    try:
        found = _Found.model_validate_json(response.content)
    except ValidationError:
        message = _("The search service gave no list of results (HTTP {status}).")
        raise SearchFailed(message.format(status=response.status_code), field="search_url") from None
    if found.unresponsive_engines and not found.results:
        failures = one_line(", ".join(": ".join(map(str, engine[:2])) for engine in found.unresponsive_engines), 300)
        message = _("SearXNG found nothing, because its engines did not answer ({failures}).")
        raise SearchFailed(message.format(failures=storable(failures)), field="search_url")
    return [result(hit.url, hit.title, hit.content) for hit in found.results if hit.url][:MAX_RESULTS]


def result(url: str, title: str | None, snippet: str | None) -> dict[str, str]:
    texts = {"url": url[:2000], "title": one_line(title or "", 200), "snippet": one_line(snippet or "", 400)}
    return {name: storable(text) for name, text in texts.items()}


async def _send(url: str, request: dict[str, Any]) -> httpx2.Response:
    async with httpx2.AsyncClient(timeout=None, verify=certificates()) as client:
        return await client.request(url=url, **request)
