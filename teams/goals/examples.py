"""Three requests with sample files, for a first try. Each invites a mistake that the server catches."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from django.core.files.base import ContentFile
from django.db import transaction
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from artifacts.checks import Check
from artifacts.storage import store
from teams.chat.actions.reading import mark_read
from teams.chat.actions.teams import create_topic
from teams.chat.actions.uploads import upload_file
from teams.goals.actions.start import deliver
from teams.goals.models import Goal
from teams.reviews.criteria import PersonsDraft
from yaoyao.core.actors import Actor
from yaoyao.core.errors import NotFound

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

SAMPLES = Path(__file__).with_name("samples")


@dataclass(frozen=True)
class Example:
    title: "StrOrPromise"
    catches: "StrOrPromise"
    request: "StrOrPromise"
    sample: str
    check: Check | None = None

    def content(self) -> bytes:
        chinese = SAMPLES / self.sample.replace(".", ".zh.")
        return (chinese if get_language() == "zh-hans" and chinese.exists() else SAMPLES / self.sample).read_bytes()


EXAMPLES = {
    "memo": Example(
        _("A memo from a spreadsheet"),
        _("The sheet has subtotals. The server catches a total that counts them twice."),
        _("Write memo.docx for the board from sales.csv. Give the total revenue, and say which region is falling."),
        "sales.csv",
    ),
    "summary": Example(
        _("A short summary of a meeting"),
        _("The server catches a summary that is too long, or lacks a section."),
        _("Summarise meeting.md as summary.md, in at most 80 words, with the headings Decision and Next steps."),
        "meeting.md",
    ),
    "table": Example(
        _("A table from loose notes"),
        _("The server catches an order that is left out, or a missing column."),
        _("Turn orders.txt into orders.csv, with the columns order, item and quantity."),
        "orders.txt",
        Check(path="orders.csv", columns=["order", "item", "quantity"], min_rows=6, max_rows=6),
    ),
}


def start_example(actor: Actor, team_id: UUID, name: str) -> Goal:
    if (example := EXAMPLES.get(name)) is None:
        raise NotFound
    blob = store(ContentFile(example.content()))
    with transaction.atomic():
        topic = create_topic(actor, team_id, title=str(example.title))
        file = upload_file(actor, topic.id, example.sample, blob)
        criteria = [PersonsDraft(check=example.check)] if example.check else []
        goal = deliver(actor, topic.id, request=str(example.request), criteria=criteria, attachments=[file.id])
        # The person is about to see the topic from its start, so nothing in it is marked as new.
        mark_read(actor, topic.id)
        return goal
