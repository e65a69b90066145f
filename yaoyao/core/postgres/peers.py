"""Which other Yaoyao processes are connected to this PostgreSQL database, by the names that they give it."""

from django.db import connection

_OTHERS = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
    AND application_name LIKE %s AND application_name <> current_setting('application_name')
"""


def introduce_as_worker() -> None:
    """Call it before the first connection."""
    if connection.vendor == "postgresql":
        connection.settings_dict["OPTIONS"]["application_name"] += " worker"


def has_others() -> bool:
    return _finds(_OTHERS, "yaoyao %")


def has_other_workers() -> bool:
    """One that lives sweeps every few seconds. The connections of a machine that died linger for hours."""
    return _finds(f"{_OTHERS} AND state_change > now() - interval '30 seconds'", "yaoyao % worker")


def _finds(query: str, name: str) -> bool:
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(query, [name])
        return bool(cursor.fetchone())
