"""Sending e-mail, and the links that it holds."""

import smtplib

from django.conf import settings
from django.core.mail import EmailMessage
from django.utils.translation import gettext as _

from yaoyao.core.errors import Refusal
from yaoyao.core.text import one_line


class NotSent(Refusal):
    """A message did not reach its receiver."""

    status = 422
    code = "not_sent"


def link_to(path: str) -> str:
    """Never built from a request, whose Host header a stranger may have chosen."""
    return f"{settings.PUBLIC_URL or settings.LISTENING_URL}{path}"


def expect_set_up() -> None:
    if not settings.EMAIL_URL:
        raise NotSent(_("This server sends no e-mail. An admin can set YAOYAO_EMAIL_URL."))


def send(to: str, subject: str, body: str, headers: dict[str, str] | None = None) -> None:
    expect_set_up()
    headers = {"Auto-Submitted": "auto-generated", **(headers or {})}
    # A mail program would decode "=?…?=" in a subject, and so could show text that was never written.
    subject = one_line(subject, 150).replace("=?", "= ?")
    try:
        EmailMessage(subject, body, to=[to], headers=headers).send()
    except (smtplib.SMTPException, OSError, ValueError) as error:
        raise NotSent(_("The mail server did not take it: {why}").format(why=one_line(str(error), 200))) from None
