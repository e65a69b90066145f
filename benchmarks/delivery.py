"""From sending a POST to its message arriving on a socket, beside bare Channels. The two take turns."""

import http.client
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from websockets.sync.client import connect

from benchmarks.plans import embedded
from tests.support.rest import eventually
from tests.support.services import free_port, listens
from yaoyao.demo.endpoint import Say, ScriptedEndpoint

MESSAGES = 150
PAUSE_SECONDS = 0.15
"""Enough for the agent's answer."""


class Chat:
    def __init__(self, port: int, path: str, **headers: str) -> None:
        self.path, self.headers = path, {"Content-Type": "application/json", **headers}
        self.http = http.client.HTTPConnection("127.0.0.1", port)
        self.socket = connect(f"ws://127.0.0.1:{port}/ws/v1/events", additional_headers=headers, proxy=None).__enter__()

    def milliseconds(self, text: str) -> float:
        began = time.perf_counter()
        self.http.request("POST", self.path, json.dumps({"text": text}).encode(), self.headers)
        while json.loads(self.socket.recv(30))["data"].get("text") != text:
            pass
        took = time.perf_counter() - began
        response = self.http.getresponse()
        assert (response.status, bool(response.read())) == (201, True)
        time.sleep(PAUSE_SECONDS)
        return took * 1000


def main() -> None:
    with ScriptedEndpoint(lambda request: Say("Hello")) as model, embedded(model.url) as server:
        port, api = free_port(), server.api
        bare = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("bare_chat.py"), str(port)], cwd=server.folder
        )
        try:
            eventually(lambda: listens(port))
            chats = [
                Chat(server.port, f"/api/v1/topics/{api.topic}/messages", Authorization=f"Bearer {api.token}"),
                Chat(port, "/messages"),
            ]
            rounds = [[chat.milliseconds(f"Message {number}") for chat in chats] for number in range(MESSAGES)]
        finally:
            bare.kill()
    ours, floor = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"POST to socket  {ours:.1f} ms, {ours / floor:.2f} times bare Channels' {floor:.1f}; target 2")


if __name__ == "__main__":
    main()
