"""Setting Django up, and bringing the database up to date."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import django
from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from yaoyao.core import datadir
from yaoyao.core.errors import Conflict

SETTINGS = "yaoyao.settings"
MIGRATION_LOCK = 0x79616F79616F


class NoInstallation(Conflict):
    message = "There is no Yaoyao installation in {place}. Give this command the same variables as the server."


def load_django(settings_module: str = SETTINGS) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = settings_module
    # Imports and the ORM allocate objects far faster than the garbage collector's default threshold expects.
    # With a threshold this high, older objects must be looked at sooner, or minutes of garbage would pile up.
    gc.set_threshold(20_000, 3, 3)
    if not apps.ready:
        django.setup()


def set_up_django(settings_module: str = SETTINGS, *, announce: bool = False) -> None:
    """Loads the apps and migrates the database. With `announce`, it prints a notice if this creates an installation."""
    load_django(settings_module)
    with one_at_a_time():
        if announce and is_empty():
            advice = "If you meant an existing one, check YAOYAO_DATA_DIR and DATABASE_URL."
            print(f"Making a new installation in {where()}. {advice}", file=sys.stderr, flush=True)
        if is_empty():
            _create_tables()
        elif pending_migrations():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    from artifacts import storage

    storage.make_folder()


def _create_tables() -> None:
    """Makes a new database's tables straight from the models, in one transaction.

    Running every migration gives the same tables, but takes several seconds, which each `yaoyao run` would wait.
    """
    executor = MigrationExecutor(connection)
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        editor.create_model(executor.recorder.Migration)
        for migration, _backwards in executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True):
            executor.record_migration(migration)
        while editor.deferred_sql:
            editor.execute(editor.deferred_sql.pop(0), None)
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def load_installation() -> None:
    """Loads Django for a command that needs an existing installation, and must not create one."""
    if datadir.holds_an_installation():
        load_django()
        if not is_empty():
            return
    raise NoInstallation(place=where())


def is_empty() -> bool:
    return not connection.introspection.table_names()


def where() -> str:
    database = urlsplit(os.environ.get("DATABASE_URL", "").strip()).path.lstrip("/")
    return (
        f"the database {database}, with the data folder {datadir.location()}" if database else str(datadir.location())
    )


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if unknown := sorted(loader.applied_migrations.keys() - loader.disk_migrations.keys()):
        raise Conflict(f"The data is from a later release of Yaoyao, with the migration {'.'.join(unknown[0])}.")
    return [str(migration) for migration, _backwards in executor.migration_plan(loader.graph.leaf_nodes())]


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Holds the migration lock, so that processes that start together migrate one at a time."""
    if connection.vendor == "sqlite":
        with FileLock(datadir.location() / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
