"""The full-text index over the passages' tokens: FTS5 on SQLite, and a GIN index on PostgreSQL.

The database keeps it in step with the table, so a cascade and a restore need no code of their own.
"""

from collections.abc import Sequence
from typing import Any, Protocol
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from artifacts.search.models import Passage

Alternatives = Sequence[Sequence[str]]
"""A passage matches if it has all the tokens of any one alternative. Tokens are letters and digits."""


class Engine(Protocol):
    setup: Sequence[str]
    select: str
    order: str

    def query(self, alternatives: Alternatives) -> str: ...


class Fts5:
    _ADD = "INSERT INTO search_index (rowid, terms, fragments) VALUES (new.id, new.terms, new.fragments);"
    _REMOVE = (
        "INSERT INTO search_index (search_index, rowid, terms, fragments) "
        "VALUES ('delete', old.id, old.terms, old.fragments);"
    )
    setup: Sequence[str] = (
        "CREATE VIRTUAL TABLE IF NOT EXISTS search_index USING fts5"
        "(terms, fragments, content=search_passage, content_rowid=id, detail=none, columnsize=0, tokenize=ascii)",
        f"CREATE TRIGGER IF NOT EXISTS search_index_add AFTER INSERT ON search_passage BEGIN {_ADD} END",
        f"CREATE TRIGGER IF NOT EXISTS search_index_remove AFTER DELETE ON search_passage BEGIN {_REMOVE} END",
    )
    select = "SELECT rowid FROM search_index WHERE search_index MATCH %s"
    order = "rowid"

    def query(self, alternatives: Alternatives) -> str:
        return " OR ".join(f"({' '.join(tokens)})" for tokens in alternatives)


class TextSearch:
    setup: Sequence[str] = (
        "ALTER TABLE search_passage ADD COLUMN IF NOT EXISTS vector tsvector "
        "GENERATED ALWAYS AS (array_to_tsvector(string_to_array(trim(terms || ' ' || fragments), ' '))) STORED",
        # With a pending list, each search would scan the rows that were added since the last vacuum.
        "CREATE INDEX IF NOT EXISTS search_index ON search_passage USING gin (vector) WITH (fastupdate = off)",
    )
    select = "SELECT id FROM search_passage AS search_index WHERE vector @@ %s::tsquery"
    order = "id"

    def query(self, alternatives: Alternatives) -> str:
        return " | ".join(f"({' & '.join(tokens)})" for tokens in alternatives)


ENGINES: dict[str, Engine] = {"sqlite": Fts5(), "postgresql": TextSearch()}
PAGES_MERGED_AT_ONCE = 200


def install(using: str = DEFAULT_DB_ALIAS, **signal: Any) -> None:
    """Runs after every `migrate`, since SQLite drops a table's triggers whenever a migration alters the table."""
    database = connections[using]
    if Passage._meta.db_table in database.introspection.table_names():
        with database.cursor() as cursor:
            for statement in ENGINES[database.vendor].setup:
                cursor.execute(statement)


def matching(alternatives: Alternatives, limit: int, tree_id: UUID | None = None) -> list[int]:
    """The ids of the passages that match, from the one that was indexed last."""
    database = connections[DEFAULT_DB_ALIAS]
    engine = ENGINES[database.vendor]
    sql, parameters = engine.select, [engine.query(alternatives)]
    if tree_id:
        sql += f" AND (SELECT tree_id FROM search_passage WHERE id = search_index.{engine.order}) = %s"
        parameters.append(tree_id.hex)
    with database.cursor() as cursor:
        cursor.execute(f"{sql} ORDER BY {engine.order} DESC LIMIT %s", [*parameters, limit])
        return [passage_id for (passage_id,) in cursor.fetchall()]


def merge_a_little(*, is_first_step: bool) -> bool:
    """One short step of rewriting FTS5's segments, which keep a deleted row's tokens until then.

    Returns whether there is more to do. PostgreSQL's vacuum does the same by itself.
    """
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "sqlite":
        return False
    with transaction.atomic(), database.cursor() as cursor:
        before = database.connection.total_changes
        # A negative number begins a merge of all segments, and a positive one goes on with it.
        pages = -PAGES_MERGED_AT_ONCE if is_first_step else PAGES_MERGED_AT_ONCE
        cursor.execute("INSERT INTO search_index (search_index, rank) VALUES ('merge', %s)", [pages])
        return bool(database.connection.total_changes - before > 1)
