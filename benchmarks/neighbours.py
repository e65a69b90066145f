"""What one person's large request costs the server in memory, and another workspace in waiting.

The other workspace renames a topic 20 times a second, from a process of its own. Its slowest write during each load
is set against its slowest in three seconds on the idle server, just before.
"""

import multiprocessing
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from tests.support.history import fill, fill_events
from tests.support.rest import eventually
from tests.support.server import Remote, Server

MB = 2**20
MEMORY_TARGET_MB, WRITE_TARGET = 30, 10
IDLE_SECONDS = 3


def write_until(url: str, token: str, began: Any, stop: Any, results: Any) -> None:
    api, taken = Remote(url, token), []
    began.set()
    while not stop.wait(0.05):
        start = time.perf_counter()
        api.patch(f"topics/{api.topic}", title=f"Title {len(taken)}")
        taken.append(1000 * (time.perf_counter() - start))
    results.put(taken)


def writes_during(server: Server, token: str, load: Callable[[], object]) -> list[float]:
    began, stop, results = multiprocessing.Event(), multiprocessing.Event(), multiprocessing.Queue()
    writer = multiprocessing.Process(target=write_until, args=(server.url, token, began, stop, results))
    writer.start()
    began.wait()
    load()
    stop.set()
    taken = results.get()
    writer.join()
    return taken


def rise_in_peak_memory(server: Server, load: Callable[[], object]) -> float:
    def megabytes(name: str) -> float:
        return int(re.findall(rf"{name}:\s*(\d+)", (process / "status").read_text())[0]) / 1024

    process = Path("/proc", str(server.process.pid))
    (process / "clear_refs").write_text("5")  # This sets the peak back to the present size.
    before = megabytes("VmRSS")
    load()
    return megabytes("VmHWM") - before


def send_a_gigabyte(api: Remote) -> None:
    def body() -> Iterator[bytes]:
        yield from [bytes(MB)] * 1024

    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(1024 * MB)}
    assert api.client.post(f"/api/v1/topics/{api.topic}/files", content=body(), headers=headers).status_code == 413


def repository() -> bytes:
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for number in range(4000):
            archive.writestr(f"repository/part{number % 40}/module{number}.py", f"# {os.urandom(8).hex()}\n" * 100)
    return packed.getvalue()


def main() -> None:
    unused = {"YAOYAO_MODEL": "unused", "YAOYAO_MODEL_BASE_URL": "http://127.0.0.1:9/v1"}
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data"), **unused) as server:
        server.start().add_ada()
        server.command("user", "add", "eve")
        api, token, is_met = server.api, server.command("token", "eve").stdout.strip(), True
        api.client.timeout = 600
        long_topic = api.new_topic("Long")
        fill(server, long_topic, 100_000)
        fill_events(server, long_topic)
        api.upload("first.txt", b"This loads what any upload needs.")
        large, zipped = [os.urandom(50 * MB) for _ in range(2)], repository()

        def upload(name: str, content: bytes) -> None:
            api.upload(name, content)
            # Reading the new files for search is part of the load.
            eventually(lambda: not api.get("search?q=nothing&kind=file")["is_partial"], 600)

        for name, load in {
            "a 50 MB upload": lambda: upload("large.bin", large.pop()),
            "1 GB that is refused": lambda: send_a_gigabyte(api),
        }.items():
            rise = rise_in_peak_memory(server, load)
            is_met &= rise < MEMORY_TARGET_MB
            print(f"{name:26} peak memory rose by {rise:.1f} MB; target under {MEMORY_TARGET_MB}")

        for name, load in {
            "a 50 MB upload": lambda: upload("large.bin", large.pop()),
            "a 4,000-file import": lambda: upload("repository.zip", zipped),
            "deleting 100,000 messages": lambda: api.delete(f"topics/{long_topic}"),
        }.items():
            idle = writes_during(server, token, lambda: time.sleep(IDLE_SECONDS))
            began, loaded = time.monotonic(), writes_during(server, token, load)
            ratio = max(loaded) / max(idle)
            is_met &= ratio <= WRITE_TARGET
            print(
                f"{name:26} slowest of {len(loaded)} writes {max(loaded):.0f} ms, idle {max(idle):.0f} ms: "
                f"{ratio:.1f} times; target {WRITE_TARGET}. Medians {statistics.median(loaded):.1f} and "
                f"{statistics.median(idle):.1f} ms. It took {time.monotonic() - began:.1f} s"
            )
    if not is_met:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
