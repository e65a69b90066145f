"""One streamed request: its timers, its text so far, and the watch for a loop."""

import asyncio
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from django.utils.translation import activate, get_language
from django.utils.translation import gettext as _
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelConnectionError
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPartDelta,
    ToolCallPartDelta,
)
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings

from runtimes.backends.base import BackendError, Looping, Watch
from runtimes.backends.loops import LoopWatch
from runtimes.backends.model import clients
from runtimes.backends.model.messages import ends_with_a_whole_call
from runtimes.backends.reasoning import visible_so_far
from yaoyao.agents.models import Profile
from yaoyao.core.limits import limits
from yaoyao.core.text import storable
from yaoyao.process.event_loop import spawn
from yaoyao.process.suspending import Suspendable

WATCH_SECONDS = 0.1
"""What a model writes in this time goes to the sockets as one frame."""
MAX_BATCHES_PER_SECOND = 160
"""For the whole process. With many streams, each sends larger frames less often."""

_running: set[int] = set()


@dataclass
class Request:
    profile: Profile
    model: Model
    messages: list[ModelMessage]
    parameters: ModelRequestParameters
    settings: ModelSettings
    chunks: list[str] = field(default_factory=list)
    response: ModelResponse | None = None
    """What has come, even if the request then failed."""
    language: str = field(default_factory=get_language)
    chunks_due: int = 0
    """How many of the chunks are ready to be shown. The rest wait for the end of their batch."""
    batch_timer: asyncio.TimerHandle | None = None
    news: Future[None] = field(default_factory=Future)

    def wait(self, watch: Watch) -> Suspendable[ModelResponse]:
        """The request runs on the shared loop. `watch` gets the text so far whenever this is resumed."""
        running = spawn(self.run())
        running.add_done_callback(self._announce)
        _running.add(id(self))
        shown, text = 0, ""
        try:
            while True:
                # The new future comes first, so that whatever happens after the checks below completes it.
                self.news = Future()
                if running.done():
                    return running.result()
                if self.chunks_due > shown:
                    shown = self.chunks_due
                    text = storable(visible_so_far("".join(self.chunks[:shown])))
                watch(text)
                yield self.news
        finally:
            _running.discard(id(self))
            if running.cancel():
                # The event loop runs this only after it has cancelled the request, and so recorded what had arrived.
                spawn(asyncio.sleep(0.01)).result()

    async def run(self) -> ModelResponse:
        activate(self.language)
        stream, timer = None, _Timer(self.profile)
        clients.on_bytes.set(timer.note_bytes)
        request = model_request_stream(
            self.model, self.messages, model_settings=self.settings, model_request_parameters=self.parameters
        )
        try:
            async with timer.deadline, request as stream:
                try:
                    await self._read(stream, timer)
                finally:
                    self.response = stream.get()
        except TimeoutError:
            # llama.cpp sends nothing while a model rambles on after its call, and may do so until the context is full.
            if self.response and ends_with_a_whole_call(self.response):
                return self.response
            message = _("The model “{profile}” was silent for {seconds} seconds, so the request timed out.")
            raise BackendError(message.format(profile=self.profile.name, seconds=timer.seconds)) from None
        if self.response.finish_reason in {None, "error"} and not (self.response.provider_details or {}).get(
            "finish_reason"
        ):
            raise ModelConnectionError(self.model.model_name, "The stream ended with no finish reason", phase="read")
        return self.response

    async def _read(self, stream: StreamedResponse, timer: "_Timer") -> None:
        loops = LoopWatch()
        async for event in stream:
            text, is_words = _text_of(event)
            if is_words:
                self._add_chunk(text)
            may_be_whole = text.rstrip().endswith("}") or not text
            timer.note_output(
                has_a_call=may_be_whole and timer.is_for_a_local_server and ends_with_a_whole_call(stream.get())
            )
            if text and loops.goes_on_looping(text):
                what = _("The model “{profile}” kept repeating itself, for too many bytes")
                raise Looping(str(limits.exceeded("max_repeated_bytes", what.format(profile=self.profile.name))))

    def _add_chunk(self, text: str) -> None:
        self.chunks.append(text)
        if self.batch_timer is None:
            seconds = max(WATCH_SECONDS, len(_running) / MAX_BATCHES_PER_SECOND)
            self.batch_timer = asyncio.get_running_loop().call_later(seconds, self._end_batch)

    def _end_batch(self) -> None:
        self.batch_timer, self.chunks_due = None, len(self.chunks)
        self._announce()

    def _announce(self, _finished: object = None) -> None:
        with suppress(InvalidStateError):
            self.news.set_result(None)


class _Timer:
    """A request's timeouts.

    A model may send only pings for `first_token_seconds`. Once output has begun, it may be silent for a shorter time.
    """

    def __init__(self, profile: Profile) -> None:
        self.clock = asyncio.get_running_loop()
        self.without_output = self.seconds = profile.first_token_seconds or limits.first_token_seconds
        self.without_bytes = profile.chunk_seconds or limits.chunk_seconds
        # Ollama and its like hold a tool call back until it is whole, and send no pings.
        self.is_for_a_local_server = profile.is_local_server and not profile.chunk_seconds
        self.output_at = self.clock.time()
        self.deadline = asyncio.timeout_at(self.output_at + self.seconds)

    def note_output(self, *, has_a_call: bool) -> None:
        is_patient = self.is_for_a_local_server and not has_a_call
        self.seconds = max(self.without_output, self.without_bytes) if is_patient else self.without_bytes
        self.output_at = self.clock.time()
        self.note_bytes()

    def note_bytes(self) -> None:
        longest = self.output_at + max(self.without_output, self.seconds)
        if not self.deadline.expired():
            self.deadline.reschedule(min(self.clock.time() + self.seconds, longest))


def _text_of(event: ModelResponseStreamEvent) -> tuple[str, bool]:
    """What the event adds, and whether that is meant for the reader."""
    match event:
        case PartStartEvent(part=TextPart(content=text)) | PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text, True
        case PartDeltaEvent(delta=ThinkingPartDelta(content_delta=str(text)) | ToolCallPartDelta(args_delta=str(text))):
            return text, False
    return "", False
