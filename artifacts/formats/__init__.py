"""Reading and writing the kinds of file that people use. Each library is imported on first use."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from yaoyao.core.errors import Invalid, Refusal
from yaoyao.core.outages import is_outage
from yaoyao.core.text import one_line


class Unreadable(Invalid):
    code = "unreadable_file"


class NoTextLayer(Unreadable):
    """It opens, but holds only pictures."""


@contextmanager
def opening(path: str, kind: str) -> Iterator[None]:
    """Parsers raise almost anything for a damaged file."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        if is_outage(error):
            raise
        message = _("{path} does not open as {kind} ({why})")
        raise Unreadable(message.format(path=path, kind=kind, why=one_line(str(error) or repr(error), 120))) from None
