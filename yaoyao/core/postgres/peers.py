"""Finds the other Yaoyao processes that are connected to this PostgreSQL database, by their `application_name`."""

from django.db import connection

_OTHERS = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
    AND application_name LIKE %s AND application_name <> current_setting('application_name')
"""


def set_worker_name() -> None:
    """Marks this process's connections as a worker's. Call it before the first connection is opened."""
    if connection.vendor == "postgresql":
        connection.settings_dict["OPTIONS"]["application_name"] += " worker"


def has_others() -> bool:
    return _finds(_OTHERS, "yaoyao %")


def has_other_workers() -> bool:
    """Whether another worker has used the database recently.

    A live worker sweeps every few seconds, whereas the connections of a dead machine linger for hours.
    """
    return _finds(f"{_OTHERS} AND state_change > now() - interval '30 seconds'", "yaoyao % worker")


def _finds(query: str, name: str) -> bool:
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(query, [name])
        return bool(cursor.fetchone())
