"""Setting Django up, and bringing the database up to date."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from yaoyao.core import datadir
from yaoyao.core.errors import Conflict

SETTINGS = "yaoyao.settings"
MIGRATION_LOCK = 0x79616F79616F


def load_django(settings_module: str = SETTINGS) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = settings_module
    # Imports and the ORM make objects far more quickly than the collector's default expects.
    gc.set_threshold(20_000)
    if not apps.ready:
        django.setup()


def set_up_django(settings_module: str = SETTINGS) -> None:
    """Load the apps, and bring the database up to date."""
    load_django(settings_module)
    with one_at_a_time():
        if pending_migrations():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if unknown := sorted(loader.applied_migrations.keys() - loader.disk_migrations.keys()):
        raise Conflict(f"The data is from a later release of Yaoyao, with the migration {'.'.join(unknown[0])}.")
    return [str(migration) for migration, _backwards in executor.migration_plan(loader.graph.leaf_nodes())]


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Processes that start together take turns."""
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
