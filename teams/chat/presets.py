"""Preset teams that a person can create with one click. The first member of each is its lead."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

PARALLEL_TOPICS = 4
"""Colleagues share these agents."""


@dataclass(frozen=True)
class Preset:
    name: "StrOrPromise"
    members: "Sequence[tuple[StrOrPromise, StrOrPromise]]"
    """Each name with its instructions."""
    rules: "StrOrPromise" = ""


_LEAD = _("Lead"), _("You turn a request into clear criteria, hand out the work, and check what comes back.")
_RESEARCHER = _("Researcher"), _("You gather and weigh facts, and say plainly what is uncertain.")
_WRITER = _("Writer"), _("You write clear, well-ordered documents and code.")
_ANALYST = _("Analyst"), _("You compare options on the same measures, and show the figures behind each conclusion.")
_DEVELOPER = _("Developer"), _("You write small, readable programs together with their tests.")
_REVIEWER = _("Reviewer"), _("You read code for faults and missed cases, and name the line of each.")
_EDITOR = _("Editor"), _("You cut, reorder and correct a draft, and keep its meaning and its voice.")

STARTER = Preset(_("Starter team"), [_LEAD, _RESEARCHER, _WRITER])
TEMPLATES = {
    "research": Preset(
        _("Research team"),
        [_LEAD, _RESEARCHER, _ANALYST, _WRITER],
        _("Keep facts apart from estimates. Say where each figure comes from, and never invent a source."),
    ),
    "software": Preset(
        _("Software team"),
        [_LEAD, _DEVELOPER, _REVIEWER],
        _("Deliver whole files, with no placeholders. Say how to run them, and what was not tested."),
    ),
    "writing": Preset(
        _("Writing team"),
        [_LEAD, _WRITER, _EDITOR],
        _("Write for the reader that the person names. Lead with the point, and keep to the length asked for."),
    ),
}
