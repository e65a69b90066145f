"""What all models and their serializers share."""

import uuid
from functools import cache
from typing import Any, TypeVar

from django.db import models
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


def represent(serializer: type[BaseSerializer], instance: object) -> dict[str, Any]:
    """An object as REST and events both show it."""
    return dict(_built(serializer).to_representation(instance))  # type: ignore[arg-type]


@cache
def _built(serializer: type[BaseSerializer]) -> BaseSerializer:
    # Building a serializer's fields costs far more than using them.
    return serializer()
