"""A long conversation, written straight into a server's database: posting it would take hours."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta

LINES = [
    "The second draft of the report has the figures for {n} homes, with the costs of each in its own table.",
    "第{n}版报告已经写好，里面比较了三种方案的成本，也列出了每一种方案的风险。",
]


def fill(server, topic, count, special=None):
    """`special` gives some messages another text, by their number."""
    start, topic = datetime.now(UTC).replace(tzinfo=None) - timedelta(days=2), uuid.UUID(topic).hex

    def row(number):
        text = (special or {}).get(number) or LINES[number % 2].format(n=number)
        author = ("person", "ada") if number % 2 else ("agent", "Lead")
        return uuid.uuid4().hex, str(start + timedelta(seconds=number)), topic, number, *author, text

    with closing(sqlite3.connect(server.folder / "yaoyao.sqlite3", timeout=30)) as database, database:
        database.executemany(
            """INSERT INTO teams_message (id, created_at, topic_id, number, author_kind, author_name, text, kind,
            status, author_id, detail, outcome, notes, reasoning, settled_length, hit_hop_limit, is_indexed)
            VALUES (?, ?, ?, ?, ?, ?, ?, 'text', 'complete', '', '', '', '[]', '', 0, 0, 0)""",
            map(row, range(1, count + 1)),
        )


def fill_events(server, topic):
    """The event that each of the topic's messages would have had."""
    with closing(sqlite3.connect(server.folder / "yaoyao.sqlite3", timeout=30)) as database, database:
        database.execute(
            """INSERT INTO events_event (workspace_id, seq, type, data, audience, actor_kind, actor_id, actor_name,
            created_at)
            SELECT workspace_id, number + (SELECT max(seq) FROM events_event), 'message.created',
            json_object('id', message.id, 'topic', :topic, 'text', text), 'workspace', author_kind, '', author_name,
            message.created_at FROM teams_message AS message, artifacts_tree AS tree
            WHERE topic_id = :hex AND tree.id = :hex""",
            {"topic": topic, "hex": uuid.UUID(topic).hex},
        )


def is_indexed(server):
    with closing(sqlite3.connect(server.folder / "yaoyao.sqlite3", timeout=30)) as database:
        return not database.execute("SELECT 1 FROM teams_message WHERE NOT is_indexed LIMIT 1").fetchone()
