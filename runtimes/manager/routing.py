"""Which runtime and which profile a deployment may use."""

from uuid import UUID

from django.utils.translation import gettext_lazy as _

from runtimes.manager.models import Grant
from runtimes.protocol import pairing
from teams.goals.models import Goal
from teams.models import Team
from yaoyao.agents.actions.agents import NoProfile
from yaoyao.agents.authority import expect_tools
from yaoyao.agents.models import Profile
from yaoyao.core.errors import Forbidden


class RuntimeNotGranted(Forbidden):
    code = "runtime_not_granted"
    message = _("{mode} is not granted to this workspace. Ask an admin, or choose another mode.")


def profile_for(team: Team) -> Profile | None:
    """The lead's profile, or else the workspace's default. It is always a profile granted to the workspace."""
    granted = Profile.objects.granted_to(team.workspace_id).local()
    return granted.filter(id=team.lead.profile_id).first() or granted.default()


def expect_granted(workspace_id: UUID, mode: str) -> None:
    if mode in Grant.withheld_from(workspace_id):
        raise RuntimeNotGranted(mode=Goal.Mode(mode).label, field="mode")


def expect_usable(team: Team, mode: str) -> None:
    expect_granted(team.workspace_id, mode)
    if not pairing.in_use(mode).is_embedded:
        return
    if (profile := profile_for(team)) is None:
        raise NoProfile(_("This workspace has no model yet. An admin can connect one under Models."))
    expect_tools(profile, team.workspace_id)
