"""Fetching a page through pydantic-ai's guard, which checks the resolved address at every redirect."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any
from urllib.parse import urlsplit

import httpx2
from django.conf import settings

from runtimes.web import pages
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, storable
from yaoyao.process import heartbeat

MAX_REFRESHES = 3
FAKE_ADDRESSES: Any = ip_network("198.18.0.0/15")
"""Clash and proxies like it answer every name with one of these, and connect by the name."""


class FetchFailed(Invalid):
    code = "fetch_failed"


class PrivateAddress(FetchFailed):
    code = "private_address"
    message = "{url} is, or leads to, a private address that no admin has listed, so it was not fetched."


@dataclass(frozen=True)
class Page:
    urls: list[str]
    title: str
    text: str


def fetch(url: str, private_hosts: Sequence[str]) -> Page:
    urls = [url]
    address = url if "://" in url else f"https://{url}"
    for _hop in range(MAX_REFRESHES + 1):
        response = _download(address, private_hosts, urls)
        media_type = response.headers.get("Content-Type", "text/html").partition(";")[0].strip().lower()
        content = pages.read(urls[-1], media_type, response.charset_encoding, response.content)
        if not content.leads_to.startswith(("http://", "https://")) or content.leads_to in urls:
            break
        # As with a redirect, a listed host leads only to listed hosts, and no other host leads to one.
        if not is_listed(address, private_hosts):
            private_hosts = []
        elif not is_listed(content.leads_to, private_hosts):
            raise _not_followed(url, content.leads_to)
        address = content.leads_to
    title, text = content.title, content.text
    if not text.strip():
        raise FetchFailed(f"{url} gave no text. It may need JavaScript. Do not cite it.")
    return Page(list(dict.fromkeys(urls)), one_line(storable(title), 200), storable(text))


def is_listed(url: str, private_hosts: Sequence[str]) -> bool:
    parts = urlsplit(url)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    listed = (urlsplit(f"//{host}") for host in private_hosts)
    return any(one.hostname == parts.hostname and one.port in {None, port} for one in listed)


def _not_followed(url: str, target: str) -> PrivateAddress:
    return PrivateAddress(f"{url} redirects to {target}, which no admin has listed, so it was not followed.")


def _admit_fake_addresses() -> None:
    """The library has no setting for one more public network, so this changes its list of exceptions."""
    from pydantic_ai import _ssrf

    others = tuple(network for network in _ssrf._PRIVATE_NETWORK_EXCEPTIONS if network != FAKE_ADDRESSES)
    _ssrf._PRIVATE_NETWORK_EXCEPTIONS = (*others, *[FAKE_ADDRESSES] * settings.PROXY_GIVES_FAKE_ADDRESSES)


def _download(url: str, private_hosts: Sequence[str], visited: list[str]) -> httpx2.Response:
    # Its public tool hands over text only, decoded without regard to a page's <meta charset>.
    from pydantic_ai._ssrf import OutgoingRequest, safe_download

    def before_each_hop(request: OutgoingRequest) -> None:
        # The library's leave for private addresses covers every hop, so each must be listed.
        if is_private and not is_listed(request.url, private_hosts):
            raise _not_followed(url, request.url)
        visited.append(request.url)

    _admit_fake_addresses()
    try:
        is_private = is_listed(url, private_hosts)
        download = safe_download(
            url,
            allow_local=is_private,
            timeout=limits.fetch_seconds,
            headers={"Accept": "text/html, text/markdown, */*;q=0.8"},
            max_bytes=limits.max_fetch_bytes,
            per_request_headers=before_each_hop,
        )
        return heartbeat.wait_for(asyncio.wait_for(download, limits.fetch_seconds))
    except (TimeoutError, httpx2.TimeoutException):
        raise limits.exceeded("fetch_seconds", f"{url} took too many seconds") from None
    except (ValueError, httpx2.InvalidURL, httpx2.HTTPError) as error:
        if re.search(r"IP address \(198\.1[89]\.", str(error)):
            raise PrivateAddress(
                f"{url} has an address of the kind that some proxies make up, so it was not fetched. "
                "If this server is behind one, an admin can set YAOYAO_PROXY_GIVES_FAKE_ADDRESSES=true."
            ) from None
        if "private/internal IP address" in str(error) or "cloud metadata" in str(error):
            raise PrivateAddress(url=url) from None
        raise FetchFailed(one_line(storable(f"{url} could not be fetched: {error}".partition("\n")[0]), 400)) from None
