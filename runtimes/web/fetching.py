"""Fetching a page through pydantic-ai's guard, which checks the resolved address at every redirect."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

from artifacts.formats import text as formats
from yaoyao.core import pulse
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, storable

MAX_CHARS = 1_000_000

_DOCUMENTS = {
    "application/pdf": "The page.pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "The page.docx",
}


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
    from pydantic_ai import BinaryContent

    urls = [url]
    found = _download(url if "://" in url else f"https://{url}", private_hosts, urls)
    title, text = ("", _text_of(found)) if isinstance(found, BinaryContent) else (found["title"], found["content"])
    if not text.strip().removeprefix(title).strip():
        raise FetchFailed(f"{url} gave no text. It may need JavaScript. Do not cite it.")
    if text.count("\ufffd") > len(text) / 10:
        raise FetchFailed(f"{url} is not in the encoding that its server declares, so it cannot be read.")
    return Page(list(dict.fromkeys(urls)), one_line(storable(title), 200), storable(text))


def is_listed(url: str, private_hosts: Sequence[str]) -> bool:
    parts = urlsplit(url)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    listed = (urlsplit(f"//{host}") for host in private_hosts)
    return any(one.hostname == parts.hostname and one.port in {None, port} for one in listed)


def _download(url: str, private_hosts: Sequence[str], visited: list[str]) -> Any:
    import asyncio

    from pydantic_ai import ModelRetry
    from pydantic_ai.common_tools.web_fetch import OutgoingRequest, WebFetchLocalTool

    def before_each_hop(request: OutgoingRequest) -> None:
        # The library's leave for private addresses covers every hop, so each must be listed.
        if is_private and not is_listed(request.url, private_hosts):
            raise PrivateAddress(
                f"{url} redirects to {request.url}, which no admin has listed, so it was not followed."
            )
        visited.append(request.url)

    try:
        is_private = is_listed(url, private_hosts)
        tool = WebFetchLocalTool(
            max_content_length=MAX_CHARS,
            allow_local_urls=is_private,
            timeout=limits.fetch_seconds,
            max_download_bytes=limits.max_fetch_bytes,
            per_request_headers=before_each_hop,
        )
        return pulse.wait_for(asyncio.wait_for(tool(url), limits.fetch_seconds))
    except TimeoutError:
        raise limits.exceeded("fetch_seconds", f"{url} took too many seconds") from None
    except (ModelRetry, ValueError) as error:
        if "private/internal IP address" in str(error) or "cloud metadata" in str(error):
            raise PrivateAddress(url=url) from None
        raise FetchFailed(one_line(storable(str(error)), 400)) from None


def _text_of(found: Any) -> str:
    if found.media_type not in _DOCUMENTS:
        raise FetchFailed(f"The address gives {one_line(found.media_type, 80)}, which holds no text to read.")
    text = ""
    for piece in formats.read(_DOCUMENTS[found.media_type], BytesIO(found.data)):
        if len(text := text + piece) > MAX_CHARS:
            break
    return text
