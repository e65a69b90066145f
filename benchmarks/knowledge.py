"""Search and knowledge, on real servers: whether a sentence finds its source, and what size costs.

`python -m benchmarks.knowledge [FIGURES.jsonl.gz]`. docs/reference/performance.md describes that file.
"""

import gzip
import json
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from itertools import accumulate
from urllib.parse import quote
from zipfile import ZipFile

from django.conf import settings

from benchmarks.plans import embedded
from tests.support.history import fill, is_indexed
from tests.support.model import Model
from tests.support.rest import eventually
from tests.support.server import Remote, Server
from yaoyao.demo.endpoint import ScriptedEndpoint

DOCUMENTS, MESSAGES, MEMORIES, SKILLS = 10_000, 100_000, 1_000, 50
WORDS_IN_A_DOCUMENT, WORDS_IN_A_MESSAGE = 400, 20
QUERIES = 40
BYTES_PER_TOKEN = 3
"""Cautious: English has about 4."""


class Language:
    """Made-up words, as unevenly common as those of a real language."""

    def __init__(self) -> None:
        self.chance = chance = random.Random(1)
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        self.words = list(
            dict.fromkeys("".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(80_000))
        )
        self.weights = list(accumulate(1 / rank for rank in range(10, len(self.words) + 10)))

    def text(self, length: int) -> str:
        return " ".join(self.chance.choices(self.words, cum_weights=self.weights, k=length)) + "."


@contextmanager
def serving() -> Iterator[tuple[Server, Model]]:
    model = Model()
    with ScriptedEndpoint(model.answer) as endpoint, embedded(endpoint.url) as server:
        yield server, model


def stock(api: Remote, documents: dict[str, str]) -> None:
    names = list(documents)
    for start in range(0, len(names), 2000):
        with ZipFile(packed := BytesIO(), "w") as archive:
            for name in names[start : start + 2000]:
                archive.writestr(name, documents[name])
        api.add_to_library("all.zip", packed.getvalue())
    eventually(lambda: time.sleep(2) or not api.get("search?kind=library&q=any")["is_partial"], 1800)


def recall(path: str) -> None:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        cases = list(map(json.loads, lines))
    # A name must not give a source away, and a page that two cases cite is one document.
    names: dict[str, str] = {}
    for source in (source for case in cases for source in case["sources"]):
        names.setdefault(source["text"], f"x{len(names)}{'.csv' if source['name'].endswith('.csv') else '.txt'}")
    found: Counter[tuple[str, bool]] = Counter()
    with serving() as (server, _model):
        stock(server.api, {name: text for text, name in names.items()})
        for case in cases:
            right = {f"all/{names[source['text']]}" for source in case["sources"]}
            for claim in case["claims"]:
                hits = server.api.get(f"search?kind=library&limit=5&q={quote(claim['right'][:1000])}")["results"]
                for group in (case["set"], "all"):
                    found[group, any(hit["path"] in right for hit in hits)] += 1
    for group in sorted({group for group, _is_found in found}):
        good, total = found[group, True], found[group, True] + found[group, False]
        print(f"{group}: its source is among the first five of {len(names)} for {good} of {total}, {good / total:.1%}")
    print("Target: 75% of all.")


def compare(name: str, servers: list[Server], queries: list[str], route: str) -> None:
    def milliseconds(server: Server, query: str) -> float:
        began = time.perf_counter()
        assert server.api.get(f"{route}&limit=5&q={quote(query)}")["results"]
        return 1000 * (time.perf_counter() - began)

    rounds = [[milliseconds(server, query) for server in servers] for query in queries]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name:36} {small:5.1f} ms in a tenth, {large:5.1f} ms in all: {large / small:.2f} times; target 2")


def prompt_bytes(server: Server, model: Model, question: str) -> int:
    before = len(model.requests)
    server.api.say(question, topic=server.api.new_topic())
    eventually(lambda: len(model.requests) > before)
    return len(json.dumps(model.requests[before].body, ensure_ascii=False).encode())


def scale() -> None:
    language, chance = Language(), random.Random(2)
    documents = {f"{number}.txt": language.text(WORDS_IN_A_DOCUMENT) for number in range(DOCUMENTS)}
    messages = {number: language.text(WORDS_IN_A_MESSAGE) for number in range(1, MESSAGES + 1)}

    def questions(texts: list[str], words: int) -> list[str]:
        """Words of a text that both servers have."""
        return [" ".join(chance.sample(text[:800].split()[:-1], words)) for text in chance.sample(texts, QUERIES)]

    with ExitStack() as running:
        (small, _model), (large, model) = (running.enter_context(serving()) for _size in range(2))
        api, question = large.api, language.text(20)
        api.patch(f"profiles/{api.all('profiles')[0]['id']}", context_window=200_000)
        with_none = prompt_bytes(large, model, question)
        for server, share in [(small, 10), (large, 1)]:
            began = time.perf_counter()
            stock(server.api, dict(list(documents.items())[: DOCUMENTS // share]))
            print(f"{DOCUMENTS // share:,} documents were uploaded and indexed in {time.perf_counter() - began:.0f} s")
            fill(server, server.api.topic, MESSAGES // share, messages)
        for server in (small, large):
            eventually(lambda server=server: time.sleep(2) or is_indexed(server), 1800)

        shared = list(documents.values())[: DOCUMENTS // 10], list(messages.values())[: MESSAGES // 10]
        common = [" ".join(chance.sample(language.words[:30], 3)) for _query in range(QUERIES)]
        for name, route, queries in [
            ("documents, a question of 8 words", "search?kind=library", questions(shared[0], 8)),
            ("documents, 3 of the commonest words", "search?kind=library", common),
            ("messages, a question of 8 words", "search?order=best", questions(shared[1], 8)),
            ("messages, 3 of the commonest words", "search?order=best", common),
            ("messages, newest with 2 words", "search?order=newest", questions(shared[1], 2)),
            ("messages, newest with a common word", "search?order=newest", language.words[:QUERIES]),
        ]:
            compare(name, [small, large], queries, route)

        for _memory in range(MEMORIES):
            api.post("memories", text=language.text(20))
        skills = [f"skill-for-job-{number}" for number in range(SKILLS)]
        for name in skills:
            api.post("skills", text=f"---\nname: {name}\ndescription: {language.text(100)}\n---\n{language.text(500)}")
        api.patch(f"agents/{api.agents['Lead']}", skills=skills)
        more = prompt_bytes(large, model, question) - with_none
        print(f"The prompt grows by {more:,} bytes, or at most {more // BYTES_PER_TOKEN:,} tokens; target 3,000")


def main() -> None:
    settings.configure()  # The scripted model closes Django's connections after each reply.
    if sys.argv[1:]:
        recall(sys.argv[1])
    scale()


if __name__ == "__main__":
    main()
