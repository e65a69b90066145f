"""Which stored bytes are still needed."""

from collections.abc import Mapping
from datetime import datetime

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Max, QuerySet

from artifacts import storage
from artifacts.models import Artifact, DraftFile, OfficeTemplate
from artifacts.skills.models import SkillFile
from teams.models import Derivation, Fetch, ToolOutput
from yaoyao.core.db import identity
from yaoyao.core.outages import ignore_outage
from yaoyao.process.batches import in_batches

_NAMING_BLOBS = (Artifact, DraftFile, OfficeTemplate, SkillFile, Derivation, Fetch, ToolOutput)
HASHES_AT_ONCE = 500


def named_blobs(database: str = DEFAULT_DB_ALIAS) -> set[str]:
    """The hashes of all the stored bytes that a row needs. A backup may be of a database that lacks a table."""
    present = connections[database].introspection.table_names()
    tables = (model.objects.using(database) for model in _NAMING_BLOBS if model._meta.db_table in present)
    return {sha256 for rows in tables for sha256 in rows.values_list("sha256", flat=True).iterator()} - {""}


def last_named(*doomed: QuerySet) -> dict[str, datetime]:
    """When each blob was last referenced by rows that are about to be deleted. Pass the result to `release`."""
    found = (rows.exclude(sha256="").order_by().values_list("sha256").annotate(Max("created_at")) for rows in doomed)
    return dict(sorted(pair for pairs in found for pair in pairs))


def release(deleted: Mapping[str, datetime]) -> None:
    """Remove the blobs that only deleted rows referenced. Any that are missed are removed later, as orphans."""
    with ignore_outage("Removing deleted files"):
        for batch in map(dict, in_batches(deleted.items(), HASHES_AT_ONCE)):
            rows = (model.objects.filter(sha256__in=batch).values_list("sha256", flat=True) for model in _NAMING_BLOBS)
            storage.remove(batch, {sha256 for hashes in rows for sha256 in hashes}, identity())
