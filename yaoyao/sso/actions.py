"""Setting up single sign-on, and deciding which account a provider's answer opens."""

import re
from dataclasses import dataclass, replace
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils.translation import gettext as _

from yaoyao.accounts import access, emails
from yaoyao.accounts.actions import colleagues, users
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.crypto import seal
from yaoyao.core.db import check_fields, represent
from yaoyao.core.errors import Conflict, Forbidden, Invalid, NotFound
from yaoyao.events import log
from yaoyao.sso.models import Identity, Provider, identity_of
from yaoyao.sso.serializers import ProviderSerializer

_DOMAIN = re.compile(r"[\w-]+(\.[\w-]+)+")


@dataclass(frozen=True)
class Claims:
    """What the provider says of the person who has just signed in there."""

    subject: str
    email: str
    is_verified: bool | None
    username: str

    def address_for(self, provider: Provider) -> str:
        """The address, or "" if it may not be theirs."""
        is_theirs = provider.trusts_addresses if self.is_verified is None else self.is_verified
        return self.email if is_theirs and self.email.count("@") == 1 else ""


@transaction.atomic
def save_provider(actor: Actor, *, client_secret: str = "", **changes: Any) -> Provider:
    """An empty `client_secret` keeps the saved one."""
    expect_admin(actor)
    access.lock_all()
    provider = Provider.objects.first() or Provider()
    before = None if provider._state.adding else represent(ProviderSerializer, provider)
    for name, value in changes.items():
        setattr(provider, name, value)
    provider.issuer = provider.issuer.partition("/.well-known/")[0].rstrip("/")
    provider.allowed_domains = [domain.strip().lstrip("@").lower() for domain in provider.allowed_domains]
    if not client_secret and (before is None or before["issuer"] != provider.issuer):
        raise Invalid(_("Give the client secret that this provider issued."), field="client_secret")
    provider.sealed_secret = seal(client_secret) or provider.sealed_secret
    _validate(provider)
    provider.save()
    data = log.with_changes(before, represent(ProviderSerializer, provider))
    data["new_secrets"] = ["client_secret"] * bool(before and client_secret)
    log.record(replace(actor, kind="admin"), "sso.saved", data, log.STAFF)
    return provider


@transaction.atomic
def remove_provider(actor: Actor) -> None:
    """Passwords work again. Identities stay linked, in case the same provider is set up again."""
    expect_admin(actor)
    access.lock(actor)
    for provider in Provider.objects.all():
        log.record(replace(actor, kind="admin"), "sso.removed", {"id": provider.id, "name": provider.name}, log.STAFF)
        provider.delete()


@transaction.atomic
def sign_in(provider: Provider, claims: Claims) -> User:
    """The linked account, or a new one for a newcomer. An existing account is never found by its address."""
    _expect_allowed_domain(provider, claims)
    known = Identity.objects.filter(issuer=provider.issuer, subject=claims.subject).select_related("user").first()
    if known and not known.user.is_active:
        raise Forbidden(_("This account is disabled. Ask an admin of this server."))
    if known:
        return known.user
    if not provider.allowed_domains:
        raise Forbidden(_("No account is linked to you. Sign in with your password, and link it under Account."))
    if User.objects.filter(email__iexact=claims.email).exists():
        raise Conflict(_("An account already has this address. Sign in with its password, and link it under Account."))
    user = users.enrol(users.draft_user(_free_username(claims), None), is_invited=True)
    emails.set_address(user, claims.email)
    link_identity(user, provider, claims)
    if provider.workspace:
        access.lock(Actor.server(provider.workspace.id))
        colleagues.admit(user, provider.workspace)
    return user


@transaction.atomic
def link_identity(user: User, provider: Provider, claims: Claims) -> None:
    """The caller knows that the user is signed in, and asked for this."""
    actor = access.person(user)
    access.lock(actor)
    _expect_allowed_domain(provider, claims)
    if Identity.objects.filter(issuer=provider.issuer, subject=claims.subject).exclude(user=user).exists():
        raise Conflict(_("That identity is linked to another account."))
    linked = {"subject": claims.subject, "email": claims.email}
    identity, _is_new = user.identities.update_or_create(issuer=provider.issuer, defaults=linked)
    log.record(actor, "identity.linked", {"id": identity.id, "name": str(identity)}, log.STAFF)


@transaction.atomic
def unlink_identity(user: User) -> None:
    actor = access.person(user)
    access.lock(actor)
    if (identity := identity_of(user)) is None:
        raise NotFound
    if not emails.has_a_password(user):
        raise Conflict(_("You have no password, so you could no longer sign in."))
    log.record(actor, "identity.unlinked", {"id": identity.id, "name": str(identity)}, log.STAFF)
    identity.delete()


def expect_admin(actor: Actor) -> None:
    if not actor.is_staff:
        raise Forbidden(_("Only admins can set up single sign-on."))


def _validate(provider: Provider) -> None:
    check_fields(provider)
    parts = urlsplit(provider.issuer)
    # The ID token is trusted because it comes straight from the provider, so that connection must be secure.
    if parts.scheme != "https" and (parts.scheme != "http" or parts.hostname not in {"localhost", "127.0.0.1", "::1"}):
        raise Invalid(_("The issuer must be an https address."), field="issuer")
    if wrong := [one for one in provider.allowed_domains if not _DOMAIN.fullmatch(one)]:
        raise Invalid(_("“{name}” is not a domain such as example.com.").format(name=wrong[0]), field="allowed_domains")
    if provider.recovery_admin and not provider.recovery_admin.has_usable_password():
        raise Invalid(_("Choose an admin who has a password."), field="recovery_admin")


def _expect_allowed_domain(provider: Provider, claims: Claims) -> None:
    if not provider.allowed_domains:
        return
    if not (address := claims.address_for(provider)):
        raise Forbidden(_("{name} gave no verified e-mail address for you.").format(name=provider.name))
    if address.partition("@")[2].lower() not in provider.allowed_domains:
        raise Forbidden(_("The domain of {address} is not allowed on this server.").format(address=address))


def _free_username(claims: Claims) -> str:
    stem = re.sub(r"[^\w.+-]", "", (claims.username or claims.email).partition("@")[0])[:100] or "user"
    names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())
