"""What long work costs and whether it fits, on a real server whose model is a mock that bills as Anthropic does."""

import json
import random
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from tests.support.model import SUMMARISER, Model, assign, call, checked, finish, write
from tests.support.providers import Anthropic
from tests.support.rest import eventually
from tests.support.server import Remote, Server
from yaoyao.demo.endpoint import Call, Request

VOCABULARY = "the a pump moves heat from cold air into warm rooms and costs less when power is cheap than gas"
WORDS = VOCABULARY.split()
REQUEST, CRITERION = "Write notes.md on each part of the survey", "It names no customer"
RULE = "Always give prices in euros"
BEFORE_USD = 4.15
"""Release 0.1.0 spent this on the large file, and did not finish."""


def prose(size: int, seed: int) -> str:
    chance = random.Random(seed)
    return "\n".join(" ".join(chance.choices(WORDS, k=16)) + "." for _line in range(size // 60 + 1))[:size]


@contextmanager
def serving(window: int) -> Iterator[tuple[Remote, Model, Anthropic]]:
    model = Model()
    with (
        tempfile.TemporaryDirectory() as folder,
        Anthropic(model.answer, window) as mock,
        Server(Path(folder, "data"), YAOYAO_MODEL="anthropic:claude-sonnet-5-5", ANTHROPIC_API_KEY="sk-1") as server,
    ):
        server.add_ada()
        api = server.start().api
        api.patch(f"profiles/{api.all('profiles')[0]['id']}", **mock.settings(), context_window=window)
        yield api, model, mock


def ask(api: Remote, text: str, **more: object) -> None:
    number = api.say(text, **more)["number"]

    def is_answered() -> bool:
        (newest,) = api.get(f"topics/{api.topic}/messages?limit=1")["results"]
        return newest["number"] > number and newest["status"] != "streaming"

    eventually(is_answered, 120)


def long_turn(calls: int, window: int) -> None:
    """The lead reads a part of a file and writes a note, by turns."""
    with serving(window) as (api, model, mock):
        api.upload("survey.txt", prose(400_000, 0))
        for n in range((calls - 1) // 2):
            model.will("Lead", call("read_file", path="survey.txt", startLine=n * 30 + 1, endLine=n * 30 + 60))
            model.will("Lead", write("notes.md", prose(1200, n)))
        model.will("Lead", call("list_files"), finish())
        model.always(SUMMARISER, prose(2500, 1))
        api.deliver(REQUEST, {"text": CRITERION})
        eventually(lambda: api.goal()["status"] not in {"running", "reviewing"}, 900)
        goal, prompts = api.goal(), [json.dumps(one.body["messages"]) for one in model.asked("Lead")]
        print(
            f"A turn of {len(prompts)} calls in {window:,} tokens: {goal['status']}; {len(mock.refusals)} overflows; "
            f"request and criteria in {sum(REQUEST in one and CRITERION in one for one in prompts)} prompts; "
            f"{len(model.asked(SUMMARISER))} summaries; {mock.cached_share:.1%} from the cache"
        )


def long_chat(messages: int, window: int) -> None:
    """The second message of the person gives a rule. The summariser keeps it if it is shown it."""
    with serving(window) as (api, model, mock):
        model.always("Lead", lambda request: prose(700, len(model.requests)))
        model.always(SUMMARISER, lambda request: f"{RULE * (RULE in request.task)}\n{prose(2500, 1)}")
        for n in range(messages // 2):
            ask(api, RULE if n == 1 else prose(200, -n))
        prompts = [json.dumps(one.body["messages"]) for one in model.asked("Lead")[1:]]
        print(
            f"A chat of {messages:,} messages in {window:,} tokens: {len(mock.refusals)} overflows; "
            f"the rule in {sum(RULE in one for one in prompts)} of the {len(prompts)} prompts after it; "
            f"{len(model.asked(SUMMARISER))} summaries; {mock.cached_share:.1%} from the cache"
        )


def large_file() -> None:
    def read_on(request: Request) -> Call | str:
        cut = request.results[-1].get("cut") if request.results else "offset 0"
        return call("read_file", path="report.txt", offset=int(re.findall(r"\d+", cut)[-1])) if cut else prose(1500, 2)

    with serving(200_000) as (api, model, _mock):
        model.always("Lead", read_on)
        ask(api, "Summarise it", attachments=[api.upload("report.txt", text := prose(370_000, 0))["id"]])
        assert "".join(result["content"] for result in model.requests[-1].results) == text
        usage = api.get("usage")["usage"]
        print(
            f"Reading 370 kB in 200,000 tokens: {usage['model_calls']} calls, {usage['total_tokens']:,} tokens, "
            f"${usage['cost_usd']:.3f}, which is {usage['cost_usd'] / BEFORE_USD:.3f} of before; target 0.1"
        )


def two_members() -> None:
    def last(one: Call) -> Call:
        return call(one.name, **one.arguments, endTurn="Done")

    with serving(200_000) as (api, model, mock):
        plan = [assign("Researcher", "Notes", checked("a.md")), assign("Writer", "Draft", checked("b.md"))]
        model.will("Lead", [plan[0], last(plan[1])], finish())
        model.will("Researcher", last(write("a.md", prose(500, 1))))
        model.will("Writer", last(write("b.md", prose(500, 2))))
        api.deliver()
        print(
            f"A goal with two members: {api.outcome()['status']} in {len(mock.bills)} calls, with its review; target 6"
        )


def main() -> None:
    settings.configure()  # The scripted model closes Django's connections after each reply.
    print("Targets: 85% from the cache in the first two, and no overflow and nothing forgotten in the next two.")
    long_turn(40, 200_000)
    long_chat(200, 200_000)
    long_turn(300, 32_000)
    long_chat(1000, 32_000)
    large_file()
    two_members()


if __name__ == "__main__":
    main()
