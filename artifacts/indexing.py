"""Indexes the files' text for search. Indexing runs after the writes, so that no write waits for a PDF to be read."""

import logging
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from artifacts.documents import Document
from artifacts.formats import CANNOT_READ
from artifacts.models import Artifact, SearchText
from yaoyao.core.limits import limits
from yaoyao.core.outages import is_outage
from yaoyao.core.text import storable
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.process import heartbeat
from yaoyao.process.isolation import Crashed

logger = logging.getLogger(__name__)

BATCH = 50


def awaiting_index() -> QuerySet[Artifact]:
    return Artifact.objects.filter(is_indexed=False).order_by("-created_at")


@jobs.handler("index")
def index_all(job: Job | None = None) -> None:
    while index(awaiting_index()):
        heartbeat.beat()


def index(waiting: QuerySet[Artifact], most: int = BATCH) -> int:
    """Indexes up to `most` of the waiting artifacts, and returns how many it processed."""
    texts = {artifact: _text_of(artifact) for artifact in waiting.select_related("tree__workspace")[:most]}
    for artifact, text in texts.items():
        with transaction.atomic():
            versions = Artifact.objects.filter(tree=artifact.tree_id, path=artifact.path)
            is_ours = versions.filter(id=artifact.id, is_indexed=False).update(is_indexed=True)
            if is_ours and not versions.filter(version__gt=artifact.version).exists():
                SearchText.objects.filter(artifact__in=versions).delete()
                if not artifact.deleted and artifact.tree.workspace.owner_id:
                    SearchText.objects.create(artifact=artifact, text=text)
    return len(texts)


def _text_of(artifact: Artifact) -> str:
    """Returns the text to index. A runtime's hidden workspace is skipped, because no one searches it."""
    if not (artifact.deleted or artifact.is_unpacked or artifact.tree.workspace.owner_id is None):
        try:
            with suppress(*CANNOT_READ, Crashed):
                return storable(Document(artifact).read(limits.max_searched_chars))
        except OSError as error:
            if is_outage(error):
                raise
            logger.warning("%s can be found only by its name: %s", artifact.id, error)
    return ""
