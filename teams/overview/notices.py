"""Which notifications are still news to a person, and what to say of them."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from teams.goals.models import Goal
from teams.models import Approval, Message, ReadMark
from yaoyao.accounts.models import User
from yaoyao.core.markdown import unmarked
from yaoyao.core.retranslation import retranslated
from yaoyao.core.text import one_line
from yaoyao.notifications.models import Notification
from yaoyao.notifications.notices import Notice

Kind = Notification.Kind


def unseen(user_id: int) -> QuerySet[Notification]:
    """The notifications whose message the person has not read, may still read, and that no one has answered."""
    read = ReadMark.objects.filter(
        user=user_id, topic=OuterRef("message__topic"), number__gte=OuterRef("message__number")
    )
    is_open = Q(message__approval=None) | Q(message__approval__status=Approval.Status.OPEN)
    return Notification.objects.filter(
        ~Exists(read),
        is_open,
        Q(message__topic__archived=False) | Q(kind=Kind.ROUTINE),
        user=user_id,
        user__is_active=True,
        message__topic__is_being_deleted=False,
        message__topic__team__workspace__people=user_id,
    ).select_related("message__topic__team")


def notices_for(user: User, notifications: Sequence[Notification]) -> list[Notice]:
    rows = unseen(user.pk).filter(id__in=[one.id for one in notifications]).select_related("message__task")
    # Of a goal's results, only the latest still holds.
    latest = {_subject_of(one): one for one in rows.order_by("created_at")}
    return [_notice(one) for one in latest.values()]


def _subject_of(notification: Notification) -> object:
    message = notification.message
    return (message.task_id or message.topic_id) if notification.kind == Kind.RESULT else notification.id


def _notice(notification: Notification) -> Notice:
    message = notification.message
    topic, is_a_result = message.task or message.topic, notification.kind == Kind.RESULT
    title = _("{what}: {topic}").format(what=_headline(notification.kind, message), topic=topic.title)
    text = message.text.removeprefix(f"“{topic.title}”. ") if is_a_result else message.text
    text = text if notification.kind in {Kind.MENTION, Kind.QUESTION} else retranslated(text)
    text = " ".join([*map(retranslated, message.notes), text])
    place = "#delivery" if is_a_result else f"?at={message.number}"
    return Notice(
        str(notification.id), one_line(title, 150), one_line(unmarked(text), 300), topic.get_absolute_url() + place
    )


def _headline(kind: str, message: Message) -> str:
    if kind == Kind.RESULT:
        return str(Goal.Status(message.outcome).label)
    wordings = {
        Kind.APPROVAL.value: _("{name} needs your approval"),
        Kind.QUESTION.value: _("{name} has a question"),
        Kind.MENTION.value: _("{name} mentioned you"),
        Kind.BUDGET.value: _("A budget is running out"),
        Kind.ROUTINE.value: _("A routine was paused"),
    }
    return wordings[kind].format(name=message.author_name)
