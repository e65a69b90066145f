"""A new database is made from the models. It must be the one that the migrations would make."""

import json

import pytest

from tests.support.server import Server
from tests.support.services import new_database

DESCRIBE = """
import json
from django.db import connection
found = {}
with connection.cursor() as cursor:
    look = connection.introspection
    for table in look.table_names():
        described = look.get_table_description(cursor, table)
        columns = {one.name: [one.type_code, one.null_ok, one.default] for one in described}
        rules = [] if table.startswith("search_index") else look.get_constraints(cursor, table).values()
        cursor.execute(f'SELECT count(*) FROM "{table}"')
        found[table] = [columns, sorted(json.dumps(one, sort_keys=True) for one in rules), cursor.fetchone()[0]]
print(json.dumps(found))
"""


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_it_has_the_same_columns_indexes_constraints_and_rows(database, postgres, tmp_path):
    made, migrated = (
        Server(tmp_path / name, may_fork=True, DATABASE_URL=new_database(postgres) if database == "postgres" else "")
        for name in ("made", "migrated")
    )
    assert made.command("migrate").returncode == 0
    migrated.manage("migrate")
    first, second = (json.loads(one.manage("shell", "-v0", "-c", DESCRIBE)) for one in (made, migrated))
    # Django's own migration gives this table a wider id than its model does. Yaoyao has no groups.
    del first["auth_group_permissions"], second["auth_group_permissions"]
    assert len(first) > 70
    assert {table: found for table, found in first.items() if found != second[table]} == {}
    assert first.keys() == second.keys()
