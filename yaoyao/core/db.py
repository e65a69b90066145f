"""What all models and their serializers share."""

import uuid
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection, models
from django.utils import timezone
from rest_framework.serializers import BaseSerializer

from yaoyao.core.errors import NotFound

M = TypeVar("M", bound=models.Model)


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def change(self, **values: Any) -> None:
        """Set and save these fields alone."""
        for name, value in values.items():
            setattr(self, name, value)
        self.save(update_fields=list(values))


def find(queryset: models.QuerySet[M], pk: object) -> M:
    try:
        return queryset.get(pk=pk)
    except queryset.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFound from None


def reread(model: type[M], pk: UUID | None) -> M:
    """`model.objects.get(pk=pk)` for the paths that every step of a turn takes, at a third of the cost."""
    key = model._meta.pk.get_db_prep_value(pk, connection)
    (row,) = model._default_manager.raw(f"SELECT * FROM {model._meta.db_table} WHERE id = %s", [key])
    return row


def represent(serializer: type[BaseSerializer], instance: object) -> dict[str, Any]:
    """An object as REST and events both show it."""
    return dict(_built(serializer).to_representation(instance))  # type: ignore[arg-type]


@cache
def _built(serializer: type[BaseSerializer]) -> BaseSerializer:
    # Building a serializer's fields costs far more than using them.
    return serializer()
