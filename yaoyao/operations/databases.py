"""Moving all rows between the server's database and an SQLite file."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import DataError, connection, connections
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.models import Model

from yaoyao import services
from yaoyao.accounts.models import User
from yaoyao.core import crypto, datadir
from yaoyao.core.errors import Conflict

STAGED = "staged"
BATCH = 200
WRONG_KEY = "This secret key does not open the saved API keys. Set the same YAOYAO_SECRET_KEY, or enter them again."


def holds_data() -> bool:
    return User._meta.db_table in connection.introspection.table_names() and User.objects.exists()


def sealed_fields() -> Iterator[tuple[type[Model], list[str]]]:
    for model in apps.get_models():
        if names := [field.name for field in model._meta.concrete_fields if field.name.startswith("sealed_")]:
            yield model, names


def opens_saved_keys() -> bool:
    """Whether this process has the secret key that the saved keys were encrypted under."""
    # A backup can be made before an upgrade's migrations have added their tables.
    tables = connections["default"].introspection.table_names()
    try:
        for model, names in sealed_fields():
            rows = model._base_manager.values_list(*names) if model._meta.db_table in tables else []
            for value in chain.from_iterable(rows):
                crypto.unseal_values(value if isinstance(value, dict) else {"": value})
    except crypto.Unreadable:
        return False
    return True


def migrate(folder: Path) -> None:
    """Migrates the folder's database in a separate process, because migrations may assume the default database."""
    environment = {**os.environ, **services.EMBEDDED, "YAOYAO_DATA_DIR": str(folder)}
    command = [sys.executable, "-P", "-m", "yaoyao", "migrate"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        why = done.stderr.strip().rpartition("\n")[2].removeprefix("Error: ")
        raise Conflict(f"The backup's database could not be brought up to date, so nothing was changed. {why}")


@contextmanager
def staged(folder: Path) -> Iterator[None]:
    """Connects the folder's database under the alias STAGED."""
    given = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / datadir.DATABASE}}
    connections[STAGED] = DatabaseWrapper(connections.configure_settings(given)["default"], STAGED)
    try:
        yield
    finally:
        connections[STAGED].close()
        del connections[STAGED]


def lift_idle_timeout(alias: str) -> None:
    """Lifts PostgreSQL's idle timeout for this transaction."""
    if connections[alias].vendor == "postgresql":
        with connections[alias].cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")


def copy_rows(source: str, target: str) -> None:
    """Replaces all the target's rows with the source's.

    Call it in a transaction of the target, which checks foreign keys at its end.
    """
    database = connections[target]
    models = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    with database.cursor() as cursor:
        for statement in database.ops.sql_flush(no_style(), [model._meta.db_table for model in models]):
            cursor.execute(statement)
        for model in models:
            try:
                _copy_table(model, source, target)
            except DataError as error:
                raise Conflict(f"A row of {model._meta.db_table} does not fit this database: {error}") from None
        for statement in database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_table(model: type[Model], source: str, target: str) -> None:
    # `bulk_create` is not used, because it would overwrite some timestamps.
    database, fields = connections[target], model._meta.concrete_fields
    quote = database.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    stored = model._base_manager.using(source).order_by().values_list(*(field.attname for field in fields))
    rows = (
        [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
        for row in stored.iterator(BATCH)
    )
    with database.cursor() as cursor:
        while batch := list(islice(rows, BATCH)):
            cursor.executemany(insert, batch)
