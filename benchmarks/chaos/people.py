"""Clients as the API asks them to be: they repeat a request under its key, and reconnect from their last number."""

import json
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import httpx2
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from benchmarks.chaos.jobs import Job
from tests.support.server import Remote

PATIENCE_SECONDS = 180
AT_WORK = {"running", "reviewing", "cancelling"}


@dataclass(frozen=True)
class Acknowledged:
    job: Job
    goal: dict
    upload: dict
    message: dict


class Person(Remote):
    def __init__(self, url: str, admin: Remote, name: str) -> None:
        token = admin.invite(name)
        self.statuses: Counter[int] = Counter()
        self.slowest_refusal = 0.0
        self.acknowledged: list[Acknowledged] = []
        self.frames: list[dict] = []
        super().__init__(url, token)
        self.first_event = self.seen_event
        threading.Thread(target=self._listen, args=[url.replace("http", "ws", 1)], daemon=True).start()

    @property
    def last_heard(self) -> int:
        return self.frames[-1]["seq"] if self.frames else self.first_event

    def goals_at_work(self) -> int:
        """By the events that this person has heard, since asking would add load."""
        told = (frame["data"] for frame in list(self.frames) if frame["type"] in {"goal.created", "goal.updated"})
        return sum(status in AT_WORK for status in {goal["id"]: goal["status"] for goal in told}.values())

    def begin(self, job: Job) -> None:
        work, chat = self.new_topic(job.name), self.new_topic("Chat")
        files = {"file": ("background.txt", job.upload)}
        upload = self.send("POST", f"topics/{work}/files", files=files)
        upload.raise_for_status()
        goal = self.post(f"topics/{work}/goal", **job.goal)
        message = self.say(f"Hello from {job.name}", chat)
        self.acknowledged.append(Acknowledged(job, goal, upload.json(), message))

    def send(self, method: str, path: str, body: dict | None = None, files: dict | None = None) -> httpx2.Response:
        headers, deadline = {"Idempotency-Key": str(uuid.uuid4())}, time.monotonic() + PATIENCE_SECONDS
        while (began := time.monotonic()) < deadline:
            with suppress(httpx2.TransportError):
                response = self.client.request(method, self.address(path), json=body, files=files, headers=headers)
                self.statuses[response.status_code] += 1
                if response.status_code < 500:
                    return response
                if response.status_code == 503:
                    self.slowest_refusal = max(self.slowest_refusal, time.monotonic() - began)
            time.sleep(0.5)
        raise TimeoutError(f"{method} {path} got no answer.")

    def _listen(self, url: str) -> None:
        options = {"additional_headers": {"Authorization": f"Bearer {self.token}"}, "proxy": None}
        while not self.client.is_closed:
            with (
                suppress(OSError, WebSocketException),
                connect(f"{url}/ws/v1/events?after={self.last_heard}", **options) as socket,
            ):
                for frame in map(json.loads, socket):
                    if "seq" in frame:
                        self.frames.append(frame)
            time.sleep(0.5)
