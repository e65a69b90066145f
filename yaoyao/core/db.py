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
_KEY: models.UUIDField = models.UUIDField()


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


# Every step of a turn runs the next two several times, and building a query costs far more than running it.


def reread(model: type[M], pk: UUID | None) -> M:
    """As `model.objects.get(pk=pk)`."""
    (row,) = model._default_manager.raw(f"SELECT * FROM {model._meta.db_table} WHERE id = %s", [_stored(pk)])
    return row


def highest(model: type[models.Model], column: str, *, within: str, equal_to: UUID) -> int:
    """The highest number that one parent's rows have, or 0."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT MAX({column}) FROM {model._meta.db_table} WHERE {within} = %s", [_stored(equal_to)])
        return cursor.fetchone()[0] or 0


def _stored(key: UUID | None) -> Any:
    return _KEY.get_db_prep_value(key, connection)


def represent(serializer: type[BaseSerializer], instance: object) -> dict[str, Any]:
    """An object as REST and events both show it."""
    return dict(_built(serializer).to_representation(instance))  # type: ignore[arg-type]


@cache
def _built(serializer: type[BaseSerializer]) -> BaseSerializer:
    # Building a serializer's fields costs far more than using them.
    return serializer()
