"""A soak of one embedded process: 100 workspaces of 10 sockets, and 50 slots that each stream 10 chunks a second.

People write as fast as keeps the slots full. A message's delay runs from sending its POST to each socket of its
workspace, and a chunk's from leaving the model. Arguments: the seconds (600), and the slots (50).
"""

import asyncio
import itertools
import json
import re
import resource
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import httpx2
import psutil
from websockets.asyncio.client import connect

from benchmarks.plans import embedded
from tests.support.server import Server
from yaoyao.demo.endpoint import Say, ScriptedEndpoint

WORKSPACES, SOCKETS = 100, 10
CHUNKS, CHUNK_SECONDS = 100, 0.1
SIGN_UP = f"""
from yaoyao.accounts.actions.users import create_user, issue_token
for number in range({WORKSPACES}):
    print(issue_token(create_user(f"person{{number}}", None), "crowd"))
"""


def chunks() -> Iterator[str]:
    began = time.monotonic()
    for number in range(1, CHUNKS + 1):
        time.sleep(max(0, began + number * CHUNK_SECONDS - time.monotonic()))
        yield f"[{time.time():.3f}] "


@dataclass
class Crowd:
    server: Server
    free: asyncio.Semaphore
    messages: list[float] = field(default_factory=list)
    chunks: list[float] = field(default_factory=list)
    sent: int = 0
    listening: int = 0
    is_over: bool = False

    async def listen(self, token: str, is_first: bool) -> None:
        url, last = f"ws://127.0.0.1:{self.server.port}/ws/v1/events", None
        async with connect(url, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None) as socket:
            self.listening += 1
            async for text in socket:
                frame, now = json.loads(text), time.time()
                if frame["type"] == "message.delta":
                    self.chunks += [now - float(at) for at in re.findall(r"\[([\d.]+)\]", frame["data"]["text"])]
                    continue
                assert last in {None, frame["prev"]}, "A gap"
                last = frame["seq"]
                if frame["type"] == "message.created" and frame["data"]["author"]["kind"] == "person":
                    self.messages.append(now - float(frame["data"]["text"]))
                elif is_first and frame["type"] == "turn.updated" and frame["data"]["state"] == "done":
                    self.free.release()
        raise SystemExit("A socket was closed.")

    async def write(self, client: httpx2.AsyncClient, topics: dict[str, str]) -> None:
        for token, topic in itertools.cycle(topics.items()):
            await self.free.acquire()
            if self.is_over:
                return
            headers, body = {"Authorization": f"Bearer {token}"}, {"text": str(time.time())}
            (await client.post(f"topics/{topic}/messages", json=body, headers=headers)).raise_for_status()
            self.sent += 1
            await asyncio.sleep(0.05)


async def soak(server: Server, tokens: list[str], seconds: int, slots: int) -> None:
    crowd, process = Crowd(server, asyncio.Semaphore(slots + 2)), psutil.Process(server.process.pid)
    async with httpx2.AsyncClient(base_url=f"{server.url}/api/v1/", trust_env=False, timeout=60) as client:
        topics = {}
        for token in tokens:
            team = await client.post("teams/starter", json={}, headers={"Authorization": f"Bearer {token}"})
            topics[token] = team.json()["default_topic"]
        async with asyncio.TaskGroup() as group:
            tasks = []
            for token, place in itertools.product(tokens, range(SOCKETS)):
                tasks.append(group.create_task(crowd.listen(token, not place)))
                while crowd.listening < len(tasks):
                    await asyncio.sleep(0.001)
            writer = group.create_task(crowd.write(client, topics))
            process.cpu_percent()
            memory = []
            for _tenth in range(10):
                await asyncio.sleep(seconds / 10)
                memory.append(process.memory_info().rss / 1e6)
            cpu, heard = process.cpu_percent(), len(crowd.chunks)
            crowd.is_over = True
            await writer
            await asyncio.sleep(2)
            for task in tasks:
                task.cancel()

    assert len(crowd.messages) == crowd.sent * SOCKETS, "A message did not reach every socket once"
    for name, delays in (("messages", crowd.messages), ("chunks", crowd.chunks)):
        median, p99 = (statistics.quantiles(delays, n=100)[place] * 1000 for place in (49, 98))
        in_time = sum(delay <= 0.5 for delay in delays) / len(delays)
        print(
            f"{name:8} {len(delays):,} deliveries, {in_time:.2%} within 500 ms; median {median:.0f}, p99 {p99:.0f} ms"
        )
    print(f"{heard / SOCKETS / seconds:.0f} chunks a second; {cpu:.0f}% of a core")
    print("MB at each tenth:", " ".join(f"{megabytes:.0f}" for megabytes in memory))


def main(seconds: int = 600, slots: int = 50) -> None:
    _usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with ScriptedEndpoint(lambda request: Say(chunks())) as model, embedded(model.url, slots) as server:
        tokens = server.manage("shell", "--no-imports", "-c", SIGN_UP).split()
        asyncio.run(soak(server, tokens, seconds, slots))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
