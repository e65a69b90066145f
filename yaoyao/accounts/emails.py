"""A person's e-mail address: confirming it, and resetting a password through it."""

import logging
from datetime import datetime, timedelta

from django.contrib.auth import authenticate
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from yaoyao.accounts import access, hooks
from yaoyao.accounts.models import User
from yaoyao.core import mail
from yaoyao.core.errors import Invalid, NotFound
from yaoyao.core.throttling import Allowance, TooOften, address_of
from yaoyao.events import log
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job

logger = logging.getLogger(__name__)

RESET_JOB = "reset_password"
MAILS_PER_HOUR = 5
CONFIRM_WITHIN = timedelta(days=1)
_SALT = "yaoyao.email"


def has_a_password(user: User) -> bool:
    return user.has_usable_password() and hooks.may_use_a_password(user.pk)


def ask_to_confirm(request: HttpRequest, user: User, *, email: str, password: str = "") -> None:
    mail.expect_set_up()
    if has_a_password(user) and not authenticate(request, username=user.username, password=password):
        raise Invalid(_("That is not your current password."), field="password")
    Allowance(f"confirmations {user.pk}", MAILS_PER_HOUR, 3600).spend()
    # The link ends with the present password and address, so an old one cannot undo a later change.
    secret = signing.dumps(email, salt=_salt_of(user))
    body = _("Open this link within a day to use this address for the account “{name}”:").format(name=user.username)
    mail.send(email, _("Confirm your address"), f"{body}\n\n{mail.link_to(reverse('confirm-email', args=[secret]))}\n")


def confirm_address(user: User, secret: str) -> None:
    try:
        email = signing.loads(secret, salt=_salt_of(user), max_age=CONFIRM_WITHIN)
    except signing.BadSignature:
        raise NotFound(_("This link was used, has expired, or is for another account.")) from None
    set_address(user, email)


@transaction.atomic
def set_address(user: User, email: str) -> None:
    """The caller knows that the address is the user's."""
    actor = access.person(user)
    access.lock(actor)
    before, user.email = {"email": user.email}, email
    user.save(update_fields=["email"])
    data = log.with_changes(before, {"id": user.pk, "name": user.username, "email": email})
    log.record(actor, "user.updated", data, log.audience_of(user.pk))


def ask_for_reset(request: HttpRequest, email: str) -> None:
    """A job sends the link, so that neither the answer nor its delay tells whether the address is known."""
    Allowance(f"resets {address_of(request)}", 4 * MAILS_PER_HOUR, 3600).spend()
    for user in User.objects.filter(email__iexact=email, is_active=True):
        try:
            Allowance(f"resets of {user.pk}", MAILS_PER_HOUR, 3600).spend()
        except TooOften:
            continue
        jobs.mark_due(RESET_JOB, user.pk)


@jobs.handler(RESET_JOB)
def send_reset_link(job: Job) -> datetime | None:
    user = User.objects.get(pk=job.key)
    if not (user.email and has_a_password(user)):
        return None
    link = mail.link_to(reverse("reset-password", args=[user.pk, default_token_generator.make_token(user)]))
    with translation.override(user.language or "en"):
        body = _("Open this link within an hour to choose a new password for “{name}”. If you did not ask, ignore it.")
        try:
            mail.send(user.email, _("Reset your password"), f"{body.format(name=user.username)}\n\n{link}\n")
        except mail.NotSent as refusal:
            logger.warning("A link to reset a password was not sent. %s", refusal)
            raise jobs.TryAgain from None
    return None


def user_to_reset(user_id: int, token: str) -> User:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user and default_token_generator.check_token(user, token) and has_a_password(user):
        return user
    raise NotFound(_("This link was used or has expired. Ask for a new one."))


def _salt_of(user: User) -> str:
    return f"{_SALT} {user.pk} {user.password} {user.email}"
