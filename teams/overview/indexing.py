"""Indexes messages for search, after they are written."""

from django.db import transaction
from django.db.models import QuerySet

from artifacts.search.corpora import Corpus
from artifacts.search.models import Passage
from teams.models import Message
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.process.batches import in_batches

BATCH = 50


def awaiting_index() -> QuerySet[Message]:
    return Message.objects.filter(is_indexed=False).exclude(status=Message.Status.STREAMING)


@jobs.handler("index_messages")
def index_all(job: Job | None = None) -> None:
    while waiting := list(awaiting_index().order_by("created_at").values_list("id", flat=True)[: 20 * BATCH]):
        for batch in in_batches(waiting, BATCH):
            index(awaiting_index().filter(id__in=batch))


def index(waiting: QuerySet[Message]) -> None:
    """Indexes a batch of the waiting messages."""
    columns = ["id", "text", "detail", "topic", "topic__team__workspace", "topic__team__private_to"]
    read = list(waiting.values_list(*columns, "topic__team__workspace__owner")[:BATCH])
    if not read:
        return
    passages = {
        (message_id, text, detail): Corpus(workspace, "message", private_to).passages(
            searched_text(text, detail), message_id=message_id, tree_id=topic
        )
        for message_id, text, detail, topic, workspace, private_to, owner in read
        if owner  # No one searches a runtime's hidden workspace.
    }
    with transaction.atomic():
        # A message may have been changed, deleted or indexed since it was read.
        still_waiting = Message.objects.select_for_update().filter(id__in=[row[0] for row in read], is_indexed=False)
        unchanged = {row[:3] for row in read} & set(still_waiting.values_list("id", "text", "detail"))
        Message.objects.filter(id__in=[row[0] for row in unchanged]).update(is_indexed=True)
        Passage.objects.bulk_create(one for row, own in passages.items() if row in unchanged for one in own)


def searched_text(text: str, detail: str) -> str:
    return f"{text}\n\n{detail}" if detail else text
