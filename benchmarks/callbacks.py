"""The Manager's intake of callbacks beside a bare Django view that inserts one row, and its memory while archiving.

Both views are in one server process and get the same signed bodies, from 4 connections, in alternating rounds. A
round of the Manager ends only when all its events have also been applied.
"""

import http.client
import json
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from runtimes.protocol.pairing import Pairing
from tests.support.model import checked
from tests.support.rest import eventually
from tests.support.server import Server
from tests.support.tiny_runtime import Run, TinyRuntime

ROUNDS, CALLBACKS, CONNECTIONS = 3, 400, 4
MB = 1024 * 1024


def post_all(server: Server, path: str, requests: list[tuple[bytes, dict[str, str]]]) -> None:
    def post_some(first: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        for body, headers in requests[first::CONNECTIONS]:
            connection.request("POST", path, body, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            assert (response.status, bool(response.read())) == (200, True)
        connection.close()

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(post_some, range(CONNECTIONS)))


def rates(server: Server, run: Run) -> tuple[float, float]:
    pairing, run.sends, requests = Pairing("", "", (run.runtime.secret,)), False, []
    for number in range(CALLBACKS):
        tokens = len(run.events) + 1
        event = run.emit("task.heartbeat", task_id=f"task-{number % 8}", usage={"model_tokens": tokens})
        body = json.dumps(event).encode()
        requests.append((body, pairing.signature(event["event_id"], body)))
    began = time.perf_counter()
    post_all(server, "/bare", requests)
    between = time.perf_counter()
    post_all(server, "/api/agnet/callbacks/swarm-events", requests)
    eventually(lambda: server.api.goal()["usage"]["total_tokens"] == tokens)
    return CALLBACKS / (between - began), CALLBACKS / (time.perf_counter() - between)


def growth(server: Server, run: Run, megabytes: int) -> tuple[float, float]:
    """The rise of the server's memory in MB: until the file is archived, and until the judge has read it."""
    process, is_done = psutil.Process(server.process.pid), threading.Event()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not is_done.wait(0.005):
            samples.append(process.memory_info().rss)

    content = os.urandom(megabytes * MB)
    threading.Thread(target=sample).start()
    try:
        run.artifact("large.bin", content)
        eventually(lambda: time.sleep(0.2) or server.api.files())
        while_archiving = max(samples)
        run.deliver()
        assert server.api.outcome()["status"] == "completed"
    finally:
        is_done.set()
    return (while_archiving - samples[0]) / MB, (max(samples) - samples[0]) / MB


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, TinyRuntime() as runtime:
        paired = {"BASE_URL": runtime.url, "API_KEY": runtime.api_key, "SIGNING_SECRET": runtime.secret}
        variables = {f"SWARM_RUNTIME_{name}": value for name, value in paired.items()}
        variables.update(YAOYAO_MODEL="unused", YAOYAO_MODEL_BASE_URL=runtime.url, PYTHONPATH=str(Path.cwd()))
        with Server(Path(folder) / "data", **variables) as server:
            server.add_ada()
            server.start(program=["-m", "benchmarks.with_bare_view"])

            def deploy(task: str) -> Run:
                count = len(runtime.runs)
                server.api.deploy(task_id=task, criteria=[checked("large.bin")], review=False)
                return eventually(lambda: runtime.runs[count:])[0]

            run = deploy("callbacks")
            measured = [rates(server, run) for _round in range(ROUNDS)]
            bare, ours = (statistics.median(column) for column in zip(*measured, strict=True))
            ratio = statistics.median(mine / plain for plain, mine in measured)
            print(f"callbacks  {ours:.0f} a second, {ratio:.2f} times a bare view's {bare:.0f}; target at least 0.5")
            for megabytes in (1, 10, 100):
                rise, judged = growth(server, deploy(f"archive-{megabytes}"), megabytes)
                print(f"archiving {megabytes:3} MB  memory rose by {rise:.1f} MB; by {judged:.0f} MB to judge it")


if __name__ == "__main__":
    main()
