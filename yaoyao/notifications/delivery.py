"""The job that sends a channel its unsent notifications, as one message."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from yaoyao.core import mail
from yaoyao.core.crypto import unseal
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.notifications import actions, hooks, outbound
from yaoyao.notifications.channels import chat_apps, push
from yaoyao.notifications.models import Channel, Notification
from yaoyao.notifications.notices import Notice, as_lines, summary
from yaoyao.process.batches import delete_in_batches

MAX_IN_ONE_MESSAGE = 500


@jobs.handler(actions.SEND_JOB)
@outbound.sender
def send_unsent(job: Job) -> datetime | None:
    channel = Channel.objects.select_related("user").filter(id=job.key).first()
    if channel is None:
        return None
    if not (unsent := list(channel.unsent.order_by("created_at")[:MAX_IN_ONE_MESSAGE])):
        channel.change(failures=0, retry_at=None)
        return None
    # The wait lets an open page report what it has shown, and lets a burst gather.
    due_at = channel.retry_at or unsent[0].created_at + timedelta(seconds=limits.notification_seconds)
    if due_at > timezone.now():
        return due_at
    with translation.override(channel.user.language or channel.language):
        try:
            if notices := hooks.notices_for(channel.user, unsent):
                send(channel, notices)
        except outbound.Gone:
            actions.remove_channel(channel.user, channel.id)
            return None
        except Refusal:
            if channel.failures + 1 < limits.max_send_attempts:
                retry_at = outbound.next_try(channel.failures + 1)
                channel.change(failures=channel.failures + 1, retry_at=retry_at)
                return retry_at
            # Those that came during the waits have not had all their tries.
            unsent = [one for one in unsent if one.created_at - unsent[0].created_at < timedelta(hours=1)]
    with transaction.atomic():
        # The channel is locked before its rows, as in every action.
        channel.change(failures=0, retry_at=None)
        channel.unsent.remove(*unsent)
    return timezone.now() if channel.unsent.exists() else None


def send_test(channel: Channel) -> Channel:
    text = _("Notifications reach you here.")
    send(channel, [Notice(f"test-{timezone.now().timestamp()}", _("A test from Yaoyao"), text, "/notifications")])
    if channel.retry_at:
        with transaction.atomic():
            channel.change(failures=0, retry_at=None)
            jobs.mark_due(actions.SEND_JOB, channel.id)
    return channel


def send(channel: Channel, notices: Sequence[Notice]) -> None:
    whole = summary(notices)
    outbound.release_database()
    try:
        if channel.kind == Channel.Kind.PUSH:
            push.send(unseal(channel.sealed_address), whole)
        elif channel.kind == Channel.Kind.APP:
            chat_apps.send(unseal(channel.sealed_address), as_lines(notices))
        else:
            lines = [*as_lines(notices), ("-- \n" + _("Choose what you are sent:"), mail.link_to("/notifications"))]
            body = "\n\n".join(f"{words}\n{link}" for words, link in lines)
            message_id = f"<{whole.id}@{urlsplit(whole.link).hostname}>"
            mail.send(channel.user.email, whole.title, body, {"Message-ID": message_id})
    except Refusal as refusal:
        channel.change(last_error=refusal.message)
        raise
    channel.change(last_error="", last_sent_at=timezone.now())


def prune_notifications() -> None:
    """Mentions are kept, since Needs you lists them for as long as they are unread."""
    old = Notification.objects.filter(created_at__lt=timezone.now() - timedelta(days=limits.event_days))
    delete_in_batches(old.exclude(kind=Notification.Kind.MENTION))
