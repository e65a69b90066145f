"""Which model reviews a workspace's deliveries."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from teams.models import Team
from teams.reviews.models import ReviewerChoice
from yaoyao.accounts.access import lock
from yaoyao.agents.models import Profile, ProfileQuerySet
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Forbidden, Invalid
from yaoyao.events import log


def candidates(workspace_id: UUID) -> ProfileQuerySet:
    return Profile.objects.granted_to(workspace_id).of_models()


def chosen(workspace_id: UUID) -> Profile | None:
    """The reviewer model that an admin chose, as long as the workspace may still use that model."""
    choices = ReviewerChoice.objects.filter(workspace=workspace_id)
    return candidates(workspace_id).filter(id__in=choices.values("profile")).first()


def model_for(team: Team) -> Profile | None:
    """The workspace's reviewer model, or else the lead's. If the lead is a program, its model is the one lent to it."""
    if profile := chosen(team.workspace_id):
        return profile
    own = team.lead.profile
    if own.is_remote or not own.is_granted_to(team.workspace_id):
        # Such a lead only hosts a runtime's goal, which then runs on the workspace's default too.
        return candidates(team.workspace_id).default()
    return own.model_profile if own.is_program else own


def suggested(workspace_id: UUID) -> Profile | None:
    """A model that no lead here runs on. A model is apt to approve of what it would have written itself."""
    leads = Team.objects.filter(workspace=workspace_id, archived=False, private_to=None)
    in_use = {
        name
        for pair in leads.values_list("lead__profile__model", "lead__profile__model_profile__model")
        for name in pair
    }
    if not any(in_use) and (default := candidates(workspace_id).default()):
        in_use = {default.model}
    return candidates(workspace_id).exclude(model__in=filter(None, in_use)).order_by("created_at").first()


@transaction.atomic
def choose(actor: Actor, profile_id: UUID | None) -> Profile | None:
    """Set the reviewer model. With None, each goal uses its lead's model. A running review keeps its current model."""
    if actor.is_human and not actor.is_staff:
        raise Forbidden(_("Only admins can choose the reviewer model."))
    lock(actor)
    before = chosen(actor.workspace_id)
    profile = candidates(actor.workspace_id).filter(id=profile_id).first() if profile_id else None
    if profile_id and not profile:
        raise Invalid(_("The reviewer must be a model that this workspace may use."), field="profile")
    ReviewerChoice.objects.filter(workspace=actor.workspace_id).delete()
    if profile:
        ReviewerChoice.objects.create(workspace_id=actor.workspace_id, profile=profile)
    if profile != before:
        data: dict[str, Any] = {
            "id": actor.workspace_id,
            "profile": profile_id,
            "name": profile.name if profile else "",
        }
        data["was"] = {"name": before.name if before else ""}
        log.record(replace(actor, kind="admin") if actor.is_human else actor, "reviewer.saved", data)
    return profile
