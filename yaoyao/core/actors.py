from dataclasses import dataclass, field
from typing import Literal, Self
from uuid import UUID


@dataclass(frozen=True)
class Actor:
    """Who is acting, and in which workspace. Built from a login or a running turn, never from arguments."""

    workspace_id: UUID
    kind: Literal["person", "admin", "agent", "system"]
    name: str = ""
    user_id: int | None = None
    is_staff: bool = False
    time_zone: str = "UTC"
    agent_id: UUID | None = None
    turn_id: UUID | None = None
    fence: int = 0
    grant: str = field(default="", repr=False)

    @classmethod
    def server(cls, workspace_id: UUID) -> Self:
        return cls(workspace_id, "system")

    @property
    def is_human(self) -> bool:
        return self.kind in {"person", "admin"}

    @property
    def id(self) -> str:
        return str(self.agent_id or self.user_id or "")
