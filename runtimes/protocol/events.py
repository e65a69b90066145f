"""What a runtime reports."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from runtimes.protocol.base import Id, Malformed, Message, RunId

RuntimeStatus = Literal["running", "waiting", "completed", "failed", "stopped"]
FINAL = ("completed", "failed", "stopped")
MAX_TOOL_CALLS = 100
MAX_URLS = 5000
MAX_DERIVATIONS = 1000

Count = Annotated[int, Field(ge=0, le=10**12)]
Dollars = Annotated[float, Field(ge=0, le=100_000)]


class Usage(Message):
    """Cumulative for the run."""

    model_tokens: Count = 0
    model_cost_usd: Dollars | None = None
    """Left out if a price is unknown."""
    output_tokens: Count = 0
    """The part of `model_tokens` that models wrote."""
    model_calls: Annotated[int, Field(ge=0, le=10**6)] = 0
    cached_tokens: Count = 0
    """The part of `model_tokens` that was read from a prompt cache."""
    cached_cost_usd: Dollars = 0
    aborted_tokens: Count = 0
    """The part of `model_tokens` that calls which gave no reply used."""
    aborted_cost_usd: Dollars = 0


class Derivation(Message):
    """How figures were worked out. It has no result: the Manager works that out again, from its own copies."""

    kind: Literal["query", "calculation", "command"]
    method: Annotated[str, Field(min_length=1, max_length=32_000)]
    """A SQLite SELECT, an arithmetic expression, or a shell command."""
    paths: Annotated[list[Annotated[str, Field(max_length=255)]], Field(max_length=20)] = []
    """The files that a query reads, of which the first is the table `t`. Or those that a command writes."""
    encoding: Annotated[str, Field(max_length=30)] = ""
    """Of a query's first file, if it must be named."""


class Payload(Message):
    usage: Usage | None = None
    fetched_urls: Annotated[list[str], Field(max_length=MAX_URLS)] = []
    """Web pages that were opened, and gave text. The Manager opens those that are cited itself."""
    derivations: Annotated[list[Derivation], Field(max_length=MAX_DERIVATIONS)] = []
    packages: Annotated[list[str], Field(max_length=100)] = []
    """The Python requirements that the checks need. The Manager takes only those that it may install."""


class Deliverable(Message):
    artifact_type: str = ""
    has_deliverable: bool = True
    """False disowns this run's artifacts. True proves nothing."""
    summary_only: bool = False
    """True disowns them too."""
    files_modified: list[str] = []
    has_diff: bool = False
    commit_sha: str = ""
    artifact_ids: Annotated[list[Id], Field(max_length=10_000)] = []
    """The deliverables. With none named, all artifacts are."""


class Evidence(Message):
    """Accepted, and decides nothing: the Manager's reviewer reads the files."""

    index: int
    """A place in the plan's `criteria`, from 0."""
    path: str
    quote: str = ""


class StatusChanged(Payload):
    runtime_status: RuntimeStatus
    reason: str = ""
    cause: str = ""
    """Why a run stopped unasked: `budget`, `quota`, `needs_person` or `blocked`."""
    result: str = ""
    """A few words for the person."""
    deliverable: Deliverable | None = None
    evidence: Annotated[list[Evidence], Field(max_length=100)] = []


class PhaseChanged(Payload):
    phase: str = ""
    phases: Annotated[list[str], Field(max_length=20)] = []
    """All that are planned, in order."""
    agent: str = ""


class ToolCall(Message):
    """One that has ended. Its other arguments and its result stay with the runtime."""

    agent: str = ""
    tool: str = ""
    target: str = ""
    """Such as the path of a file."""
    ok: bool = True


class Note(Payload):
    tool_calls: Annotated[list[ToolCall], Field(max_length=MAX_TOOL_CALLS)] = []
    message: str = ""


class AboutAgent(Payload):
    agent: str = ""
    """Its name."""
    role: str = ""
    task_id: Id | None = None
    reason: str = ""


class AboutTask(AboutAgent):
    title: str = ""
    depends_on: Annotated[list[Id], Field(max_length=200)] | None = None
    cancelled: bool = False
    """On `task.failed`: it was called off."""
    skipped_phase: str = ""
    """On `task.failed`: the run goes on without this phase, which gave no result."""


class Handoff(Payload):
    task_id: Id | None = None
    """The task that is handed over, or that receives another's results."""
    from_task_id: Id | None = None
    """That other task."""
    from_agent: str = ""
    to_agent: str = ""
    reason: str = ""


class ArtifactMetadata(Message):
    runtime_deployment_id: str = ""
    agent_role: str = ""
    content_hash: str = ""
    """`sha256:` and 64 hex digits. An artifact without it is refused."""
    download_path: str = ""
    """On the runtime's own origin. An artifact without it is refused."""


class ArtifactCreated(Payload):
    artifact_id: Id
    artifact_type: str = ""
    title: str = ""
    path: str = ""
    """Default: the title."""
    summary: str = ""
    uri: str = ""
    mime_type: str = ""
    size_bytes: Annotated[int, Field(ge=0)] | None = None
    stage: str = ""
    checkpoint: str = ""
    summary_only: bool = False
    """It tells about the work, and is no part of the delivery. The type `summary` says the same."""
    deleted: bool = False
    """The file at this path is gone, so there is nothing to download."""
    metadata: ArtifactMetadata = ArtifactMetadata()


class ApprovalRequested(Payload):
    approval_id: RunId
    kind: Literal["tool", "question"] = "tool"
    """A `tool` is allowed or denied. A `question` is answered in text."""
    question: str = ""
    options: Annotated[list[str], Field(max_length=20)] = []
    tool: str = ""
    arguments: dict[str, Any] = {}
    agent: str = ""
    withdrawn: bool = False
    """The request of this id needs no answer any more."""


SUB_AGILE: dict[str, type[Payload]] = {
    "deployment.status_changed": StatusChanged,
    "phase.changed": PhaseChanged,
    "timeline.updated": Note,
    **{f"agent.{change}": AboutAgent for change in ("started", "completed", "failed")},
    **{f"task.{change}": AboutTask for change in ("completed", "failed", "blocked")},
    "artifact.created": ArtifactCreated,
    "budget.alert": Note,
    "approval.requested": ApprovalRequested,
}
SWARM: dict[str, type[Payload]] = {
    **SUB_AGILE,
    **{f"task.{change}": AboutTask for change in ("created", "claimed", "running", "heartbeat", "retried", "released")},
    **{f"handoff.{change}": Handoff for change in ("requested", "completed")},
}
TYPES = {"sub_agile": SUB_AGILE, "swarm": SWARM}


class Event(Message):
    """The body of a callback."""

    event_id: Id
    event_type: Id
    deployment_id: Id
    """The Manager's."""
    runtime_deployment_id: RunId
    sequence: Annotated[int, Field(ge=1, le=10**9)]
    """From 1 in each run, with no gaps."""
    occurred_at: datetime
    payload: dict[str, Any] = {}

    def content(self) -> Payload | None:
        return content_of(self.event_type, self.payload)


def content_of(event_type: str, payload: dict[str, Any]) -> Payload | None:
    """Parse an event's payload. Returns None for an event type that this version does not know."""
    try:
        return SWARM[event_type].read(payload) if event_type in SWARM else None
    except Malformed as problem:
        raise Malformed(f"The payload of {event_type} is not valid: {problem}") from None


def is_final(payload: Payload | None) -> bool:
    return isinstance(payload, StatusChanged) and payload.runtime_status in FINAL
