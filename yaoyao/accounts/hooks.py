"""Hooks by which accounts and agents notify higher-level apps. Each app's `apps.py` connects its receivers."""

from collections.abc import Sequence
from uuid import UUID

from yaoyao.core.actors import Actor
from yaoyao.core.hooks import Hook


@Hook
def authority_changed(workspace_id: UUID | None) -> None:
    """Running work in the workspace may no longer be authorised. None means every workspace."""
    raise NotImplementedError


@Hook
def agent_archived(actor: Actor, agent_id: UUID) -> None:
    raise NotImplementedError


@Hook
def person_left(actor: Actor, user_id: int) -> None:
    """The user was removed from the actor's workspace, or their account was disabled."""
    raise NotImplementedError


@Hook
def skills_chosen(actor: Actor, references: Sequence[str]) -> list[str]:
    """Returns the names of the skills with these names or ids, and refuses one that the workspace does not have."""
    raise NotImplementedError


@Hook
def owns_routine(user_id: int, routine_id: UUID) -> bool:
    raise NotImplementedError


@Hook
def may_use_a_password(user_id: int | None) -> bool:
    """False where an admin has made single sign-on the only way in. None stands for an account that is not made yet."""
    raise NotImplementedError


@Hook
def password_replaced(actor: Actor, user_id: int) -> None:
    """Whoever knew the old password may have set up something that still reads for them."""
    raise NotImplementedError
