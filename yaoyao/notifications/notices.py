"""What a message to a person says, whichever channel carries it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from yaoyao.core.mail import link_to

MAX_LISTED = 5


@dataclass(frozen=True)
class Notice:
    id: str
    """It stays the same when the notice is sent again, so that a receiver can drop the copy."""
    title: str
    text: str
    path: str

    @property
    def link(self) -> str:
        return link_to(self.path)


def summary(notices: Sequence[Notice]) -> Notice:
    """One notice that stands for them all."""
    if len(notices) == 1:
        return notices[0]
    title = ngettext("{count} thing needs you", "{count} things need you", len(notices)).format(count=len(notices))
    return Notice(notices[-1].id, title, "\n".join(one.title for one in notices[:MAX_LISTED]), "/inbox")


def as_lines(notices: Sequence[Notice]) -> list[tuple[str, str]]:
    """Each notice's words and its link, for a channel that has room for several links."""
    lines = [(f"{one.title}\n{one.text}".strip(), one.link) for one in notices[:MAX_LISTED]]
    if (more := len(notices) - MAX_LISTED) > 0:
        lines.append((_("and {count} more").format(count=more), link_to("/inbox")))
    return lines
