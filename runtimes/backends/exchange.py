"""The short conversation with which a model's profile is tested, and what each part of it shows."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from django.core.files.base import ContentFile
from django.utils.translation import gettext as _

from artifacts.storage import store
from runtimes.backends.base import BackendError, Line, Misconfigured, Prompt, Reply, Step, ToolResult, Unavailable
from runtimes.tools.base import Definition
from yaoyao.agents.models import Profile
from yaoyao.core.strict_models import decoded

SECONDS_FOR_A_REQUEST = 120
PING = Definition(
    "ping", "Send a word.", {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
)
FIRST_PROMPT = Prompt(
    instructions="You test a connection by calling a tool.", task="Call the ping tool with the word hello."
)
LAST_NUMBER = 200
SECOND_TASK = (
    "In one reply, call the ping tool twice: with the word again, and with all the numbers "
    f"from 1 to {LAST_NUMBER} as one text, separated by spaces."
)
PICTURE_TASK = "Call the ping tool with the colour of this picture."
LONG_PROMPT_TOKENS = 7000
"""Anthropic caches no prompt under 4,096 tokens on some models, and Ollama's default window has that size too."""
_FILLER = "This line only makes the prompt longer. "


class TooSlow(BackendError):
    pass


@dataclass(frozen=True)
class Finding:
    name: str
    works: bool | None
    """None for a note."""
    text: str
    was_refused: bool = False


@dataclass
class Exchange:
    profile: Profile
    backend: Any
    """A `ModelBackend`, whose libraries are loaded only once one is used."""

    def after(self, first: Reply, is_slow: bool) -> Iterator[Finding]:
        """Run the tests that follow the first reply.

        Raises for a fault that would fail every turn; the rest are findings.
        """
        yield Finding("tool_call", True, _("It calls a tool."))
        self._ask([FIRST_PROMPT, *_answered(first)])
        yield Finding("tool_result", True, _("It takes the tool's result."))
        yield self._window()
        try:
            if is_slow and not self.profile.is_ollama:
                raise TooSlow("")
            yield from self._second_turn()
            yield self._picture()
        except TooSlow:
            yield Finding("speed", None, _("It is slow, so the longer parts of the test were left out."))
        except Misconfigured:
            raise
        except BackendError as error:
            yield Finding("second_turn", False, error.reason)

    def _window(self) -> Finding:
        tokens = self.backend.window.tokens
        if self.backend.knows_its_window:
            message = _("Its context window is taken to have {tokens:,} tokens. The test does not fill it.")
            return Finding("window", None, message.format(tokens=tokens))
        message = _(
            "Its context window is not known, and is taken to have {tokens:,} tokens. Enter it, if it is larger."
        )
        return Finding("window", None, message.format(tokens=tokens))

    def _second_turn(self) -> Iterator[Finding]:
        lines = min(LONG_PROMPT_TOKENS, self.backend.window.tokens // 2) * 4 // len(_FILLER)
        # Start with random text, or the cache from the previous test would be counted in this test.
        padding = f"Test {secrets.token_hex(4)}. {_FILLER * lines}"
        history = [Line(is_own=False, text=padding), Line(is_own=True, text="Noted.")]
        prompt = FIRST_PROMPT.model_copy(update={"history": history, "task": SECOND_TASK})
        reply = self._ask([prompt])
        yield Finding("second_turn", True, _("It reads a long prompt with an earlier turn."))
        if len(reply.calls) > 1:
            yield Finding("parallel_calls", True, _("It makes several calls in one reply."))
        else:
            yield Finding("parallel_calls", None, _("It made no two calls in one reply, so work will take more calls."))
        words = [given.get("word") for call in reply.calls if isinstance(given := decoded(call.arguments), dict)]
        if any(f"{LAST_NUMBER - 1} {LAST_NUMBER}" in str(word) for word in words):
            yield Finding("long_argument", True, _("A long argument arrives whole."))
        elif reply.cut_off:
            message = _("A long argument was cut off. Raise “Most tokens in one reply”.")
            yield Finding("long_argument", False, message)
        else:
            yield Finding("long_argument", None, _("It did not write the long argument that it was asked for."))
        again = self._ask([prompt, *_answered(reply)] if reply.calls else [prompt])
        if again.cached_tokens:
            message = _("Its cache works: {cached:,} of {read:,} tokens came from it.")
            yield Finding("cache", True, message.format(cached=again.cached_tokens, read=again.input_tokens))
        else:
            yield Finding("cache", None, _("It reported no use of a cache, so a long turn may cost more."))

    def _picture(self) -> Finding:
        if not self.profile.takes_images:
            return Finding("image", None, _("It is not set to take images."))
        try:
            reply = self._ask([FIRST_PROMPT.model_copy(update={"task": PICTURE_TASK, "images": [_red_square()]})])
        except (TooSlow, Unavailable):
            raise
        except BackendError as error:
            message = _("It refused an image, so it gets none. {why}")
            return Finding("image", False, message.format(why=error.reason), was_refused=True)
        if "red" in " ".join([reply.text, *(call.arguments for call in reply.calls)]).lower():
            return Finding("image", True, _("It sees an image."))
        return Finding("image", False, _("It took an image, but did not see that it is red."))

    def _ask(self, steps: list[Step]) -> Reply:
        deadline = time.monotonic() + SECONDS_FOR_A_REQUEST

        def watch(text: str) -> None:
            if time.monotonic() > deadline:
                message = _("The model did not answer in {seconds} seconds.")
                raise TooSlow(message.format(seconds=SECONDS_FOR_A_REQUEST))

        reply: Reply = self.backend.reply(steps, [PING], watch)
        return reply


def _answered(reply: Reply) -> list[Step]:
    return [reply, *(ToolResult(call=call, result={"ok": True}) for call in reply.calls)]


def _red_square() -> str:
    from PIL import Image

    Image.new("RGB", (64, 64), "red").save(content := BytesIO(), "PNG")
    return store(ContentFile(content.getvalue())).sha256
