"""Start-up time and idle memory, beside a process that only imports the same web stack."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import psutil

from tests.support.server import Server

RUNS = 5
IDLE_SECONDS = 10
TARGET_MB = 150
FLOOR = """
import celery.worker, channels.routing, daphne.server, django.contrib.admin, django.core.asgi, psutil
print(psutil.Process().memory_info().rss)
"""


def seconds_to_serve(server: Server) -> float:
    began = time.perf_counter()
    server.start()
    return time.perf_counter() - began


def floor() -> tuple[float, float]:
    began = time.perf_counter()
    rss = int(subprocess.check_output([sys.executable, "-c", FLOOR]))
    return time.perf_counter() - began, rss / 1e6


def main() -> None:
    model = {"YAOYAO_MODEL": "never-called", "YAOYAO_MODEL_BASE_URL": "http://127.0.0.1:1/v1"}
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder) / "data", **model) as server:
        first = seconds_to_serve(server)
        later, floors = [], []
        for _run in range(RUNS):
            server.kill()
            floors.append(floor())
            later.append(seconds_to_serve(server))

        server.add_ada()
        server.api.snapshot()
        httpx2.get(f"{server.url}/login", trust_env=False).raise_for_status()
        process = psutil.Process(server.process.pid)
        cpu = process.cpu_percent(IDLE_SECONDS)
        memory = process.memory_info().rss / 1e6

    start = statistics.median(later)
    floor_seconds, floor_mb = (statistics.median(values) for values in zip(*floors, strict=True))
    print(f"first start, a new database   {first:6.2f} s")
    print(f"start to first answer         {start:6.2f} s   {start / floor_seconds:.1f} times the bare imports")
    print(f"idle memory                   {memory:6.0f} MB  {memory / floor_mb:.1f} times them; target {TARGET_MB} MB")
    print(f"idle CPU                      {cpu:6.1f} % of a core")


if __name__ == "__main__":
    main()
