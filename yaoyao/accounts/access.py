"""Turning a login into an actor, and taking the workspace's lock."""

import hashlib
from uuid import UUID

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from yaoyao.accounts.models import Token, User, Workspace
from yaoyao.core import unit_of_work
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Forbidden, NotFound
from yaoyao.core.prepared import first, prepared


def person(user: User, workspace: UUID | str | None = None) -> Actor:
    """Returns the user as an actor in the given workspace, or by default in their own."""
    try:
        workspace_id = first(_workspace_of(user.pk, UUID(str(workspace)) if workspace else None))
    except ValueError:
        raise NotFound from None
    if workspace_id is None:
        raise NotFound
    return Actor(workspace_id, "person", user.username, user_id=user.pk, is_staff=user.is_staff)


def admin(user: User, workspace_id: UUID) -> Actor:
    """Returns the user as an admin actor, who may act in any workspace."""
    if not user.is_staff:
        raise Forbidden
    return Actor(workspace_id, "admin", user.username, user_id=user.pk, is_staff=True)


def lock(actor: Actor) -> None:
    """Locks the workspace until the transaction ends. Raises NotFound if the actor is no longer a member."""
    locked = unit_of_work.current().locked_workspaces
    # SQLite locked the whole database when the transaction began.
    must_lock = actor.workspace_id not in locked and connection.features.has_select_for_update
    if must_lock and not _locked(actor.workspace_id):
        raise NotFound
    locked.add(actor.workspace_id)
    # Membership is a separate query, so that it sees a removal that was committed during the wait for the lock.
    if actor.kind == "person" and not _membership(actor.workspace_id, actor.user_id):
        raise NotFound


def lock_all() -> list[UUID]:
    """Locks every person's workspace, for a change that affects them all, and returns their ids."""
    ids = list(Workspace.objects.of_people().select_for_update().order_by("id").values_list("id", flat=True))
    unit_of_work.current().locked_workspaces.update(ids)
    return ids


def withdraw_authorisation(workspace_id: UUID) -> None:
    Workspace.objects.filter(id=workspace_id).update(authorisation_version=F("authorisation_version") + 1)


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def valid_token(secret: str) -> Token | None:
    """The token with this secret. The caller must hold the request to its scope."""
    found = first(_tokens(token_digest(secret)))
    if found is None or found.has_expired:
        return None
    if found.last_used_on != (today := timezone.now().date()):
        found.change(last_used_on=today)
    return found


def token_reader(secret: str) -> User | None:
    """The token's user, if the token may read."""
    token = valid_token(secret)
    return token.user if token and token.scope != Token.Scope.ROUTINE else None


@prepared
def _workspace_of(user_id: int, workspace_id: UUID | None) -> QuerySet[Workspace, UUID]:
    theirs = Workspace.objects.filter(people=user_id)
    return (theirs.filter(id=workspace_id) if workspace_id else theirs.filter(owner=user_id)).values_list(
        "id", flat=True
    )


@prepared
def _locked(workspace_id: UUID) -> QuerySet[Workspace, UUID]:
    # The key is not locked, because inserting any row that refers to the workspace takes a shared lock on it.
    return Workspace.objects.select_for_update(no_key=True).filter(id=workspace_id).values_list("id", flat=True)


@prepared
def _membership(workspace_id: UUID, user_id: int | None) -> QuerySet[Workspace, UUID]:
    return Workspace.objects.filter(id=workspace_id, people=user_id, people__is_active=True).values_list(
        "id", flat=True
    )


@prepared
def _tokens(digest: str) -> QuerySet[Token]:
    return Token.objects.filter(digest=digest, user__is_active=True).select_related("user")
