"""What a back end is given, what it answers, and how it can fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, Field

from runtimes.tools.base import Definition
from teams.models.usage import Usage


class Line(BaseModel):
    is_own: bool
    text: str


class Prompt(BaseModel):
    """The first step of a turn: all that it is told, fixed when it begins."""

    kind: Literal["prompt"] = "prompt"
    instructions: str
    history: list[Line] = []
    task: str
    images: list[str] = []
    """The hashes of the pictures that go with the task."""


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: str
    cut_off: bool = False


class Reply(BaseModel):
    kind: Literal["reply"] = "reply"
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: Decimal | None = None
    """None if the price is unknown."""
    cut_off: bool = False
    decision: str = ""
    """Set when this is a schema-bound answer, whose calls the server derived."""
    native: Any = None
    """The back end's own form of the reply, with the signatures that a provider wants to see again."""

    @property
    def usage(self) -> Usage:
        cost = round(self.cost_usd or Decimal(0), 8)
        return Usage(1, self.input_tokens, self.output_tokens, cost, int(self.cost_usd is None))


class ToolResult(BaseModel):
    kind: Literal["result"] = "result"
    call: ToolCall
    result: dict[str, Any]


Step = Annotated[Prompt | Reply | ToolResult, Field(discriminator="kind")]

Watch = Callable[[str], None]
"""Called often while a reply is awaited, with its text so far. It raises to abandon the request."""


class Backend(Protocol):
    def reply(self, steps: Sequence[Step], tools: Sequence[Definition], watch: Watch) -> Reply:
        """The next reply of a turn."""

    def answer(self, prompt: Prompt, schema: dict[str, Any], watch: Watch) -> Reply:
        """One answer whose text should be JSON under the schema."""

    def search(self, query: str) -> tuple[Reply, list[dict[str, str]]]:
        """What the provider's own search finds, and the pages that it names."""

    def has_price(self) -> bool:
        """Whether the cost of a reply will be known."""


@dataclass
class BackendError(Exception):
    """This try failed. Another may not."""

    reason: str
    field: str | None = None
    """The profile's setting that is most likely wrong."""


class Misconfigured(BackendError):
    """Every try will fail until an admin mends the profile."""


class QuotaSpent(BackendError):
    pass


@dataclass
class Unavailable(BackendError):
    """Worth sending again after a pause."""

    retry_after: float | None = None


class RateLimited(Unavailable):
    pass


class Looping(Unavailable):
    """The model kept repeating itself."""
