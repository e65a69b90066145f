"""Eight people write to the starter team's Lead at once, each in a topic of their own. When is the last answered?"""

import statistics
import time

from benchmarks.plans import embedded
from tests.support.rest import Rest, eventually
from yaoyao.demo.endpoint import Request, Say, ScriptedEndpoint

PEOPLE, MODEL_SECONDS = 8, 2


def answer(request: Request) -> Say:
    time.sleep(MODEL_SECONDS)
    return Say("Hello")


def seconds_for(api: Rest, people: int) -> float:
    topics, began = [api.new_topic() for _person in range(people)], time.perf_counter()
    for topic in topics:
        api.say("Hello", topic)
    for topic in topics:
        eventually(lambda topic=topic: api.replies(topic, status="complete"))
    return time.perf_counter() - began


def main() -> None:
    with ScriptedEndpoint(answer) as model, embedded(model.url) as server:
        seconds_for(server.api, 1)  # The first call loads the model's library.
        rounds = [[seconds_for(server.api, people) for people in (1, PEOPLE)] for _round in range(3)]
    alone, last = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"the last of {PEOPLE}: {last:.1f} s, {last / alone:.2f} times one alone ({alone:.1f} s); target 2.5")


if __name__ == "__main__":
    main()
