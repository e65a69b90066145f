"""What all models and their serializers share."""

import sqlite3
import time
import uuid
from collections.abc import Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import connection, models
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _
from rest_framework.serializers import BaseSerializer

from yaoyao.core.errors import Invalid, NotFound
from yaoyao.core.prepared import prepared, update

M = TypeVar("M", bound=models.Model)

CHECKPOINT_TRIES = 10


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def change(self, **values: Any) -> None:
        """Sets and saves only the given fields."""
        for name, value in values.items():
            setattr(self, name, value)
        if values:
            update(self, values)


def find(queryset: models.QuerySet[M], pk: object) -> M:
    try:
        return queryset.get(pk=pk)
    except queryset.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFound from None


def check_fields(instance: models.Model) -> None:
    try:
        instance.full_clean()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(" ".join(messages), field=field) from None


def reread(model: type[M], pk: UUID | None, *related: str) -> M:
    """A prepared-query equivalent of `model.objects.select_related(*related).get(pk=pk)`."""
    for row in _by_id(model, pk and UUID(str(pk)), related):
        return cast(M, row)
    raise model.DoesNotExist  # type: ignore[attr-defined]


@prepared
def _by_id(model: type[models.Model], pk: UUID | None, related: tuple[str, ...]) -> models.QuerySet:
    rows = model._base_manager.filter(pk=pk).order_by()
    return rows.select_related(*related) if related else rows


def represent(serializer: type[BaseSerializer], instance: object) -> dict[str, Any]:
    """Serializes an object in the form that the REST API and events share."""
    if timezone.get_current_timezone() is not (usual := timezone.get_default_timezone()):
        # A page activates its reader's time zone, but the events that it records are for everyone.
        with timezone.override(usual):
            return represent(serializer, instance)
    return dict(_built(serializer).to_representation(instance))  # type: ignore[arg-type]


@cache
def _built(serializer: type[BaseSerializer]) -> BaseSerializer:
    # Building a serializer's fields costs far more than using them.
    return serializer()


def identity() -> str:
    """Returns a string that distinguishes this database from any other, even a copy under another name or path."""
    first = MigrationRecorder(connection).migration_qs.earliest("id")
    # A data folder that is moved or copied takes its own files along.
    is_self_contained = connection.vendor == "sqlite" and Path(settings.MEDIA_ROOT).parent == settings.DATA_DIR
    name = "" if is_self_contained else f"-{slugify(str(connection.settings_dict['NAME']))}"
    return f"{first.applied:%Y%m%dT%H%M%S.%f}{name[-100:]}"


def as_id(reference: str) -> UUID | None:
    try:
        return UUID(reference)
    except ValueError:
        return None


def with_ids(values: Mapping[str, Any]) -> dict[str, Any]:
    """Converts a form's values to action arguments, by replacing each model instance with its id."""

    def plain(value: Any) -> Any:
        if isinstance(value, models.QuerySet):
            return [row.pk for row in value]
        return value.pk if isinstance(value, models.Model) else value

    return {name: plain(value) for name, value in values.items()}


def empty_write_ahead_log() -> None:
    """Truncates SQLite's write-ahead log, which still holds the old pages after a deletion.

    Each try is brief, since it holds up writers. If a long read blocks them all, later writes overwrite those pages.
    """
    if connection.vendor == "sqlite":
        with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.05)) as impatient:
            for _try in range(CHECKPOINT_TRIES):
                is_busy, *_pages = impatient.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not is_busy:
                    return
                time.sleep(0.05)
