import json
import logging
import sys

import pytest
from django.db import OperationalError

from yaoyao.core import crypto, logs


def line(formatter, message, error=None):
    try:
        raise error or ValueError()
    except Exception:
        record = logging.LogRecord("yaoyao", logging.ERROR, "", 0, "%s", (message,), error and sys.exc_info())
    record.request = "Authorization: what a library attached"
    logs.Tidy().filter(record)
    return formatter.format(record)


@pytest.mark.parametrize("formatter", [logs.Text(), logs.Json()])
def test_no_secret_reaches_a_line_or_its_traceback(formatter, settings, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "from-the-environment")
    saved = crypto.unseal(crypto.seal("from-the-database"))
    texts = {
        saved: saved,
        settings.SECRET_KEY: settings.SECRET_KEY,
        "from-the-environment": "key=from-the-environment",
        "hunter2": "postgresql://ada:hunter2@db/yaoyao",
        "a" * 32: f"Internal Server Error: /join/{'a' * 32}",
        "r" * 32: f"Forbidden: /password/reset/1/{'r' * 32}",
        "b" * 32: f"Authorization: Bearer {'b' * 32}",
    }
    for secret, text in texts.items():
        written = line(formatter, text, ValueError(text))
        assert (secret in written, written.count(logs.HIDDEN), "attached" in written) == (False, 2, False)


def test_a_line_has_the_ids_of_its_work_and_cannot_forge_another():
    with logs.about(goal="g1", turn=None), logs.about(turn="t1"):
        assert line(logs.Text(), "one\nERROR two").endswith("one\\nERROR two goal=g1 turn=t1")
        assert json.loads(line(logs.Json(), "one")).items() >= {"goal": "g1", "turn": "t1", "level": "ERROR"}.items()
    assert line(logs.Text(), "later").endswith("later")


def test_an_outage_is_one_line():
    assert line(logs.Text(), "It waits", OperationalError("no\nconnection")).endswith(
        "(OperationalError: no connection)"
    )
