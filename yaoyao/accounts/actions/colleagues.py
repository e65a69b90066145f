"""Who belongs to a workspace."""

import secrets
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from yaoyao.accounts import access, hooks
from yaoyao.accounts.actions.users import draft_user, enrol
from yaoyao.accounts.models import Invitation, User, Workspace
from yaoyao.accounts.serializers import InvitationSerializer, PersonSerializer
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent, reread
from yaoyao.core.errors import Conflict, Forbidden, NotFound
from yaoyao.core.limits import limits
from yaoyao.events import log


class InvitationGone(NotFound):
    code = "invitation_gone"


@transaction.atomic
def invite(actor: Actor, note: str = "") -> tuple[Invitation, str]:
    """Creates an invitation, and returns it with the link's secret, which is not stored."""
    access.lock(actor)
    expect_owner(actor, _("Only the owner of this workspace can invite people."))
    secret = secrets.token_urlsafe(24)
    invitation = Invitation.objects.create(
        workspace_id=actor.workspace_id,
        created_by_id=int(actor.id),
        note=note,
        digest=access.token_digest(secret),
        expires_at=timezone.now() + timedelta(days=limits.invitation_days),
    )
    log.record(actor, "invitation.created", represent(InvitationSerializer, invitation), log.audience_of(actor.user_id))
    return invitation, secret


@transaction.atomic
def withdraw_invitation(actor: Actor, invitation_id: UUID) -> None:
    access.lock(actor)
    _use_up(actor, find(Invitation.objects.visible_to(actor), invitation_id))


def invitation_with(secret: str) -> Invitation:
    found = Invitation.objects.open().filter(digest=access.token_digest(secret))
    if invitation := found.select_related("workspace", "created_by").first():
        return invitation
    raise InvitationGone(_("This invitation was used, was withdrawn, or has expired. Ask for a new one."))


@transaction.atomic
def join(user: User, secret: str) -> Workspace:
    access.lock(Actor.server(invitation_with(secret).workspace_id))
    # The invitation is read again under the lock, because two people may have the same link.
    invitation = invitation_with(secret)
    workspace = invitation.workspace
    if not workspace.people.filter(pk=user.pk).exists():
        _use_up(admit(user, workspace), invitation, was_used=True)
    return workspace


def admit(user: User, workspace: Workspace) -> Actor:
    """Makes the user a member. The caller holds the workspace's lock."""
    workspace.people.add(user)
    actor = access.person(user, workspace.id)
    log.record(actor, "person.joined", represent(PersonSerializer, user))
    return actor


def join_as_new_user(secret: str, username: str, password: str) -> tuple[User, Workspace]:
    invitation = invitation_with(secret)
    if not invitation.creates_account:
        raise Forbidden(_("Only an admin's invitation can create an account. Sign in, or ask an admin for one."))
    if not hooks.may_use_a_password(None):
        raise Forbidden(_("This server has no passwords. Sign in with single sign-on, then open the link again."))
    user = draft_user(username, password)
    with transaction.atomic():
        return enrol(user, by=invitation.created_by, is_invited=True), join(user, secret)


@transaction.atomic
def remove_person(actor: Actor, user_id: int) -> None:
    """Removes a member. The owner can remove anyone else, and other members can remove only themselves."""
    access.lock(actor)
    workspace = reread(Workspace, actor.workspace_id)
    user = find(workspace.people.all(), user_id)
    if user.pk == workspace.owner_id:
        raise Conflict(_("The owner of a workspace stays in it."))
    if user.pk != actor.user_id:
        expect_owner(actor, _("Only the owner of this workspace can remove people."))
    workspace.people.remove(user)
    log.record(actor, "person.removed", represent(PersonSerializer, user))
    log.recheck_access(user.pk)
    # The person may be the actor, who has just lost the right to act here.
    hooks.person_left(replace(Actor.server(actor.workspace_id), name=actor.name), user.pk)


def expect_owner(actor: Actor, why: str) -> None:
    if actor.kind != "admin" and reread(Workspace, actor.workspace_id).owner_id != actor.user_id:
        raise Forbidden(why)


def _use_up(actor: Actor, invitation: Invitation, *, was_used: bool = False) -> None:
    log.record(
        actor,
        "invitation.removed",
        {"id": invitation.id, "note": invitation.note, "was_used": was_used},
        log.audience_of(invitation.created_by_id),
    )
    invitation.delete()
