"""Large changes, made in short transactions so that other writers get their turn in between."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from django.db import models, transaction
from django.db.models.deletion import get_candidate_relations_to_delete

from yaoyao.process import heartbeat

T = TypeVar("T")

ROWS_DELETED_AT_ONCE = 125


def in_batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yields batches, pausing after each for as long as the caller spent on it, because locks are not fair."""
    items = iter(items)
    seconds_taken = 0.0
    while batch := list(islice(items, size)):
        heartbeat.beat()
        time.sleep(seconds_taken)
        began = time.perf_counter()
        yield batch
        seconds_taken = time.perf_counter() - began


def delete_in_batches(rows: models.QuerySet) -> None:
    """Delete the rows, after all that cascades from them. If it is interrupted, it can be called again."""
    if not rows.exists():
        return
    for relation in get_candidate_relations_to_delete(rows.model._meta):
        if relation.on_delete is models.CASCADE and relation.related_model is not rows.model:  # type: ignore[attr-defined]
            dependents = relation.related_model._base_manager  # type: ignore[union-attr]
            delete_in_batches(dependents.filter(**{f"{relation.field.name}__in": rows.values("pk")}))  # type: ignore[attr-defined]
    for keys in in_batches(_keys_until_none_is_left(rows), ROWS_DELETED_AT_ONCE):
        with transaction.atomic():
            rows.model._base_manager.filter(pk__in=keys).only("pk").delete()


def _keys_until_none_is_left(rows: models.QuerySet) -> Iterator[object]:
    while keys := list(rows.order_by().values_list("pk", flat=True)[:ROWS_DELETED_AT_ONCE]):
        yield from keys
        if len(keys) < ROWS_DELETED_AT_ONCE:
            return
