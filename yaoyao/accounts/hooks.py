"""What accounts and agents tell the apps above them. `teams/goals/apps.py` connects the receivers."""

from uuid import UUID

from yaoyao.core.actors import Actor
from yaoyao.core.hooks import Hook


@Hook
def authority_changed(workspace_id: UUID | None) -> None:
    """Work under way there may have lost its right to go on. None stands for every workspace."""
    raise NotImplementedError


@Hook
def agent_archived(actor: Actor, agent_id: UUID) -> None:
    raise NotImplementedError


@Hook
def person_left(actor: Actor, user_id: int) -> None:
    """They were removed from the actor's workspace, or their account was disabled."""
    raise NotImplementedError
