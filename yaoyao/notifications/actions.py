"""Telling people, and choosing where they are told."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from yaoyao.accounts import access
from yaoyao.accounts.models import User
from yaoyao.core import mail
from yaoyao.core.actors import Actor
from yaoyao.core.crypto import seal
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.jobs import jobs
from yaoyao.notifications.channels import chat_apps, push
from yaoyao.notifications.models import Channel, Notification
from yaoyao.notifications.serializers import ChannelSerializer

SEND_JOB = "notify"


def notify(user_ids: Iterable[int], kind: str, message_id: UUID) -> None:
    """Call this in the transaction that writes the message. Nothing is sent before that has committed."""
    rows = {user_id: Notification(user_id=user_id, kind=kind, message_id=message_id) for user_id in user_ids}
    Notification.objects.bulk_create(rows.values())
    # The lock keeps a channel from being deleted, in another workspace's transaction, before this one commits.
    for channel in Channel.objects.select_for_update(no_key=True).filter(user__in=rows).order_by("id"):
        if kind in channel.subscribed:
            channel.unsent.add(rows[channel.user_id])
            jobs.mark_due(SEND_JOB, channel.id)


def add_channel(
    user: User, *, kind: str, url: str = "", subscription: Mapping[str, Any] | None = None, **chosen: Any
) -> Channel:
    """`chosen` may have `name` and `subscribed`. Checking an address is slow, so never call this in a transaction."""
    if kind == Channel.Kind.EMAIL:
        mail.expect_set_up()
        if not user.email:
            raise Invalid(_("Confirm an e-mail address first."), field="kind")
        address, name = "", _("E-mail")
    elif kind == Channel.Kind.APP:
        address, name = chat_apps.checked(url)
    elif subscription:
        address, name = push.checked(subscription), _("Browser")
    else:
        raise Invalid(_("Give the browser's push subscription."), field="subscription")
    return _add(user, kind, address, {"name": name, "subscribed": Notification.Kind.values, **chosen})


@transaction.atomic
def edit_channel(user: User, channel_id: UUID, *, name: str = "", subscribed: Sequence[str] | None = None) -> Channel:
    actor = _locked(user)
    channel = find(user.channels.all(), channel_id)
    before = represent(ChannelSerializer, channel)
    wanted = channel.subscribed if subscribed is None else subscribed
    channel.change(name=name or channel.name, subscribed=[kind for kind in Notification.Kind.values if kind in wanted])
    channel.unsent.remove(*channel.unsent.exclude(kind__in=wanted))
    data = log.with_changes(before, represent(ChannelSerializer, channel))
    log.record(actor, "channel.saved", data, log.audience_of(user.pk))
    return channel


@transaction.atomic
def remove_channel(user: User, channel_id: UUID, *, by: User | None = None) -> None:
    actor = _locked(user, by)
    _remove(actor, find(user.channels.select_for_update(), channel_id))


def remove_unconfirmed_channels(actor: Actor, user_id: int) -> None:
    """All but e-mail, whose address could be set only with the password and the mailbox."""
    for channel in (
        Channel.objects.select_for_update().filter(user=user_id).exclude(kind=Channel.Kind.EMAIL).order_by("id")
    ):
        _remove(actor, channel)


def _remove(actor: Actor, channel: Channel) -> None:
    log.record(actor, "channel.removed", {"id": channel.id, "name": channel.name}, log.audience_of(channel.user_id))
    channel.delete()


@transaction.atomic
def _add(user: User, kind: str, address: str, fields: dict[str, Any]) -> Channel:
    """Adding the same address again changes nothing."""
    actor, digest = _locked(user), access.token_digest(address)
    if same := user.channels.filter(digest=digest).first():
        return same
    limits.enforce("max_channels", user.channels.count() + 1, _("Too many notification channels"))
    secret = {"sealed_address": seal(address), "digest": digest}
    channel = user.channels.create(kind=kind, language=get_language() or "en", **secret, **fields)
    log.record(actor, "channel.saved", represent(ChannelSerializer, channel), log.audience_of(user.pk))
    return channel


def _locked(user: User, by: User | None = None) -> Actor:
    """A person's settings are changed, and recorded, in their own workspace."""
    actor = access.person(user)
    actor = access.admin(by, actor.workspace_id) if by else actor
    access.lock(actor)
    return actor
