"""The search services that an admin can name. Both answer with `results`, each with `title`, `url` and `content`."""

import asyncio
from typing import Any

import httpx2
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from yaoyao.agents.models import Profile
from yaoyao.agents.tools import TAVILY_URL, Search
from yaoyao.core import pulse
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, storable

MAX_RESULTS = 8


class SearchFailed(Invalid):
    code = "search_failed"


class _Hit(BaseModel):
    url: str = ""
    title: str | None = None
    content: str | None = None


class _Found(BaseModel):
    results: list[_Hit]


def search(profile: Profile, query: str) -> list[dict[str, str]]:
    base = (profile.search_url or TAVILY_URL).rstrip("/").removesuffix("/search")
    request: dict[str, Any] = {"method": "GET", "params": {"q": query, "format": "json"}}
    if profile.search == Search.TAVILY:
        headers = {"Authorization": f"Bearer {profile.search_key}"}
        request = {"method": "POST", "json": {"query": query, "max_results": MAX_RESULTS}, "headers": headers}
    try:
        response = pulse.wait_for(asyncio.wait_for(_send(f"{base}/search", request), limits.fetch_seconds))
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        message = _("The search service cannot be reached ({why}).")
        raise SearchFailed(message.format(why=type(error).__name__), field="search_url") from None
    if response.status_code == 403 and profile.search == Search.SEARXNG:
        raise SearchFailed(_("SearXNG refused. Add json to search.formats in its settings.yml."), field="search_url")
    if response.status_code in {401, 403}:
        raise SearchFailed(_("The search service refused the key."), field="search_key")
    try:
        hits = _Found.model_validate_json(response.content).results
    except ValidationError:
        message = _("The search service gave no list of results (HTTP {status}).")
        raise SearchFailed(message.format(status=response.status_code), field="search_url") from None
    return [result(hit.url, hit.title, hit.content) for hit in hits if hit.url][:MAX_RESULTS]


def result(url: str, title: str | None, snippet: str | None) -> dict[str, str]:
    texts = {"url": url[:2000], "title": one_line(title or "", 200), "snippet": one_line(snippet or "", 400)}
    return {name: storable(text) for name, text in texts.items()}


async def _send(url: str, request: dict[str, Any]) -> httpx2.Response:
    async with httpx2.AsyncClient(timeout=None) as client:
        return await client.request(url=url, **request)
