"""What the Manager sends to a runtime, and what the runtime answers."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from runtimes.protocol.base import Id, Kind, Message, RunId
from runtimes.protocol.events import Event, RuntimeStatus


class UserContext(Message):
    language: str = "en"
    time_zone: str = "UTC"
    workspace_id: str = ""
    topic_id: str = ""


class Budget(Message):
    """For this run. A part that is null has no limit."""

    tokens: Annotated[int, Field(ge=1, le=10**15)] | None = None
    cost_usd: Annotated[float, Field(ge=0, lt=10**8)] | None = None


class BillingContext(Message):
    budget: Budget = Budget()


class AgentRuntime(Message):
    profile: str = ""
    """The name of a model profile that the requester may use, if they have one."""


class PlannedAgent(Message):
    type: Annotated[str, Field(min_length=1, max_length=60)]
    """Such as eng-backend."""
    role: str = ""
    """Its category, such as engineering."""
    name: str = ""
    instructions: str = ""


class Criterion(Message):
    text: Annotated[str, Field(min_length=1)]
    check: dict[str, Any] | None = None
    """What the Manager will run on the files. Its reviewer judges the text."""


class Input(Message):
    path: str
    content_hash: str
    url: str
    """It needs no other credential, and works until the run ends."""
    origin: Literal["attachment", "earlier_run"] = "attachment"
    """Attachments come first, and are what a patch applies to. A later entry replaces an earlier one."""


class PlanMetadata(Message):
    mode: Kind
    client_role: str = "main_agent"
    manager_deployment_id: Id
    generation: Annotated[int, Field(ge=1, le=10**9)] = 1
    correlation_id: str = ""
    tier: Literal["simple", "standard", "complex", "enterprise"] = "simple"


class OrchestrationPlan(Message):
    objective: Annotated[str, Field(min_length=1)]
    sub_mode: str | None = None
    user_context: UserContext = UserContext()
    billing_context: BillingContext = BillingContext()
    agent_runtime: AgentRuntime = AgentRuntime()
    agents: Annotated[list[PlannedAgent], Field(max_length=32)] = []
    instructions: str = ""
    """How the requester's workspace works. Give them to every agent."""
    criteria: list[Criterion] = []
    expects: Literal["any", "code"] = "any"
    inputs: list[Input] = []
    removed_paths: list[str] = []
    """Attachments that an earlier run deleted."""
    earlier_verdict: str = ""
    """Why the last run was not enough."""
    packages: Annotated[list[str], Field(max_length=100)] = []
    """The Python requirements with which the Manager runs the checks' commands."""
    has_private_material: bool = False
    """The objective or the files may hold some. An address that an agent makes up should then need approval."""
    metadata: PlanMetadata


class Callback(Message):
    url: Annotated[str, Field(pattern=r"^https?://")]
    signing_secret_ref: str = ""


class Create(Message):
    """The body of `POST P`."""

    orchestration_plan: OrchestrationPlan
    callback: Callback


class Created(Message):
    """The answer to `POST P`. `swarm_id` is taken for `runtime_deployment_id`."""

    runtime_deployment_id: RunId

    @model_validator(mode="before")
    @classmethod
    def _by_either_name(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.get("runtime_deployment_id"):
            return {**data, "runtime_deployment_id": data.get("swarm_id")}
        return data


class Standing(Message):
    """The answer to `GET P/{id}?after=N`. It may hold only the first of the later events."""

    runtime_status: RuntimeStatus
    events: list[Event] = []


class Answer(Message):
    """The body of `POST P/{id}/approvals/{approval_id}`."""

    decision: Literal["allow", "deny"] | None = None
    text: str = ""
    """The answer to a question, or the reason for a decision."""
    inputs: list[Input] = []
    """What the person has attached since the run began."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.decision or self.text.strip()):
            raise ValueError("give a decision or a text")
        return self
