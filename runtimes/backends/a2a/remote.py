"""The connection to a remote agent, through the official library."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx2
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.client.errors import A2AClientError, AgentCardResolutionError
from a2a.types import AgentCard
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH, TransportProtocol
from a2a.utils.errors import A2AError
from django.utils.translation import gettext as _
from google.protobuf.json_format import ParseError

from runtimes.backends.base import BackendError, Misconfigured, Unavailable
from runtimes.web.fenced import OutsideOrigin, client_for, expect_origin
from yaoyao.agents.models import Profile
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, storable, without_secrets

FAULTS = (
    A2AError,
    httpx2.HTTPError,
    httpx2.InvalidURL,
    ParseError,
    Refusal,
    ValueError,
    TypeError,
    AttributeError,
    TimeoutError,
)
"""The library lets several of Python's own through, when an answer has the wrong shape."""
_BINDINGS: list[str] = [TransportProtocol.JSONRPC, TransportProtocol.HTTP_JSON]


@dataclass(frozen=True)
class Remote:
    card: AgentCard
    client: Client
    http: httpx2.AsyncClient


@asynccontextmanager
async def connected(profile: Profile) -> AsyncIterator[Remote]:
    url = profile.base_url.removesuffix(AGENT_CARD_WELL_KNOWN_PATH)
    headers = {"Authorization": f"Bearer {profile.api_key}"} if profile.has_api_key else {}
    async with client_for(url, headers, "max_unpacked_bytes") as http:
        async with asyncio.timeout(limits.connect_seconds):
            card = await A2ACardResolver(http, url).get_agent_card()
        usable = [one for one in card.supported_interfaces if one.protocol_binding in _BINDINGS]
        if not usable:
            raise Misconfigured(_("The agent's card offers neither JSON-RPC nor HTTP+JSON."), "base_url")
        expect_origin(usable[0].url, url)
        # With polling, an agent that does not stream still names its task at once.
        config = ClientConfig(httpx_client=http, polling=True, supported_protocol_bindings=_BINDINGS)
        yield Remote(card, ClientFactory(config).create(card), http)


def is_transient(error: BaseException) -> bool:
    """Whether the error is transient, so that a retry may work."""
    status = _status_of(error)
    return status >= 500 or status == 429 or isinstance(error.__cause__ or error, httpx2.TransportError | TimeoutError)


def is_an_answer(error: BaseException) -> bool:
    """Whether this is an A2A protocol error, which only an agent that accepted our key would return."""
    return isinstance(error, A2AError) and not isinstance(error, A2AClientError)


def explain(error: Exception, profile: Profile) -> BackendError:
    key = [] if isinstance(error, Refusal) else [profile.api_key]
    said = one_line(storable(without_secrets(str(error.__cause__ or error) or type(error).__name__, key)), 240)
    if isinstance(cause := error.__cause__ or error, httpx2.HTTPStatusError):
        said = f"HTTP {cause.response.status_code}: {cause.request.url.path}"
    names = {"profile": profile.name, "said": said, "status": _status_of(error)}
    if names["status"] in {401, 403}:
        return Misconfigured(_("The agent “{profile}” refused the key (HTTP {status}).").format(**names), "api_key")
    if is_transient(error):
        return Unavailable(_("The agent “{profile}” cannot be reached. ({said})").format(**names), "base_url")
    if isinstance(error, AgentCardResolutionError):
        message = _("There is no A2A agent card at the URL of “{profile}”. ({said})")
        return Misconfigured(message.format(**names), "base_url")
    if isinstance(error, OutsideOrigin):
        message = _("The agent “{profile}” sends its callers elsewhere. {said} Enter that address instead.")
        return Misconfigured(message.format(**names), "base_url")
    return BackendError(_("The agent “{profile}” gave no usable answer. ({said})").format(**names))


def _status_of(error: BaseException) -> int:
    cause = error.__cause__ or error
    return cause.response.status_code if isinstance(cause, httpx2.HTTPStatusError) else 0
