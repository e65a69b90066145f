"""What all models and their serializers share."""

import uuid
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from rest_framework.serializers import BaseSerializer

from yaoyao.core.errors import NotFound

M = TypeVar("M", bound=models.Model)
_KEY: models.UUIDField = models.UUIDField()


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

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
    database = connections[DEFAULT_DB_ALIAS]
    sql, names, converters = _prepared(model)
    with database.cursor() as cursor:
        cursor.execute(sql, [_KEY.get_db_prep_value(pk, database)])
        rows = cursor.fetchall()
    if not rows:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    values = list(rows[0])
    for place, convert, column in converters:
        values[place] = convert(values[place], column, database)
    return model.from_db(database.alias, names, values)


@cache
def _prepared(model: type[models.Model]) -> tuple[str, list[str], list[Any]]:
    fields, operations = model._meta.concrete_fields, connection.ops
    columns = [field.get_col(model._meta.db_table) for field in fields]
    converters = [
        (place, convert, column)
        for place, column in enumerate(columns)
        for convert in [*operations.get_db_converters(column), *column.get_db_converters(connection)]
    ]
    listed = ", ".join(operations.quote_name(str(field.column)) for field in fields)
    return f"SELECT {listed} FROM {model._meta.db_table} WHERE id = %s", [field.attname for field in fields], converters


def highest(model: type[models.Model], column: str, *, within: str, equal_to: UUID) -> int:
    """The highest number that one parent's rows have, or 0."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT MAX({column}) FROM {model._meta.db_table} WHERE {within} = %s",
            [_KEY.get_db_prep_value(equal_to, connection)],
        )
        return cursor.fetchone()[0] or 0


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
