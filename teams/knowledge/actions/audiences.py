"""Choosing who a standard or a memory is for."""

from uuid import UUID

from django.utils.translation import gettext as _

from teams.knowledge.models import ForATeam
from teams.models import Team
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Invalid


def team_for(actor: Actor, team_id: UUID | None, moved: ForATeam | None = None) -> Team | None:
    """The team with this id, or None for the whole workspace. `moved` is what would be given to it."""
    team = Team.objects.visible_to(actor).filter(id=team_id).first() if team_id else None
    if team_id and team is None:
        raise Invalid(_("There is no such team."), field="team")
    if team and team.is_direct and moved and moved.audience != team.audience:
        raise Invalid(_("What colleagues can see cannot be made private. Delete it, and write it again."), field="team")
    return team
