"""`python -m tests.released.record` makes this release's data folder, with what REST showed of it."""

import json
import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.support.model import Model, assign, call, checked, finish, opinion, write
from tests.support.rest import eventually
from tests.support.server import Server
from yaoyao.demo.endpoint import ScriptedEndpoint
from yaoyao.startup import load_django

FOLDERS = Path(__file__).with_name("data")
API_KEY = "a-made-up-key"
QUESTION = "In which colour?"


def everything(api):
    """All that REST shows, after a round trip through JSON."""
    seen = api.snapshot()
    seen["activity"] = {turn: api.get(f"turns/{turn}/activity") for turn in seen["turn"]}
    seen["content"] = {id: api.read(file) for id, file in seen["artifact"].items()}
    return json.loads(json.dumps(seen))


def create_sample_data(api, model):
    """A chat, a completed goal in each mode, and a goal that is parked on a question."""
    model.will("Lead", "你好, Ada")
    api.say("Hello 🙂", attachments=[api.upload("销售.csv", "region,sum\n北京,3\n".encode())["id"]])
    eventually(lambda: api.turns()[0]["state"] == "done")
    api.post("patterns", name="Billing", pattern="invoice", category="backend")

    api.topic = api.new_topic("Team")
    model.will("Lead", assign("Writer", "Report", checked("report.md", headings=["Costs"])), "Assigned")
    model.will("Lead", finish())
    model.will(
        "Writer", write("report.md", "A draft"), "Written", write("report.md", "# Costs\nThey are low"), "Mended"
    )
    api.deliver("Write a report", checked("report.md"), {"text": "It is clear"})
    assert api.outcome()["status"] == "completed"

    model.will("Backend engineer", write("a.py", "x = 1\n"), "Written")
    model.will("Code reviewer", opinion())
    api.deploy("sub_agile", "script", "Build a script", criteria=[checked("a.py")])
    assert api.outcome()["status"] == "completed"

    model.will("Planner", assign("Writer", "Article", checked("a.md")), "Planned", finish())
    model.will("Writer", write("a.md", "An article"), "Written")
    api.deploy("swarm", "article", "Write an article", criteria=[checked("a.md")])
    assert api.outcome()["status"] == "completed"

    api.topic = api.new_topic("Parked")
    model.will("Lead", call("ask_user", question=QUESTION))
    api.deliver("Paint it", checked("colour.md"))
    assert api.outcome()["status"] == "waiting"


def record(target):
    model = Model()
    with tempfile.TemporaryDirectory() as scratch, ScriptedEndpoint(model.answer) as endpoint:
        profile = {"YAOYAO_MODEL": "scripted", "YAOYAO_MODEL_BASE_URL": endpoint.url, "YAOYAO_MODEL_API_KEY": API_KEY}
        with Server(Path(scratch) / "data", **profile) as server:
            server.add_ada()
            create_sample_data(server.start().api, model)
            seen = everything(server.api)
            server.kill(signal.SIGTERM)
        with closing(sqlite3.connect(server.folder / "yaoyao.sqlite3")) as database:
            database.execute("VACUUM")
        shutil.copytree(server.folder, target, ignore=shutil.ignore_patterns("*.lock"))
    (target / "seen.json").write_text(json.dumps(seen, ensure_ascii=False, sort_keys=True) + "\n")


if __name__ == "__main__":
    load_django("tests.settings")
    record(FOLDERS / version("yaoyao"))
