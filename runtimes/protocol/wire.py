"""HTTP between the two sides: no redirects, no proxies, and a bound on every body."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryFile
from typing import IO, Any

import httpx2
from django.utils.translation import gettext as _

from runtimes.protocol.base import parse
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import MB, limits
from yaoyao.core.text import one_line
from yaoyao.process import heartbeat

MAX_BODY_BYTES = 16 * MB
"""Of a plan, which may list thousands of inputs, or of a page of events."""
_MAY_PASS, _AWAY = {408, 425, 429}, {502, 503, 504}


class Unreachable(Refusal):
    """Worth trying again."""

    status = 502
    code = "unreachable"


class Absent(Unreachable):
    """It, or a service that it needs, is away. This says nothing about the request."""


class NotConnected(Absent):
    """The request is sure not to have arrived."""


class Rejected(Refusal):
    """Trying again would change nothing. `details` has any HTTP `status`."""

    code = "rejected"


def call(method: str, url: str, **options: Any) -> bytes:
    with _response(method, url, **options) as response:
        return b"".join(_chunks(response, MAX_BODY_BYTES, limits.runtime_call_seconds, Unreachable))


@contextmanager
def download(url: str, content_hash: str, size: int | None = None, **options: Any) -> Iterator[IO[bytes]]:
    """Download into a temporary file, and yield the file once it matches the announced hash and size."""
    wanted = hex_digest(content_hash)
    limits.enforce("max_artifact_bytes", size or 0, _("too many bytes"))
    most, digest = limits.max_artifact_bytes if size is None else size, hashlib.sha256()
    with TemporaryFile() as file:
        with _response("GET", url, **options) as response:
            for chunk in _chunks(response, most, limits.archive_seconds, Rejected):
                digest.update(chunk)
                file.write(chunk)
        if size is not None and file.tell() != size:
            raise Rejected(_("it has {found:,} bytes, not the announced {size:,}").format(found=file.tell(), size=size))
        if digest.hexdigest() != wanted:
            raise Rejected(_("its content does not match the announced hash"))
        file.seek(0)
        yield file


def hex_digest(content_hash: str) -> str:
    if found := re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", content_hash.strip().lower()):
        return found[1]
    raise Rejected(_("it has no content_hash of the form sha256:…"))


@cache
def _client() -> httpx2.Client:
    # A kept connection may have been closed by a restart, which would look like a failure.
    fresh = httpx2.Limits(max_keepalive_connections=0)
    return httpx2.Client(trust_env=False, limits=fresh, headers={"Accept-Encoding": "identity"})


@contextmanager
def _response(method: str, url: str, **options: Any) -> Iterator[httpx2.Response]:
    heartbeat.beat()
    try:
        with _client().stream(method, url, timeout=limits.runtime_call_seconds, **options) as response:
            _expect_success(response)
            yield response
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise NotConnected(_("no connection ({why})").format(why=error)) from None
    except httpx2.TimeoutException:
        raise Absent(_("no answer within {n} seconds").format(n=limits.runtime_call_seconds)) from None
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.DecodingError, UnicodeError):
        raise Rejected(_("its address or its encoding is not valid")) from None
    except httpx2.HTTPError:
        raise Absent(_("the connection broke off")) from None


def _expect_success(response: httpx2.Response) -> None:
    status = response.status_code
    if 300 <= status < 400:
        raise Rejected(_("it answered with a redirect, and none is followed"), status=status)
    if status >= 400:
        kind = Absent if status in _AWAY else Unreachable if status >= 500 or status in _MAY_PASS else Rejected
        raise kind(_("it answered HTTP {status}").format(status=status) + _its_words(response), status=status)


def _its_words(response: httpx2.Response) -> str:
    try:
        error = parse(b"".join(_chunks(response, MB, limits.runtime_call_seconds, Rejected)))
    except Refusal:
        return ""
    message = error.get("message") if isinstance(error, dict) else None
    return f", “{one_line(message, 300).rstrip('.')}”" if isinstance(message, str) else ""


def _chunks(response: httpx2.Response, most: int, seconds: int, too_slow: type[Refusal]) -> Iterator[bytes]:
    deadline, received = time.monotonic() + seconds, 0
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise Rejected(_("it sent a compressed body, which was not asked for"))
    for chunk in response.iter_raw():
        heartbeat.beat()
        if (received := received + len(chunk)) > most:
            raise Rejected(_("it sent more than {most:,} bytes").format(most=most))
        if time.monotonic() > deadline:
            raise too_slow(_("it was still sending after {n} seconds").format(n=seconds))
        yield chunk
