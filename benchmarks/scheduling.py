"""From a POST to its turn's request reaching the model, with 10,000 finished goals stored and with none.

The goals are copies of a real one with two subtasks, in the same workspace and team as the measured turns.
"""

import queue
import sqlite3
import statistics
import time
from contextlib import closing

import psutil

from benchmarks.plans import Script, Yaoyao, chain, embedded
from tests.support.server import Server
from yaoyao.core import datadir
from yaoyao.demo.endpoint import Request, Say, ScriptedEndpoint

GOALS, TURNS = 10_000, 100
OWN_IDS = {
    "artifacts_tree": "id",
    "teams_topic": "id",
    "teams_message": "topic_id",
    "teams_turn": "topic_id",
    "artifacts_artifact": "tree_id",
    "goals_goal": "topic_id",
}
"""The tables, each with the column that holds the topic's id."""


def multiply(server: Server, topic: str) -> None:
    with closing(sqlite3.connect(server.folder / datadir.DATABASE)) as database, database:
        where = {table: f"{column} = '{topic.replace('-', '')}'" for table, column in OWN_IDS.items()}
        where |= dict.fromkeys(["goals_assignment", "goals_verdict", "turns_savedstep", "events_event"], "1")
        ids = {
            row[0]
            for table, which in where.items()
            for row in database.execute(f"SELECT id FROM {table} WHERE {which}")
        }
        (events,) = database.execute("SELECT MAX(seq) FROM events_event").fetchone()
        for table, which in where.items():
            cursor = database.execute(f"SELECT * FROM {table} WHERE {which}")
            names, rows = [column[0] for column in cursor.description], cursor.fetchall()

            def copied(name: str, value: object, copy: int) -> object:
                if isinstance(value, int):
                    return {"id": None, "seq": value + copy * events}.get(name, value)
                return f"{value[:24]}{copy:08x}" if value in ids else value

            copies = (
                [copied(*pair, n) for pair in zip(names, row, strict=True)] for n in range(1, GOALS) for row in rows
            )
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})", copies)


def main() -> None:
    script, asked = Script(), queue.SimpleQueue()

    def answer(request: Request) -> Say:
        if script.plan:
            return script(request)
        asked.put(time.perf_counter())
        return Say("Hello")

    def milliseconds(server: Server) -> float:
        topic = server.api.new_topic()
        began = time.perf_counter()
        server.api.say("Hello", topic)
        took = asked.get(timeout=30) - began
        time.sleep(0.1)
        return took * 1000

    with ScriptedEndpoint(answer) as model, embedded(model.url) as empty, embedded(model.url) as full:
        Yaoyao(empty, script)
        script.begin(chain(2))
        Yaoyao(full, script).run(script.plan)
        script.begin([])
        time.sleep(6)  # For the search index.
        full.kill()
        multiply(full, full.api.topic)
        full.start()
        rounds = [[milliseconds(server) for server in (empty, full)] for _turn in range(TURNS)]
        idle = psutil.Process(full.process.pid).cpu_percent(20)
        megabytes = (full.folder / datadir.DATABASE).stat().st_size / 1e6
    none, many = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"scheduling  {many:.1f} ms with {GOALS:,} goals, {many / none:.2f} times {none:.1f} with none; target 1.2")
    print(f"with them the database has {megabytes:.0f} MB, and the idle server takes {idle:.1f}% of a core")


if __name__ == "__main__":
    main()
