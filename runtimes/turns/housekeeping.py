"""What is no longer needed, and the files that still are."""

from django.db import DEFAULT_DB_ALIAS

from artifacts.models import Artifact
from artifacts.storage import remove_orphans
from teams.models import Fetch
from yaoyao.accounts.retention import prune_events, prune_receipts
from yaoyao.core.db import identity


def tidy() -> None:
    prune_events()
    prune_receipts()
    remove_orphans(named_blobs(), identity())


def named_blobs(database: str = DEFAULT_DB_ALIAS) -> set[str]:
    """The hashes of all the stored bytes that a row needs."""
    tables = (Artifact.objects.using(database), Fetch.objects.using(database))
    return {sha256 for rows in tables for sha256 in rows.values_list("sha256", flat=True).iterator()} - {""}
