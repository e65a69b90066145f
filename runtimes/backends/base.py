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
from yaoyao.agents.windows import Window
from yaoyao.events.receipts import Result

FILES = "files"
"""The name of the deed that says which of an agent's own files were stored."""


class Line(BaseModel):
    is_own: bool
    text: str
    number: int = 0


class KnowledgeShown(BaseModel):
    """The parts of a prompt that come from the workspace's knowledge, so that they can be renewed after a deletion."""

    version: int = 0
    in_instructions: str = ""
    in_task: str = ""


class Prompt(BaseModel):
    """All that a turn is told, fixed when it begins. It follows the steps of an earlier turn, or comes first."""

    kind: Literal["prompt"] = "prompt"
    instructions: str
    tools: list[str] = []
    """The names of our tools that it is offered. They stay the same, so that the provider's cache holds."""
    earlier: str = ""
    """What stands for the messages before the history: a summary, or a note that there are some."""
    history: list[Line] = []
    window_end: int = 0
    """The number of the last message that the history and the task cover."""
    task: str
    knowledge: KnowledgeShown = KnowledgeShown()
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
    cached_tokens: int = 0
    cost_usd: Decimal | None = None
    """None if the price is unknown."""
    cached_cost_usd: Decimal = Decimal(0)
    sent_bytes: int = 0
    """The size of the request, by our own measure. With `input_tokens` it tells how large a token is."""
    cut_off: bool = False
    refusal: str = ""
    """Why the model or its provider's filter ended the reply, in a sentence for people."""
    decision: str = ""
    """Set when this is a schema-bound answer, whose calls the server derived."""
    native: Any = None
    """The back end's own form of the reply, with the signatures that a provider wants to see again."""

    @property
    def usage(self) -> Usage:
        cost = round(self.cost_usd or Decimal(0), 8)
        unpriced = self.model_calls if self.cost_usd is None else 0
        cached = self.cached_tokens, round(min(self.cached_cost_usd, cost), 8)
        return Usage(self.model_calls, self.input_tokens, self.output_tokens, cost, unpriced, *cached)


class ToolResult(BaseModel):
    kind: Literal["result"] = "result"
    call: ToolCall
    result: dict[str, Any]

    @property
    def images(self) -> list[str]:
        """The hashes of the pictures that go with this result."""
        return [self.result["image"]] if "image" in self.result else list(self.result.get("images", []))


class Sent(BaseModel):
    """A prompt goes to a program or a remote agent. It has outside effects, so it is never sent again."""

    kind: Literal["sent"] = "sent"
    task: str = ""
    """The id by which a remote agent can be asked about it."""


class ExternalText(BaseModel):
    """What such an agent said before its next deed, or what a model said with the call that ended its turn."""

    kind: Literal["words"] = "words"
    text: str = ""
    reasoning: str = ""
    ends_turn: bool = False


class ExternalToolCall(BaseModel):
    """A tool that such an agent used in mid-prompt, ours or its own."""

    kind: Literal["deed"] = "deed"
    call: ToolCall
    result: dict[str, Any]


class Compaction(BaseModel):
    """How the steps before it are shown from now on. It replaces any earlier one. Each number is a step's index."""

    kind: Literal["compaction"] = "compaction"
    cleared_until: int = 0
    """Long results before this are replaced by a note."""
    summarised_until: int = 0
    summary: str = ""
    answers: list[str] = []
    """The latest that people gave in the summarised steps, word for word."""
    cut_until: int = 0
    cut_to_bytes: int = 0
    """Results before `cut_until` that are still shown may have this size."""
    dropped_lines: int = 0
    """The oldest of the chat's history."""
    goal_state: str = ""
    """The request, the criteria and the assignments, as the database has them."""
    reply: Reply | None = None
    """The model call that wrote the summary, or tried to."""


Step = Annotated[
    Prompt | Reply | ToolResult | Sent | ExternalText | ExternalToolCall | Compaction, Field(discriminator="kind")
]

Watch = Callable[[str], None]
"""Called often while a reply is awaited, with its text so far. It raises to abandon the request."""


class Backend(Protocol):
    window: Window

    def reply(self, steps: Sequence[Step], tools: Sequence[Definition], watch: Watch) -> Reply:
        """The next reply of a turn."""

    def answer(self, prompt: Prompt, schema: dict[str, Any], watch: Watch) -> Reply:
        """One answer whose text should be JSON under the schema."""

    def search(self, query: str) -> tuple[Reply, list[dict[str, str]]]:
        """What the provider's own search finds, and the pages that it names."""

    def has_price(self) -> bool:
        """Whether the cost of a reply will be known."""

    def take_aborted(self) -> Usage:
        """The usage of the calls that gave no reply, since this method was last called."""

    def abandon(self, steps: Sequence[Step]) -> None:
        """Cancel any work still running elsewhere for a turn that has failed or was stopped."""


class Host(Protocol):
    """What a program or a remote agent, which runs its own loop, needs from its turn.

    Use it only in the turn's thread.
    """

    @property
    def grant(self) -> str:
        """The secret that opens the turn's port."""

    @property
    def folder(self) -> Path:
        """This agent's own folder in this topic."""

    @property
    def needs_tools(self) -> bool: ...

    @property
    def steps(self) -> Sequence[Step]: ...

    def record(self, step: Sent | ExternalText | ExternalToolCall) -> None: ...

    def use(self, call: ToolCall) -> Result:
        """Raises AwaitingPerson until any approval is answered."""

    def show(self, paths: Sequence[str] | None = None) -> list[Artifact]:
        """The topic's files at these paths, or all of its files. The turn then counts as having seen them."""

    def written(self) -> list[Artifact]:
        """The versions that this turn has written, oldest first."""

    def keep(self, changes: Mapping[str, Blob | None], refused: Sequence[str]) -> None:
        """Store the agent's changed files. The chat is told of each file that is refused."""

    def keep_to_budget(self) -> None: ...

    def charge(self, usage: Usage) -> None: ...


@dataclass
class BackendError(Exception):
    """This attempt failed, but another may succeed."""

    reason: str
    field: str | None = None
    """The profile's setting that is most likely wrong."""


class Misconfigured(BackendError):
    """Every try will fail until an admin mends the profile."""


class NoTools(Misconfigured):
    """The back end answers, but cannot be made to call our tools."""


@dataclass
class Overflow(BackendError):
    """The request was too long for the model."""

    stated_window: int | None = None


class InDoubt(BackendError):
    """The work may have been done in part, so only a person or the lead may start it again."""


class QuotaSpent(BackendError):
    pass


@dataclass
class Unavailable(BackendError):
    """A temporary failure: the request is worth sending again after a pause."""

    retry_after: float | None = None


class RateLimited(Unavailable):
    """The provider limits requests or is overloaded, which may last for minutes."""


class Looping(Unavailable):
    """The model kept repeating itself."""
