"""The team that a newcomer gets with one click. The first member leads."""

from django.utils.translation import gettext_lazy as _

NAME = _("Starter team")
MEMBERS = [
    (_("Lead"), _("You turn a request into clear criteria, hand out the work, and check what comes back.")),
    (_("Researcher"), _("You gather and weigh facts, and say plainly what is uncertain.")),
    (_("Writer"), _("You write clear, well-ordered documents and code.")),
]
