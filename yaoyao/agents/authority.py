"""The versions and checks that decide whether an agent may act."""

from typing import Self
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import NO_PROFILE, Agent, Profile
from yaoyao.core.crypto import unseal
from yaoyao.core.db import reread
from yaoyao.core.errors import Conflict
from yaoyao.core.prepared import prepared


class CannotCarryTools(Conflict):
    code = "profile_cannot_carry_tools"
    message = _("The model “{profile}” runs on another server, so its agents can be members but cannot manage.")


class ProfileNotGranted(CannotCarryTools):
    code = "profile_not_granted"
    message = _("The model “{profile}” is not granted to this workspace. Ask an admin, or choose another.")

    @classmethod
    def of(cls, profile: Profile, **details: str) -> Self:
        removed = _("This agent has no model. Choose one for it under Agents.") if profile.id == NO_PROFILE else None
        return cls(removed, profile=profile.name, **details)


class ModelCallsNoTools(CannotCarryTools):
    code = "model_calls_no_tools"
    message = _("The model “{profile}” called no tool in its last test. Mend it, and test it again.")


def stamp(agent_id: UUID) -> str:
    """Combines the agent's id, its configuration version and its workspace's authorisation version.

    Turns and goals pin this value.
    """
    ((configuration, authorisation),) = _versions(agent_id)
    return stamp_of(agent_id, configuration, authorisation)


def stamp_of(agent_id: UUID, configuration: int, authorisation: int) -> str:
    return f"{agent_id}:{configuration}:{authorisation}"


@prepared
def _versions(agent_id: UUID) -> QuerySet[Agent, tuple[int, int]]:
    authorisation = Coalesce("workspace__sponsor__authorisation_version", "workspace__authorisation_version")
    return Agent.objects.filter(id=agent_id).values_list("config_version", authorisation)


def sponsor_or_self(workspace_id: UUID) -> Workspace:
    return reread(Workspace, workspace_id, "sponsor").sponsor_or_self


def expect_tools(profile: Profile, workspace_id: UUID) -> None:
    """Raise, naming the cause, unless an agent on this profile could use the workspace tools."""
    if profile.kind not in Profile.KINDS_THAT_CARRY_TOOLS:
        raise CannotCarryTools(profile=profile.name, field="can_manage_team")
    if not profile.is_granted_to(workspace_id):
        raise ProfileNotGranted.of(profile, field="can_manage_team")
    if not profile.calls_tools:
        raise ModelCallsNoTools(profile=profile.name, field="can_manage_team")
    unseal(profile.sealed_api_key)
