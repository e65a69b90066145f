"""A scripted model behind a real OpenAI-compatible HTTP endpoint, for the demo, the tests and the benchmarks."""

import json
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from typing import Any, Self


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: dict[str, Any]

    def _contents(self, role: str) -> list[str]:
        return [message["content"] for message in self.body.get("messages", []) if message["role"] == role]

    @property
    def instructions(self) -> str:
        return "\n".join(self._contents("system"))

    @property
    def agent(self) -> str:
        # A program has its own system prompt, and passes ours on as a user message.
        texts = [*reversed(self._contents("user"))] if "Hermes Agent" in self.instructions else [self.instructions]
        return next((named[1] for text in texts if (named := re.match(r"You are (.+?)[,.]", text))), "")

    @property
    def task(self) -> str:
        return self._contents("user")[-1]

    @property
    def results(self) -> list[dict[str, Any]]:
        return [json.loads(content) for content in self._contents("tool")]

    @property
    def step(self) -> int:
        """The number of replies so far in this turn. Replies before the turn's task belong to an earlier turn."""
        messages = reversed(self.body["messages"])
        own = takewhile(lambda one: one["role"] != "user" or "Today is" not in str(one["content"]), messages)
        return sum(bool(message.get("tool_calls")) for message in own)

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", []) if "function" in tool]

    @property
    def schema(self) -> dict[str, Any] | None:
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any] | str
    id: str = ""


@dataclass(frozen=True)
class Say:
    text: str | Iterable[str] = ""
    """The reply as one chunk, or as an iterable whose chunks are sent as it yields them."""
    calls: Iterable[Call] = ()
    finish_reason: str | None = None


@dataclass(frozen=True)
class Raw:
    body: bytes | Iterable[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


Script = Callable[[Request], Say | Raw]


def typed(text: str, pause: float) -> Iterator[str]:
    for word in re.findall(r"\S+\s*", text):
        time.sleep(pause)
        yield word


class ScriptedEndpoint(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedEndpoint
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        raw = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(raw) < length:
            return  # The client was killed in mid-request.
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.script(Request(self.path, headers, json.loads(raw)))
        # A client that was stopped or killed hangs up in mid-reply.
        with suppress(ConnectionError):
            if isinstance(answer, Raw):
                self._begin(answer.status, {"Content-Type": "application/json", **answer.headers})
                self.wfile.writelines([answer.body] if isinstance(answer.body, bytes) else answer.body)
            else:
                self._begin(200, {"Content-Type": "text/event-stream"})
                self._stream(answer, prompt_tokens=len(raw) // 4)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, say: Say, prompt_tokens: int) -> None:
        written = 0
        for text in filter(None, [say.text] if isinstance(say.text, str) else say.text):
            written += len(text)
            self._send(choices=[{"index": 0, "delta": {"content": text}}])
        call = None
        for index, call in enumerate(say.calls):
            arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
            written += len(arguments)
            function = {"name": call.name, "arguments": arguments}
            delta = {"index": index, "id": call.id or uuid.uuid4().hex[:12], "type": "function", "function": function}
            self._send(choices=[{"index": 0, "delta": {"tool_calls": [delta]}}])
        finish = say.finish_reason or ("tool_calls" if call else "stop")
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": written // 4 + 1}
        self._send(
            choices=[{"index": 0, "delta": {}, "finish_reason": finish}],
            usage={**usage, "total_tokens": sum(usage.values())},
        )
        self.wfile.write(b"data: [DONE]\n\n")

    def _send(self, **fields: Any) -> None:
        chunk = {"id": "scripted", "object": "chat.completion.chunk", "created": 1, "model": "scripted", **fields}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
