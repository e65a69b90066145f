"""An HTTP client for a server that an admin named. It refuses other origins, and limits the size of responses."""

from collections.abc import AsyncIterator, Mapping

import httpx2
from django.utils.translation import gettext as _

from yaoyao.core.errors import Forbidden
from yaoyao.core.limits import limits
from yaoyao.core.private_hosts import certificates
from yaoyao.core.text import one_line


class OutsideOrigin(Forbidden):
    code = "outside_origin"


def client_for(url: str, headers: Mapping[str, str], limit: str) -> httpx2.AsyncClient:
    """A client for this URL's origin. `limit` is the name of the limit on the bytes in one response."""

    async def stay(request: httpx2.Request) -> None:
        expect_origin(str(request.url), url)

    async def bound(response: httpx2.Response) -> None:
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise httpx2.DecodingError("The answer is compressed, though it was asked not to be.")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, limit)

    return httpx2.AsyncClient(
        headers={**headers, "Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=10),
        verify=certificates(),
        follow_redirects=True,
        event_hooks={"request": [stay], "response": [bound]},
    )


def expect_origin(url: str, allowed: str) -> None:
    if len({(one.scheme, one.host, one.port) for one in map(httpx2.URL, (url, allowed))}) > 1:
        message = _("{url} is outside the origin that an admin allowed.")
        raise OutsideOrigin(message.format(url=one_line(url.partition("?")[0], 120)))


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, limit: str) -> None:
        self.stream, self.limit = stream, limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for piece in self.stream:
            size += len(piece)
            limits.enforce(self.limit, size, _("Too many bytes in the answer"))
            yield piece

    async def aclose(self) -> None:
        await self.stream.aclose()
