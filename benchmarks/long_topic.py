"""Opening and paging a topic of 100,000 messages against one of 1,000, and a page's weight.

Each size has a server of its own, and the requests take turns between the two.
"""

import gzip
import re
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urljoin

import httpx2

from tests.support.history import fill, is_indexed
from tests.support.rest import eventually
from tests.support.server import Server
from tests.support.sockets import signed_in

SIZES = 1_000, 100_000
RUNS = 25
TARGET, WEIGHT_TARGET = 1.5, 150


def milliseconds(client: httpx2.Client, path: str) -> float:
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def weight(client: httpx2.Client, page: str) -> tuple[int, int]:
    """Of the scripts and style sheets that the page loads, with the modules that those import: plain, and as gzip."""
    waiting, bodies = re.findall(r'"(/static/[^"]+\.(?:js|css))"', client.get(page).text), {}
    while waiting:
        if (path := waiting.pop()) not in bodies:
            bodies[path] = client.get(path).raise_for_status().content
            waiting += [urljoin(path, one) for one in re.findall(r'^import .*?"(\./.+?)"', bodies[path].decode(), re.M)]
    return sum(map(len, bodies.values())), sum(len(gzip.compress(body)) for body in bodies.values())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        sites = []
        for size in SIZES:
            Path(folder, str(size)).mkdir()
            unused = {"YAOYAO_MODEL": "unused", "YAOYAO_MODEL_BASE_URL": "http://127.0.0.1:9/v1"}
            server = running.enter_context(Server(Path(folder, str(size), "data"), **unused))
            server.start().add_ada()
            fill(server, server.api.topic, size)
            eventually(lambda server=server: time.sleep(2) or is_indexed(server), 1800)
            sites.append((signed_in(server)[0], {"topic": server.api.topic, "middle": size // 2}))
        measures = {
            "open the topic": "/topics/{topic}",
            "an earlier page": "/topics/{topic}/before/{middle}",
            "jump to a hit": "/topics/{topic}?at={middle}",
            "a page by REST": "/api/v1/topics/{topic}/messages?up_to={middle}",
        }
        for name, path in measures.items():
            rounds = [[milliseconds(client, path.format(**ids)) for client, ids in sites] for _run in range(RUNS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            target = f"; target {TARGET}"
            print(f"{name:17} {small:5.1f} ms at 1,000, {large:5.1f} ms at 100,000: {large / small:.2f} times{target}")
        plain, packed = weight(sites[0][0], measures["open the topic"].format(**sites[0][1]))
        print(f"scripts and styles {plain / 1000:.0f} kB, or {packed / 1000:.0f} kB as gzip; target {WEIGHT_TARGET}")


if __name__ == "__main__":
    main()
