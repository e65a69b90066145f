"""What all models and their serializers share."""

import uuid
from functools import cache
from typing import Any, TypeVar, cast
from uuid import UUID

from django.db import connection, models
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from rest_framework.serializers import BaseSerializer

from yaoyao.core.errors import NotFound
from yaoyao.core.prepared import prepared, update

M = TypeVar("M", bound=models.Model)


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def change(self, **values: Any) -> None:
        """Set and save these fields alone."""
        for name, value in values.items():
            setattr(self, name, value)
        if values:
            update(self, values)


def find(queryset: models.QuerySet[M], pk: object) -> M:
    try:
        return queryset.get(pk=pk)
    except queryset.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFound from None


def reread(model: type[M], pk: UUID | None, *related: str) -> M:
    """As `model.objects.select_related(*related).get(pk=pk)`."""
    for row in _by_id(model, pk and UUID(str(pk)), related):
        return cast(M, row)
    raise model.DoesNotExist  # type: ignore[attr-defined]


@prepared
def _by_id(model: type[models.Model], pk: UUID | None, related: tuple[str, ...]) -> models.QuerySet:
    rows = model._base_manager.filter(pk=pk).order_by()
    return rows.select_related(*related) if related else rows


def represent(serializer: type[BaseSerializer], instance: object) -> dict[str, Any]:
    """An object as REST and events both show it."""
    if timezone.get_current_timezone() is not (usual := timezone.get_default_timezone()):
        # A page shows its reader's zone, but what it records is for everyone.
        with timezone.override(usual):
            return represent(serializer, instance)
    return dict(_built(serializer).to_representation(instance))  # type: ignore[arg-type]


@cache
def _built(serializer: type[BaseSerializer]) -> BaseSerializer:
    # Building a serializer's fields costs far more than using them.
    return serializer()


def identity() -> str:
    """Tells this database from any other but its own copies."""
    first = MigrationRecorder(connection).migration_qs.earliest("id")
    return f"{first.applied:%Y%m%dT%H%M%S.%f}"
