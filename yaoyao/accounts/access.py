"""Turning a login into an actor, and taking the workspace's lock."""

import hashlib
from uuid import UUID

from django.db import connection
from django.db.models import F
from django.utils import timezone

from yaoyao.accounts.models import Token, User, Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Forbidden, NotFound


def person(user: User, workspace: UUID | str | None = None) -> Actor:
    """The user, in the given workspace or else their own."""
    try:
        chosen = user.workspaces.filter(id=UUID(str(workspace))) if workspace else user.workspaces.filter(owner=user)
    except ValueError:
        raise NotFound from None
    workspace_id = chosen.values_list("id", flat=True).first()
    if workspace_id is None:
        raise NotFound
    return Actor(workspace_id, "person", user.username, user_id=user.pk, is_staff=user.is_staff)


def admin(user: User, workspace_id: UUID) -> Actor:
    """An admin at work in any workspace."""
    if not user.is_staff:
        raise Forbidden
    return Actor(workspace_id, "admin", user.username, user_id=user.pk, is_staff=True)


def lock(actor: Actor) -> None:
    """Hold the workspace until the transaction ends, if the actor still belongs there."""
    if actor.kind != "person" and not connection.features.has_select_for_update:
        return  # SQLite locked the whole database when the transaction began.
    workspace = Workspace.objects.select_for_update(no_key=True, of=["self"]).filter(id=actor.workspace_id)
    if actor.kind == "person":
        workspace = workspace.filter(people=actor.user_id, people__is_active=True)
    if not workspace.values_list("id"):
        raise NotFound


def withdraw_authorisation(workspace_id: UUID) -> None:
    Workspace.objects.filter(id=workspace_id).update(authorisation_version=F("authorisation_version") + 1)


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def token_user(token: str) -> User | None:
    found = Token.objects.filter(digest=token_digest(token), user__is_active=True).select_related("user").first()
    if found and found.last_used_on != (today := timezone.now().date()):
        found.change(last_used_on=today)
    return found.user if found else None
