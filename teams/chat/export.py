"""A topic as a Markdown file."""

import re
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from django.utils import timezone
from django.utils.translation import gettext as _

from teams.models import Approval, Message, Topic
from yaoyao.core.markdown import unmarked

BATCH = 500


def export(topic: Topic) -> IO[bytes]:
    file = TemporaryFile()  # noqa: SIM115  (the response closes it)
    file.write(
        f"# {_literal(topic.title)}\n\n{_literal(topic.team.name)} · {timezone.get_current_timezone_name()}\n".encode()
    )
    messages = topic.messages.select_related("quote", "approval").prefetch_related("attachments").order_by("number")
    for message in messages.iterator(BATCH):
        file.write("".join(f"\n{block}\n" for block in _blocks(message) if block).encode())
    file.seek(0)
    return file


def _blocks(message: Message) -> Iterator[str]:
    author = message.author_name or _("Server")
    yield f"## {_literal(author)} · {timezone.localtime(message.created_at):%Y-%m-%d %H:%M}"
    # Quoted, so that no heading or open code fence in a message can pass for the next speaker, or swallow them.
    if message.quote:
        yield _quoted(_quoted(f"{_literal(message.quote.author_name)}: {_literal(unmarked(message.quote.text)[:200])}"))
    yield from map(_quoted, [message.text, message.detail, *message.notes])
    if message.status == Message.Status.CANCELLED:
        yield "*{}*".format(_("Stopped"))
    if message.kind in {Message.Kind.APPROVAL, Message.Kind.QUESTION}:
        yield _outcome(message.approval)
    version = _("Version {n}")
    yield "\n".join(f"- {_literal(one.path)} ({version.format(n=one.version)})" for one in message.attachments.all())


def _outcome(approval: Approval) -> str:
    asked = [f"- {_literal(name)}: {_literal(str(value))}" for name, value in approval.arguments.items()]
    told: dict[str, str] = {
        Approval.Decision.ALLOW: _("{name} allowed it."),
        Approval.Decision.DENY: _("{name} denied it."),
    }
    answer = told.get(approval.decision, _("{name} answered:")).format(name=_literal(approval.answered_by))
    return "\n".join([*asked, "", f"{answer} {_literal(approval.answer)}" if approval.answered_by else ""]).strip()


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#&|~]", r"\\\g<0>", " ".join(text.split()))
