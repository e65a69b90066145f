"""Each whole prompt, as a model gets it. After a change, run with UPDATE_SNAPSHOTS=1, and read the diff."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from artifacts.sandbox import inventory
from tests.support.documents import zipped
from tests.support.model import SUMMARISER, assign, call, checked, finish, write

SNAPSHOTS = Path(__file__).with_name("prompts")


def readable(request):
    tools = (tool["function"] for tool in request.body.get("tools", []))
    lines = [f"{one['name']}({', '.join(one['parameters']['properties'])}): {one['description']}" for one in tools]
    sections = [("tools", "\n".join(lines)), *((one["role"], one["content"]) for one in request.body["messages"])]
    text = "\n\n".join(f"===== {role}\n{content}" for role, content in sections if content)
    return re.sub(r"file-[0-9a-f]{8}", "file-00000000", text) + "\n"


def assert_as_before(name, request):
    snapshot, now = SNAPSHOTS / f"{name}.txt", readable(request)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(now)
    assert now == snapshot.read_text()
    assert not re.search(r"<\w+QuerySet|object at 0x|<Agent:", now)


@pytest.fixture(autouse=True)
def _late_in_the_evening(clock):
    clock.move_to(datetime(2027, 3, 1, 20, tzinfo=UTC))


@pytest.mark.parametrize(("size", "window"), [("small", 32_000), ("large", 200_000)])
def test_the_prompts_of_a_chat_and_a_goal(office, model, configure, bubblewrap, monkeypatch, size, window):
    # What is installed differs from machine to machine.
    monkeypatch.setattr(inventory, "PROGRAMS", ["bash"])
    configure(context_window=window)
    office.patch("me", time_zone="Asia/Shanghai")
    office.patch(f"teams/{office.team['id']}", rules="Be brief")
    office.say("Keep the function's name")
    office.work()
    assert_as_before(f"chat.{size}", model.requests[0])

    repository = office.upload(
        "shop.zip", zipped({"shop.py": "def total(prices):\n    return 0\n", "README.md": "A shop"})
    )
    model.will("Lead", assign("Writer", "Mend total", checked("shop.py", contains=["sum"])), "Assigned", finish())
    model.will("Writer", call("edit_file", path="shop.py", old="0", new="sum(prices)"), "It now adds them up.")
    office.deliver(
        "The total is always 0. Mend it.",
        {"text": "Nothing else changes"},
        expects="code",
        attachments=[repository["id"]],
    )
    assert office.outcome()["status"] == "completed"
    planning, finishing = model.turns_of("Lead")[1:]
    requests = {"lead-plans": planning, "member": model.turns_of("Writer")[0], "lead-finishes": finishing}
    for name, request in {**requests, "reviewer": model.requests[-1]}.items():
        assert_as_before(f"{name}.{size}", request)


def test_the_prompts_that_summarise_and_decide(office, model, configure, limit):
    limit(max_window_chars=200)
    for text in ("Always use metric units", "Thanks", "What about the weights?", "And the lengths?"):
        office.say(text)
        office.work()
    assert_as_before("chat-summary", model.asked(SUMMARISER)[0])

    configure(context_window=4000)
    model.will("Lead", *(write("a.md", f"Draft {n}. " + "A long line. " * 150) for n in range(3)))
    office.say("Write it")
    office.work()
    summarising = next(one for one in model.asked(SUMMARISER) if "agent's task" in one.task)
    assert_as_before("turn-summary", summarising)

    limit(max_window_chars=10_000)
    office.topic = office.new_topic()
    office.deliver("Write a report")
    office.work()
    assert_as_before("plan", next(one for one in model.requests if one.schema))
