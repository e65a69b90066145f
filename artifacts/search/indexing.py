"""Indexes files for search. Indexing runs after the writes, so that no write waits for a PDF to be read."""

import logging
from contextlib import suppress
from itertools import count

from django.db import transaction
from django.db.models import QuerySet

from artifacts.documents import Document
from artifacts.formats import CANNOT_READ
from artifacts.models import Artifact, SearchText
from artifacts.search import engines, queries
from artifacts.search.corpora import Corpus
from artifacts.search.models import Passage
from yaoyao.core.db import empty_write_ahead_log
from yaoyao.core.limits import MB, limits
from yaoyao.core.outages import is_outage
from yaoyao.core.text import storable
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.process import heartbeat
from yaoyao.process.batches import in_batches
from yaoyao.process.isolation import Crashed

logger = logging.getLogger(__name__)

BATCH = 50
INDEXED_BY_A_SEARCH = 5
COMPACT_JOB = "compact_index"


def awaiting_index() -> QuerySet[Artifact]:
    return Artifact.objects.filter(is_indexed=False).order_by("-created_at")


@jobs.handler("index")
def index_all(job: Job | None = None) -> None:
    while index(awaiting_index()):
        pass


@jobs.handler(COMPACT_JOB)
def compact(job: Job) -> None:
    """Removes the tokens of what was deleted for good."""
    for (step,) in in_batches(count(), 1):
        if not engines.merge_a_little(is_first_step=step == 0):
            break
    empty_write_ahead_log()


def index_a_few(trees: QuerySet) -> None:
    """Lets a search find a small file that was only just added. A large import is left to the job."""
    index(queries.in_places(awaiting_index().filter(size_bytes__lte=MB), "tree", trees), INDEXED_BY_A_SEARCH)


def index(waiting: QuerySet[Artifact], most: int = BATCH) -> int:
    """Indexes up to `most` of the waiting artifacts, and returns how many it processed."""
    artifacts = list(waiting.select_related("tree__workspace")[:most])
    for artifact in artifacts:
        heartbeat.beat()
        _index(artifact)
    return len(artifacts)


def _index(artifact: Artifact) -> None:
    tree = artifact.tree
    # No one searches a runtime's hidden workspace.
    is_searched = not artifact.deleted and tree.workspace.owner_id is not None
    text = _text_of(artifact) if is_searched else ""
    corpus = Corpus(tree.workspace_id, "library" if tree.is_library else "file", tree.private_to_id)
    passages = corpus.passages(text, title=artifact.path, artifact=artifact, tree_id=tree.id)
    with transaction.atomic():
        versions = Artifact.objects.filter(tree=tree, path=artifact.path)
        is_ours = versions.filter(id=artifact.id, is_indexed=False).update(is_indexed=True)
        if is_ours and not versions.filter(version__gt=artifact.version).exists():
            SearchText.objects.filter(artifact__in=versions).delete()
            Passage.objects.filter(artifact__in=versions).delete()
            if is_searched:
                SearchText.objects.create(artifact=artifact, text=text)
                Passage.objects.bulk_create(passages)


def _text_of(artifact: Artifact) -> str:
    length = limits.max_library_chars if artifact.tree.is_library else limits.max_searched_chars
    try:
        with suppress(*CANNOT_READ, Crashed):
            return "" if artifact.is_unpacked else storable(Document(artifact).read(length))
    except OSError as error:
        if is_outage(error):
            raise
        logger.warning("%s can be found only by its name: %s", artifact.id, error)
    return ""
