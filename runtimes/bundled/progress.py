"""A run's outbox, and what it has reported so far."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from runtimes.bundled.models import HostedRun
from runtimes.protocol.events import TYPES, Handoff, Payload, StatusChanged


class Claim(BaseModel):
    title: str
    agent: str = ""
    """Who last claimed the task."""
    attempt: int = 0
    handoffs: list[Handoff] = []
    """The handoffs that are complete when that agent starts."""
    beat_at: datetime | None = None
    is_released: bool = False


class Progress(BaseModel):
    last_step: int = 0
    read_to: int = 0
    phase: str = ""
    tasks: dict[str, Claim] = {}
    turns: dict[str, tuple[str, int]] = {}
    """Each live turn's state, and how many leases it has lost."""
    files: dict[str, int] = {}
    """The version of each path that the Manager has."""
    earlier_turn: UUID | None = None
    model_calls: int = 0


def emit(run: HostedRun, type: str, payload: Payload) -> None:
    """Add an event to the outbox, unless the run's mode has no such type. The caller holds the run's workspace lock."""
    if type in TYPES[run.kind]:
        status = payload.runtime_status if isinstance(payload, StatusChanged) else run.runtime_status
        run.change(emitted=run.emitted + 1, runtime_status=status)
        run.outbox.create(sequence=run.emitted, type=type, payload=payload.as_json())
