"""What the commonest work costs the database. Lower these figures when you can, and raise them only with a reason."""

from collections import Counter
from contextlib import contextmanager

import pytest
from django.db import connection

from runtimes.loop import runner
from tests.support.model import assign, checked, write
from tests.support.office import use
from yaoyao.process.suspending import run_here


@pytest.fixture(autouse=True)
def _however_slow_the_machine(monkeypatch):
    monkeypatch.setattr(runner, "MAX_UNSAVED_SECONDS", 60)
    monkeypatch.setattr("runtimes.backends.model.streaming.WATCH_SECONDS", 60)


@contextmanager
def costing(statements, commits, locks):
    """PostgreSQL takes its locks in statements of their own, where SQLite has locked everything at BEGIN."""
    seen, commit = [], connection.commit

    def note(execute, sql, *arguments):
        seen.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(note), pytest.MonkeyPatch.context() as patch:
        patch.setattr(connection, "commit", lambda: (seen.append("COMMIT"), commit()))
        yield
    kinds = Counter(
        "commit" if sql == "COMMIT" else "lock" if sql.endswith("FOR NO KEY UPDATE") else "statement"
        for sql in seen
        if not sql.startswith("BEGIN")
    )
    expected = (statements, commits, locks if connection.vendor == "postgresql" else 0)
    assert (kinds["statement"], kinds["commit"], kinds["lock"]) == expected, "\n".join(sql[-150:] for sql in seen)


def test_a_message_and_its_reply(office, model):
    model.always("Lead", "Hello")
    office.say("The first one of the month costs more")
    office.work()
    with costing(statements=16, commits=1, locks=1):
        office.say("Hello")
    with costing(statements=40, commits=4, locks=4):
        run_here(runner.run_next())
    assert [reply["text"] for reply in office.replies()] == ["Hello", "Hello"]


def test_a_subtask_from_its_claim_to_the_start_of_the_next(office, model):
    plan = [assign("Writer", "A", checked("a.md")), assign("Writer", "B", checked("b.md"), after=["A"])]
    model.will("Lead", plan, "Assigned")
    model.will("Writer", write("a.md", "Some words"), "Done")
    office.deliver("Report", checked("*.md"))
    office.one_turn()
    with costing(statements=60, commits=5, locks=5):
        run_here(runner.run_next())
    assert [office.assignment(title)["status"] for title in "AB"] == ["accepted", "running"]


def test_assigning_a_subtask(office):
    office.deliver("Report", checked("*.md"))
    lead = office.claim()
    use(lead, assign("Writer", "A", checked("a.md")))
    with costing(statements=21, commits=1, locks=1):
        result = use(lead, assign("Writer", "B", checked("b.md"), after=["A"]))
    assert result["ok"]
