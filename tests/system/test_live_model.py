"""Opt-in: YAOYAO_LIVE_BASE_URL=http://127.0.0.1:8080/v1 .venv/bin/pytest -m live -s

YAOYAO_LIVE_MODEL and YAOYAO_LIVE_API_KEY complete the endpoint if it needs them.
"""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.server import Server
from yaoyao.core.text import count_words

BASE_URL = os.environ.get("YAOYAO_LIVE_BASE_URL")
REQUESTS = {"en": "Write a 100-word report.md on heat pumps", "zh": "写一份100字的 report.md，介绍热泵"}
FIRST_REPLIES = """
    SELECT turn.kind, json_extract(step.data, '$.input_tokens') FROM turns_savedstep step
    JOIN teams_turn turn ON turn.id = step.turn_id WHERE step."index" = 1 ORDER BY step.id
"""

pytestmark = [pytest.mark.live, pytest.mark.skipif(not BASE_URL, reason="Set YAOYAO_LIVE_BASE_URL to run it")]


@pytest.fixture
def live(tmp_path):
    variables = {
        "YAOYAO_MODEL": os.environ.get("YAOYAO_LIVE_MODEL", "local"),
        "YAOYAO_MODEL_BASE_URL": BASE_URL,
        "YAOYAO_MODEL_API_KEY": os.environ.get("YAOYAO_LIVE_API_KEY", ""),
        "YAOYAO_MAX_RUNNING_TURNS": "1",
        # A model on the CPU of a busy machine is slow, which is not what this tests.
        **{f"YAOYAO_{wait}_SECONDS": "3600" for wait in ("FIRST_TOKEN", "CHUNK", "TURN")},
    }
    with Server(tmp_path / "data", **variables) as server:
        server.start().add_ada()
        server.variables["YAOYAO_TOKEN"] = server.api.token
        yield server


@pytest.mark.parametrize("language", REQUESTS)
def test_a_short_report_is_completed_in_two_of_three_tries(live, language):
    completed = 0
    for _try in range(3):
        if completed == 2:
            break
        began = time.monotonic()
        run = live.command("run", REQUESTS[language], "--json", "--server", live.url, timeout=3600)
        goal = json.loads(run.stdout)
        words = sum(
            count_words(Path(live.folder.parent, path).read_text()) for path in goal["saved"] if "report.md" in path
        )
        completed += run.returncode == 0
        assert run.returncode or (75 <= words <= 125 and goal["criteria"][0]["verified_by"] == "reviewer")
        seconds, calls = time.monotonic() - began, goal["usage"]["model_calls"]
        print(f"\n{language}: {goal['status']}, {words} words, {calls} calls, {seconds:.0f} s. {goal['reason']}")

    with closing(sqlite3.connect(live.folder / "yaoyao.sqlite3")) as database:
        first_requests = database.execute(FIRST_REPLIES).fetchall()
    member = max((tokens for kind, tokens in first_requests if kind == "assignment"), default=0)
    lead = max(tokens for kind, tokens in first_requests if kind == "person")
    print(f"{language}: the longest first request has {member} tokens for a member, and {lead} for a lead")
    assert completed >= 2
    assert member < 1200
    assert lead < 2500
