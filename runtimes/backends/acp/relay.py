"""Lending a model to a program. It needs no network and never sees the key, and each call counts towards the budget."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, cast

import httpx2
from django.utils.translation import gettext as _
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.usage import RequestUsage
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from runtimes.backends.acp import translation
from runtimes.backends.acp.translation import Translator
from runtimes.backends.base import BackendError, Host, Misconfigured, Overflow, QuotaSpent, RateLimited, Reply
from runtimes.backends.model import ModelBackend, failures
from runtimes.backends.model.prices import BYTES_PER_TOKEN, empty_response, with_estimate
from runtimes.backends.model.streaming import WATCH_SECONDS
from runtimes.backends.model.streaming import Request as ModelRequest
from runtimes.web.fenced import client_for
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, storable, without_secrets
from yaoyao.process.thread_bridge import ThreadBridge

PATH = "/v1"
QUIET_SECONDS = 10
"""After this, a program is sent an empty chunk, or it would give the model up."""
_STATUSES = {Misconfigured: 401, QuotaSpent: 402, RateLimited: 429, Overflow: 400}
SHORTEST_KEY = 12
"""A local server's key may be any word, which a reply can well hold."""


class Relay:
    """Serves OpenAI's Chat Completions API. It forwards requests unchanged, or translates them for another API."""

    def __init__(self, model: ModelBackend, host: Host, bridge: ThreadBridge, on_life: Callable[[], None]) -> None:
        self.model, self.profile, self.host, self.bridge, self.on_life = model, model.profile, host, bridge, on_life
        self.key = self.profile.api_key
        self.url = self.profile.url.rstrip("/")
        self.translator = None if isinstance(model.model, OpenAIChatModel) else Translator(model)
        headers = {"Authorization": f"Bearer {self.key or 'not-set'}"}
        self.client = client_for(self.url, headers, "max_program_output_bytes")
        self.was_called = False
        self.failure: BackendError | None = None
        """Of the latest call. A program may try again, and may also pass the error off as its reply."""

    @property
    def routes(self) -> list[Route]:
        return [
            Route(f"{PATH}/models", self._models),
            Route(
                f"{PATH}/chat/completions",
                self._complete,
                methods=["POST"],
                max_body_size=limits.max_program_output_bytes,
            ),
        ]

    async def _models(self, request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [{"id": self.profile.model, "object": "model"}]})

    async def _complete(self, request: Request) -> Response:
        sent = await request.body()
        try:
            body = {**await asyncio.to_thread(json.loads, sent), "model": self.profile.model}
        except (ValueError, TypeError, RecursionError):
            return _error(400, "The body is no JSON object.")
        if body.get("stream"):
            body["stream_options"] = {"include_usage": True}
        self.was_called = True
        await self.bridge.call(self.host.keep_to_budget)
        if self.translator:
            return await self._translated(body, self.translator)
        try:
            onward = self.client.build_request("POST", f"{self.url}/chat/completions", json=body)
            answer = await self.client.send(onward, stream=True)
            if answer.is_error:
                return await self._refusal(answer)
        except (httpx2.HTTPError, Refusal) as error:
            return _error(502, self._broke(error))
        self.failure = None
        return StreamingResponse(self._pass_on(answer, len(sent)), media_type=answer.headers.get("Content-Type"))

    async def _translated(self, body: dict[str, Any], translator: Translator) -> Response:
        try:
            request = await asyncio.to_thread(translator.request, body)
        except (LookupError, TypeError, ValueError, AttributeError):
            return _error(400, "The body is no chat request.")
        answer, began = asyncio.create_task(self._ask(request, translator)), time.monotonic()
        try:
            # Once a stream has begun, a failure can no longer be reported with an HTTP status.
            while not answer.done() and not (
                body.get("stream") and (request.chunks or time.monotonic() - began > QUIET_SECONDS)
            ):
                await self._a_moment(answer)
        except asyncio.CancelledError:
            answer.cancel()
            raise
        if answer.done() and isinstance(failure := answer.result(), BackendError):
            return _error(_STATUSES.get(type(failure), 502), failure.reason)
        if body.get("stream"):
            return StreamingResponse(self._as_stream(request, answer), media_type="text/event-stream")
        return JSONResponse(translation.completion(cast(Reply, answer.result()), self.profile.model))

    async def _ask(self, request: ModelRequest, translator: Translator) -> Reply | BackendError:
        try:
            response = with_estimate(await request.run(), request.messages, request.parameters, is_whole=True)
        except (AgentRunError, UserError, BackendError, asyncio.CancelledError) as error:
            if request.response:
                self.bridge.submit(self.host.charge, self.model.aborted_usage(request))
            if isinstance(error, asyncio.CancelledError):
                raise
            self.failure = error if isinstance(error, BackendError) else failures.explain(error, self.profile)
            return self.failure
        self.failure, reply = None, self.model.priced(response)
        translator.remember(response)
        self.bridge.submit(self.host.charge, reply.usage)
        return reply

    async def _as_stream(self, request: ModelRequest, answer: asyncio.Task[Reply | BackendError]) -> AsyncIterator[str]:
        sent, sent_at = 0, time.monotonic()

        def unsent() -> str:
            nonlocal sent, sent_at
            text, sent, sent_at = "".join(request.chunks[sent:]), len(request.chunks), time.monotonic()
            return text

        try:
            while not answer.done():
                if len(request.chunks) > sent or time.monotonic() - sent_at > QUIET_SECONDS:
                    yield _event(translation.chunk(unsent(), self.profile.model))
                await self._a_moment(answer)
            if isinstance(reply := answer.result(), BackendError):
                yield _event({"error": {"message": reply.reason}})
            else:
                yield _event(translation.last_chunk(reply, unsent(), self.profile.model)) + "data: [DONE]\n\n"
        finally:
            answer.cancel()

    async def _a_moment(self, answer: asyncio.Task[Any]) -> None:
        """Wait briefly for the answer.

        The request has its own timeouts, so the program counts as alive until it ends.
        """
        self.on_life()
        await asyncio.wait([answer], timeout=WATCH_SECONDS)

    async def _pass_on(self, answer: httpx2.Response, sent_bytes: int) -> AsyncIterator[bytes]:
        pieces = []
        try:
            async for piece in answer.aiter_bytes():
                self.on_life()
                pieces.append(piece)
                yield piece.replace(self.key.encode(), b"[key]") if len(self.key) >= SHORTEST_KEY else piece
        except (httpx2.HTTPError, Refusal) as error:
            self._broke(error)
        finally:
            chunks = chunks_in(b"".join(pieces))
            # Gateways answer 200 first, and tell of a failure in the stream.
            errors = [chunk["error"] for chunk in chunks if chunk.get("error")]
            if errors or (pieces and not any(chunk.get("choices") for chunk in chunks)):
                self._broke(errors[0] if errors else _("it sent no chat reply"))
            if any(chunk.get("choices") for chunk in chunks):
                self.bridge.submit(self._charge, usage_in(chunks, sent_bytes))
            await answer.aclose()

    def _charge(self, usage: RequestUsage) -> None:
        self.host.charge(self.model.priced(empty_response(self.model.model, usage)).usage)

    async def _refusal(self, answer: httpx2.Response) -> Response:
        status, said = answer.status_code, without_secrets((await answer.aread()).decode(errors="replace"), [self.key])
        message = _("The model “{profile}” refused the request. (HTTP {status}: {said})")
        why = message.format(profile=self.profile.name, status=status, said=one_line(storable(said), 240))
        kinds = {401: Misconfigured, 403: Misconfigured, 404: Misconfigured, 402: QuotaSpent, 429: QuotaSpent}
        self.failure = kinds.get(status, BackendError)(why, "model_profile")
        pause = {name: value for name, value in answer.headers.items() if name == "retry-after"}
        return Response(said, status, pause, "application/json")

    def _broke(self, error: object) -> str:
        why = one_line(storable(without_secrets(str(error), [self.key])), 240)
        message = _("The endpoint of “{profile}” cannot be reached, or broke off. ({why})")
        self.failure = BackendError(message.format(profile=self.profile.name, why=why), "model_profile")
        return self.failure.reason


def chunks_in(answer: bytes) -> list[dict[str, Any]]:
    """The JSON objects in a streamed answer, or the single object of an answer that was not streamed."""
    chunks = []
    for text in [answer] if answer.lstrip().startswith(b"{") else answer.splitlines():
        with suppress(ValueError):
            chunks.append(from_json(text.removeprefix(b"data:")))
    return [chunk for chunk in chunks if isinstance(chunk, dict)]


def usage_in(chunks: list[dict[str, Any]], sent_bytes: int) -> RequestUsage:
    """The usage that the endpoint reported, or else an estimate, so that the call still counts towards a budget."""
    for chunk in reversed(chunks):
        with suppress(ValueError, TypeError, AttributeError):
            if (usage := chunk.get("usage") or {}).get("prompt_tokens"):
                cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
                counts = usage["prompt_tokens"], usage.get("completion_tokens"), cached
                read, written, cached = (max(0, int(count or 0)) for count in counts)
                # OpenRouter says what the call cost.
                cost = (
                    Decimal(str(usage["cost"]))
                    if isinstance(usage.get("cost"), float) and 0 <= usage["cost"] < 1e5
                    else None
                )
                return RequestUsage(
                    input_tokens=read, output_tokens=written, cache_read_tokens=min(cached, read), cost=cost
                )
    written = len(chunks) if len(chunks) > 1 else len(str(chunks)) // BYTES_PER_TOKEN
    return RequestUsage(input_tokens=sent_bytes // BYTES_PER_TOKEN + 1, output_tokens=written)


def _event(data: dict[str, Any]) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": {"message": message}}, status)
