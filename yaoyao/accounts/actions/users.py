import secrets
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from yaoyao.accounts import access, hooks
from yaoyao.accounts.models import Invitation, Token, User, Workspace
from yaoyao.accounts.serializers import ApiTokenSerializer
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Forbidden, Invalid, NotFound
from yaoyao.core.zones import zone_named
from yaoyao.events import log

SETUP_LINK_SECONDS = 24 * 3600
_SETUP_SALT = "yaoyao.setup"


def create_user(username: str, password: str | None, *, is_admin: bool = False, by: User | None = None) -> User:
    """Make a user with a workspace. With no password, they can use only API tokens."""
    return enrol(draft_user(username, password, is_admin=is_admin), by=by)


def draft_user(username: str, password: str | None, *, is_admin: bool = False) -> User:
    user = User(username=User.normalize_username(username), is_staff=is_admin, is_superuser=is_admin)
    _set_password(user, password, "password")
    return user


@transaction.atomic
def enrol(user: User, *, by: User | None = None, is_invited: bool = False) -> User:
    try:
        user.full_clean()
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="username") from None
    user.save()
    open_workspace(user, by=by, is_invited=is_invited)
    return user


@transaction.atomic
def open_workspace(owner: User, *, by: User | None = None, is_invited: bool = False) -> Workspace:
    workspace = Workspace.objects.create(name=owner.username, owner=owner, gets_shared_profiles=not is_invited)
    workspace.people.add(owner)
    actor = access.admin(by, workspace.id) if by else access.person(owner, workspace.id)
    access.lock(Actor.server(workspace.id))
    log.record(
        actor,
        "workspace.created",
        {"id": workspace.id, "name": workspace.name, "is_admin": owner.is_staff, "is_invited": is_invited and bool(by)},
    )
    return workspace


@transaction.atomic
def update_user(by: User, user: User, *, is_active: bool | None = None, is_admin: bool | None = None) -> None:
    if user.pk == by.pk and False in {is_active, is_admin}:
        raise Invalid(_("You cannot take away your own access. Ask another admin."))
    actor = access.admin(by, access.person(user).workspace_id)
    access.lock(actor)
    stored = User.objects.filter(pk=user.pk)
    before: dict[str, Any] = dict(stored.values("is_active", is_admin=F("is_staff")).get())
    is_active = before["is_active"] if is_active is None else is_active
    is_admin = before["is_admin"] if is_admin is None else is_admin
    after = {"is_active": is_active, "is_admin": is_admin}
    if after == before:
        return
    stored.update(is_active=is_active, is_staff=is_admin, is_superuser=is_admin)
    log.record(
        actor, "user.updated", log.with_changes(before, {"id": user.pk, "name": user.username, **after}), log.STAFF
    )
    if is_active != before["is_active"]:
        # Enabling also revokes tokens and sessions, because a user disabled under an earlier release still has them.
        _revoke(actor, user, user.tokens.all())
        _end_sessions(user)
        for invitation in Invitation.objects.filter(created_by=user, workspace=actor.workspace_id):
            log.record(
                actor, "invitation.removed", {"id": invitation.id, "note": invitation.note}, log.audience_of(user.pk)
            )
            invitation.delete()
    if not is_active:
        access.withdraw_authorisation(actor.workspace_id)
        hooks.authority_changed(actor.workspace_id)
        for visited in user.workspaces.exclude(id=actor.workspace_id).values_list("id", flat=True):
            access.lock(Actor.server(visited))
            hooks.person_left(access.admin(by, visited), user.pk)
    log.recheck_access(user.pk)


@transaction.atomic
def note_new_password(
    user: User, *, by: User | None = None, kept_tokens: Iterable[Token] = (), keeps_channels: bool = False
) -> None:
    """Records a password change and revokes the user's tokens, except `kept_tokens`.

    Whoever knew the old password may have created a token. Django itself ends the sessions.
    """
    actor = access.person(user)
    actor = access.admin(by, actor.workspace_id) if by else actor
    access.lock(replace(actor, kind="admin"))
    log.record(actor, "user.updated", {"id": user.pk, "name": user.username, "password": "changed"}, log.STAFF)
    _revoke(actor, user, user.tokens.exclude(id__in=[token.id for token in kept_tokens]))
    if not keeps_channels:
        hooks.password_replaced(actor, user.pk)


@transaction.atomic
def note_sign_in(user: User) -> None:
    actor = access.person(user)
    access.lock(actor)
    log.record(actor, "user.signed_in", {"id": user.pk, "name": user.username}, log.STAFF)


def change_password(
    user: User, password: str, *, kept_tokens: Iterable[Token] = (), keeps_channels: bool = False
) -> None:
    """Sets a new password. The caller must have checked the old one."""
    _set_password(user, password, "new_password")
    with transaction.atomic():
        note_new_password(user, kept_tokens=kept_tokens, keeps_channels=keeps_channels)
        user.save(update_fields=["password"])


@transaction.atomic
def set_preferences(user: User, *, language: str | None = None, time_zone: str | None = None) -> User:
    """Saves the user's language and time zone. An empty value means that the browser's setting is used."""
    actor = access.person(user)
    access.lock(actor)
    if time_zone and not zone_named(time_zone):
        raise Invalid(_("Give a time zone such as Asia/Shanghai or Europe/London."), field="time_zone")
    user.refresh_from_db(fields=["language", "time_zone"])
    before = {"language": user.language, "time_zone": user.time_zone}
    user.language = user.language if language is None else language
    user.time_zone = user.time_zone if time_zone is None else time_zone
    user.save(update_fields=["language", "time_zone"])
    data = {"id": user.pk, "name": user.username, "language": user.language, "time_zone": user.time_zone}
    log.record(actor, "user.updated", log.with_changes(before, data), log.audience_of(user.pk))
    return user


@transaction.atomic
def set_monthly_budget(actor: Actor, *, tokens: int | None = None, cost_usd: Decimal | None = None) -> Workspace:
    """Sets the workspace's monthly budget. None means no limit."""
    if not actor.is_staff:
        raise Forbidden(_("Only admins can change a workspace's budget."))
    access.lock(actor)
    workspace = find(Workspace.objects.all(), actor.workspace_id)
    before = {"tokens": workspace.monthly_tokens, "cost_usd": workspace.monthly_cost_usd}
    workspace.change(monthly_tokens=tokens, monthly_cost_usd=cost_usd)
    after = {"id": workspace.id, "name": workspace.name, "tokens": tokens, "cost_usd": cost_usd}
    log.record(replace(actor, kind="admin"), "budget.updated", log.with_changes(before, after))
    return workspace


def setup_token() -> str | None:
    """The secret of the set-up link, which works only until the first user exists."""
    return None if User.objects.exists() else signing.dumps("setup", salt=_SETUP_SALT)


def check_setup_token(token: str) -> None:
    if User.objects.exists():
        raise NotFound(_("This server is already set up. Sign in instead."))
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=SETUP_LINK_SECONDS)
    except signing.BadSignature:
        raise NotFound(_("This set-up link is wrong or has expired. Restart the server for a new one.")) from None


@transaction.atomic
def create_first_admin(token: str, username: str, password: str) -> User:
    check_setup_token(token)
    return create_user(username, password, is_admin=True)


@transaction.atomic
def issue_token(
    user: User, name: str, *, scope: str = "", routine: UUID | None = None, expires_at: datetime | None = None
) -> str:
    """Creates an API token and returns its secret, which is not stored."""
    actor = access.person(user)
    access.lock(actor)
    scope = scope or (Token.Scope.ROUTINE if routine else Token.Scope.ALL)
    if (scope == Token.Scope.ROUTINE) != bool(routine):
        raise Invalid(_("The scope “routine” needs a routine, and no other scope takes one."), field="routine")
    if routine and not hooks.owns_routine(user.pk, routine):
        raise Invalid(_("Give the id of one of your own routines."), field="routine")
    if expires_at and expires_at <= timezone.now():
        raise Invalid(_("Give a time in the future."), field="expires_at")
    secret = f"yy_{secrets.token_urlsafe(32)}"
    token = user.tokens.create(
        name=name, digest=access.token_digest(secret), scope=scope, routine=routine, expires_at=expires_at
    )
    log.record(actor, "token.created", represent(ApiTokenSerializer, token), log.audience_of(user.pk))
    return secret


@transaction.atomic
def revoke_token(user: User, token_id: UUID, *, by: User | None = None) -> None:
    actor = access.person(user)
    actor = access.admin(by, actor.workspace_id) if by else actor
    access.lock(actor)
    _revoke(actor, user, [find(user.tokens.all(), token_id)])


def _revoke(actor: Actor, user: User, tokens: Iterable[Token]) -> None:
    for token in tokens:
        log.record(actor, "token.removed", {"id": token.id, "name": token.name}, log.audience_of(user.pk))
        token.delete()
    log.recheck_access(user.pk)


def _end_sessions(user: User) -> None:
    sessions = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [one.pk for one in sessions if one.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def _set_password(user: User, password: str | None, field: str) -> None:
    """Validates and hashes the password. Hashing is deliberately slow, so call this before opening a transaction."""
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field=field) from None
    user.set_password(password)
