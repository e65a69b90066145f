"""Queries whose SQL is built once.

Building a query costs several times what running it does, and each step of a turn makes dozens.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache, wraps
from itertools import groupby
from typing import Any, ParamSpec, TypeVar
from uuid import UUID, uuid4

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections
from django.db.models import Field, Model, QuerySet
from django.db.models.query import FlatValuesListIterable, ModelIterable, get_related_populators  # type: ignore[attr-defined]

P = ParamSpec("P")
M = TypeVar("M", bound=Model)
Row = TypeVar("Row")

_STAND_INS: dict[type, Callable[[int], Any]] = {
    UUID: lambda place: uuid4(),
    str: lambda place: str(uuid4()),
    int: lambda place: 32_000 + place,
    datetime: lambda place: datetime(1999, 1, 1, microsecond=1 + place, tzinfo=UTC),
}


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Turns a function that builds a queryset into one that returns its rows: models, or a `values_list`.

    `build` is called only once, with placeholders for the ids, strings, numbers and times among its arguments, so it
    may only compare columns to them. Each value of any other argument, including None, gets its own query.
    """

    @cache
    def query_for(shape: tuple[Any, ...]) -> _Query:
        stand_ins = [_STAND_INS[one](place) if one in _STAND_INS else one for place, one in enumerate(shape)]
        return _Query(build(*stand_ins), stand_ins)  # type: ignore[call-arg]

    @wraps(build)
    def rows(*arguments: Any) -> list[Row]:
        shape: Any = tuple(type(one) if type(one) in _STAND_INS else one for one in arguments)
        return query_for(shape).run(arguments)

    return rows  # type: ignore[return-value]


class _Query:
    def __init__(self, queryset: QuerySet, stand_ins: list[Any]) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = compiler.as_sql()
        self.places: list[tuple[int, int]] = []
        for argument, stand_in in enumerate(stand_ins):
            if type(stand_in) in _STAND_INS:
                stored = _stored(stand_in, compiler.connection)
                found = [(place, argument) for place, one in enumerate(self.parameters) if one == stored]
                assert found, f"Argument {argument} does not reach the query as it is"
                self.places += found
        self.converters = list(compiler.get_converters([column for column, _sql, _alias in compiler.select]).items())
        self.make = _maker(queryset, compiler)

    def run(self, arguments: tuple[Any, ...]) -> list[Any]:
        database, parameters = connections[DEFAULT_DB_ALIAS], list(self.parameters)
        for place, argument in self.places:
            parameters[place] = _stored(arguments[argument], database)
        with database.cursor() as cursor:
            cursor.execute(self.sql, parameters)
            rows = [list(row) for row in cursor.fetchall()]
        for place, (converters, column) in self.converters:
            for convert in converters:
                for row in rows:
                    row[place] = convert(row[place], column, database)
        return [self.make(row) for row in rows]


def _maker(queryset: Any, compiler: Any) -> Callable[[list[Any]], Any]:
    if queryset._iterable_class is not ModelIterable:
        return (lambda row: row[0]) if queryset._iterable_class is FlatValuesListIterable else tuple
    own = compiler.klass_info["select_fields"]
    columns = slice(own[0], own[-1] + 1)
    names = [column.target.attname for column, _sql, _alias in compiler.select[columns]]
    annotations = list(compiler.annotation_col_map.items())
    populators = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)

    def make(row: list[Any]) -> Any:
        instance = queryset.model.from_db(DEFAULT_DB_ALIAS, names, row[columns])
        for populator in populators:
            populator.populate(row, instance)
        for name, place in annotations:
            setattr(instance, name, row[place])
        return instance

    return make


def _stored(value: Any, database: Any) -> Any:
    if isinstance(value, UUID) and not database.features.has_native_uuid_field:
        return value.hex
    return database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


def first(rows: list[Row]) -> Row | None:
    return rows[0] if rows else None


def insert(row: M) -> M:
    """Inserts a new row like `save`, but sends no signals and does not read back an auto-incremented id."""
    _write(row, *_insertion(type(row)))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def insert_all(rows: Iterable[Model]) -> None:
    """Inserts rows like `insert`, with one statement for each run of consecutive rows of the same model."""
    for model, alike in groupby(rows, type):
        (sql, fields), database = _insertion(model), connections[DEFAULT_DB_ALIAS]
        with database.cursor() as cursor:
            cursor.executemany(sql, [_values(row, fields, database) for row in alike])


def update(row: Model, names: Iterable[str]) -> None:
    """Updates the named fields like `save(update_fields=...)`, but sends no signals."""
    if not _write(row, *_updating(type(row), tuple(names))):
        raise DatabaseError(f"{row._meta.label} {row.pk} is gone.")


def _write(row: Model, sql: str, fields: list[Field]) -> int:
    database = connections[DEFAULT_DB_ALIAS]
    with database.cursor() as cursor:
        cursor.execute(sql, _values(row, fields, database))
        return int(cursor.rowcount)


def _values(row: Model, fields: list[Field], database: Any) -> list[Any]:
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]


@cache
def _insertion(model: type[Model]) -> tuple[str, list[Field]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})", fields


@cache
def _updating(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE id = %s", [*fields, model._meta.pk]
