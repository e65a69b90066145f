"""Reading and writing the kinds of file that people use. Each library is imported on first use."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.core.errors import Invalid, Refusal
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.outages import is_outage

logger = logging.getLogger(__name__)


class Unreadable(Invalid):
    code = "unreadable_file"


CANNOT_READ = (Unreadable, LimitExceeded)


class NoTextLayer(Unreadable):
    """The file opens, but holds only pictures."""

    message = gettext_lazy("{path} has no text in it. If it is a scan, only a model that takes images can read it")


class Locked(Unreadable):
    message = gettext_lazy("{path} is locked with a password. Save a copy without one")


class Damaged(Unreadable):
    message = gettext_lazy("{path} does not open as {kind}. It is damaged, or is another kind of file")


class Unfit(ValueError):
    """Raised within `opening`, with a reason that a person can understand."""


@contextmanager
def opening(path: str, kind: str) -> Iterator[None]:
    """Turns a parser's errors into refusals.

    Parsers raise almost anything for a damaged file, with messages that do not help the user.
    """
    try:
        yield
    except Refusal:
        raise
    except Unfit as reason:
        raise Unreadable(_("{path} does not open as {kind} ({why})").format(path=path, kind=kind, why=reason)) from None
    except Exception as error:
        if is_outage(error):
            raise
        logger.debug("%s does not open", path, exc_info=True)
        raise Damaged(path=path, kind=kind) from None
