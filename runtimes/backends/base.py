"""What a back end is given, what it answers, and how it can fail."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, Field

from artifacts.models import Artifact
from artifacts.storage import Blob
from runtimes.tools.base import Definition
from teams.models.usage import Usage
from yaoyao.events.receipts import Result

FILES = "files"
"""The name of the deed that says which of an agent's own files were stored."""


class Line(BaseModel):
    is_own: bool
    text: str
    number: int = 0


class Prompt(BaseModel):
    """The first step of a turn: all that it is told, fixed when it begins."""

    kind: Literal["prompt"] = "prompt"
    instructions: str
    history: list[Line] = []
    window_end: int = 0
    """The number of the last message that the history and the task cover."""
    task: str
    images: list[str] = []
    """The hashes of the pictures that go with the task."""
    inputs: list[str] = []
    """For an agent that cannot open files: the paths of those to send along."""
    outputs: list[str] = []
    """For the same: the paths that its checks name."""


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
    model_calls: int = 1
    """0 from an agent whose model calls were charged as they were made, or are not ours to pay."""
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
        unpriced = self.model_calls if self.cost_usd is None else 0
        return Usage(self.model_calls, self.input_tokens, self.output_tokens, cost, unpriced)


class ToolResult(BaseModel):
    kind: Literal["result"] = "result"
    call: ToolCall
    result: dict[str, Any]


class Sent(BaseModel):
    """A prompt goes to a program or a remote agent. It has outside effects, so it is never sent again."""

    kind: Literal["sent"] = "sent"
    task: str = ""
    """The id by which a remote agent can be asked about it."""


class Words(BaseModel):
    """What such an agent said before its next deed."""

    kind: Literal["words"] = "words"
    text: str = ""
    reasoning: str = ""


class Deed(BaseModel):
    """A tool that such an agent used in mid-prompt, ours or its own."""

    kind: Literal["deed"] = "deed"
    call: ToolCall
    result: dict[str, Any]


Step = Annotated[Prompt | Reply | ToolResult | Sent | Words | Deed, Field(discriminator="kind")]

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

    def abandon(self, steps: Sequence[Step]) -> None:
        """The turn has failed or was stopped. Call off whatever still works for it elsewhere."""


class Host(Protocol):
    """What a program or a remote agent, which runs its own loop, needs of its turn. For the turn's thread alone."""

    @property
    def grant(self) -> str:
        """The secret that opens the turn's port."""

    @property
    def folder(self) -> Path:
        """This agent's own in this topic."""

    @property
    def needs_tools(self) -> bool: ...

    @property
    def steps(self) -> Sequence[Step]: ...

    def record(self, step: Sent | Words | Deed) -> None: ...

    def use(self, call: ToolCall) -> Result:
        """Raises AwaitingPerson until any approval is answered."""

    def show(self, paths: Sequence[str] | None = None) -> list[Artifact]:
        """These of the topic's files, or all. The turn has then seen them."""

    def written(self) -> list[Artifact]:
        """The versions that this turn has written, oldest first."""

    def keep(self, changes: Mapping[str, Blob | None], refused: Sequence[str]) -> None:
        """Store its files. The chat is told of each that is refused."""

    def keep_to_budget(self) -> None: ...

    def charge(self, usage: Usage) -> None: ...


@dataclass
class BackendError(Exception):
    """This try failed. Another may not."""

    reason: str
    field: str | None = None
    """The profile's setting that is most likely wrong."""


class Misconfigured(BackendError):
    """Every try will fail until an admin mends the profile."""


class NoTools(Misconfigured):
    """It answers, but cannot be made to call our tools."""


class InDoubt(BackendError):
    """The work may have been done in part, so only a person or the lead may start it again."""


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
