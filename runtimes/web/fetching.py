"""Fetching a page for an agent. The address is checked again at every redirect."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import httpx2

from runtimes.web import pages
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.private_hosts import NotPublic, certificates, is_listed, resolve
from yaoyao.core.text import one_line, storable
from yaoyao.process import heartbeat

MAX_REFRESHES = 3
MAX_REDIRECTS = 10
HEADERS = {"Accept": "text/html, text/markdown, */*;q=0.8", "Accept-Encoding": "gzip", "User-Agent": "Yaoyao"}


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


def _not_followed(url: str, target: str) -> PrivateAddress:
    return PrivateAddress(f"{url} redirects to {target}, which no admin has listed, so it was not followed.")


def _download(url: str, private_hosts: Sequence[str], visited: list[str]) -> httpx2.Response:
    try:
        return heartbeat.wait_for(asyncio.wait_for(_follow(url, private_hosts, visited), limits.fetch_seconds))
    except (TimeoutError, httpx2.TimeoutException):
        raise limits.exceeded("fetch_seconds", f"{url} took too many seconds") from None
    except NotPublic as refusal:
        if refusal.is_fake:
            raise PrivateAddress(
                f"{url} has an address of the kind that some proxies make up, so it was not fetched. "
                "If this server is behind one, an admin can set YAOYAO_PROXY_GIVES_FAKE_ADDRESSES=true."
            ) from None
        raise PrivateAddress(url=url) from None
    except (ValueError, OSError, httpx2.InvalidURL, httpx2.HTTPError) as error:
        raise FetchFailed(one_line(storable(f"{url} could not be fetched: {error}".partition("\n")[0]), 400)) from None


async def _follow(url: str, private_hosts: Sequence[str], visited: list[str]) -> httpx2.Response:
    may_be_private, target, cookies = is_listed(url, private_hosts), httpx2.URL(url), httpx2.Cookies()
    for _hop in range(MAX_REDIRECTS + 1):
        target = target.copy_with(fragment=None)
        if may_be_private and not is_listed(str(target), private_hosts):
            raise _not_followed(url, str(target))
        visited.append(str(target))
        response = await _get(httpx2.Request("GET", target, headers=HEADERS, cookies=cookies), may_be_private)
        if not response.has_redirect_location:
            return response.raise_for_status()
        cookies.extract_cookies(response)
        target = target.join(response.headers["Location"])
    raise ValueError(f"It redirects more than {MAX_REDIRECTS} times.")


async def _get(request: httpx2.Request, may_be_private: bool) -> httpx2.Response:
    if request.url.scheme not in {"http", "https"} or not request.url.host:
        raise ValueError("Only http and https addresses can be opened.")
    if (request.url.port or 0) > 65535:
        raise ValueError("Its port is out of range.")
    host = request.url.raw_host.decode()
    pinned = request.url.copy_with(host=await resolve(host, may_be_private=may_be_private), userinfo=b"")
    # Each hop has its own client, so a connection that was verified for one name is never reused for another.
    async with (
        httpx2.AsyncClient(timeout=limits.fetch_seconds, verify=certificates()) as client,
        client.stream("GET", pinned, headers=request.headers, extensions={"sni_hostname": host}) as answer,
    ):
        body = bytearray()
        if answer.is_success:
            async for piece in answer.aiter_bytes():
                body += piece
                if len(body) > limits.max_fetch_bytes:
                    raise ValueError(f"It has more than {limits.max_fetch_bytes:,} bytes.")
    headers = [(name, value) for name, value in answer.headers.raw if name.lower() != b"content-encoding"]
    return httpx2.Response(answer.status_code, headers=headers, content=bytes(body), request=request)
