"""A runtime that a test drives by hand. Written from the protocol's page alone, it shares no code with the server."""

import base64
import hashlib
import hmac
import json
import mimetypes
import secrets
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import parse_qs, unquote
from urllib.request import ProxyHandler, Request, build_opener

SECRET = "whsec_" + base64.b64encode(b"the tiny runtime's signing key..").decode()
ENDS = ("completed", "failed", "stopped")
OPENER = build_opener(ProxyHandler({}))


def encode(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


class Run:
    def __init__(self, runtime, plan, callback):
        self.runtime, self.plan, self.callback = runtime, plan, callback
        self.id, self.status = "run_" + secrets.token_hex(6), "running"
        self.key = plan["metadata"]["manager_deployment_id"], plan["metadata"].get("generation", 1)
        self.events, self.answers, self.contents = [], {}, {}
        self.is_stopped, self.sends, self.confirms_stop = False, True, True

    def payloads(self, event_type):
        return [event["payload"] for event in self.events if event["event_type"] == event_type]

    def emit(self, event_type, **payload):
        with self.runtime.lock:
            event = {
                "event_id": "evt_" + secrets.token_hex(6),
                "event_type": event_type,
                "deployment_id": self.key[0],
                "runtime_deployment_id": self.id,
                "sequence": len(self.events) + 1,
                "occurred_at": datetime.now(UTC).isoformat(),
                "payload": payload,
            }
            self.events.append(event)
            if event_type == "deployment.status_changed" and self.status not in ENDS:
                self.status = payload.get("runtime_status", self.status)
        if self.sends:
            with suppress(OSError):  # The Manager asks for the events that it missed.
                self.send(event)
        return event

    def send(self, event, *, url=None, secret=None, timestamp=None):
        body, event_id = encode(event), "evt_raw"
        with suppress(ValueError, KeyError, TypeError, RecursionError):  # A malformed body is signed too.
            event_id = str(json.loads(body)["event_id"])
        timestamp = int(time.time()) if timestamp is None else timestamp
        key = base64.b64decode((secret or self.runtime.secret).removeprefix("whsec_"))
        signature = base64.b64encode(hmac.digest(key, f"{event_id}.{timestamp}.".encode() + body, "sha256")).decode()
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": "v1," + signature,
        }
        try:
            response = OPENER.open(Request(url or self.callback["url"], body, headers), timeout=30)
        except HTTPError as error:
            response = error
        with response:
            return response.status

    def artifact(self, path, content, **overrides):
        content = content.encode() if isinstance(content, str) else content
        name = overrides.get("artifact_id", f"art_{len(self.payloads('artifact.created')) + 1}")
        self.contents[name] = content
        metadata = {
            "runtime_deployment_id": self.id,
            "agent_role": "writer",
            "content_hash": overrides.pop("content_hash", "sha256:" + hashlib.sha256(content).hexdigest()),
            "download_path": overrides.pop("download_path", f"/api/swarms/{self.id}/artifacts/{name}/content"),
        }
        payload = {
            "artifact_id": name,
            "artifact_type": "document",
            "title": path,
            "path": path,
            "summary": f"The file {path}",
            "uri": f"runtime://{self.id}/artifacts/{name}",
            "mime_type": mimetypes.guess_type(path)[0] or "text/plain",
            "size_bytes": len(content),
            "stage": "development",
            "checkpoint": "artifact_ready",
            "metadata": metadata,
        }
        return self.emit("artifact.created", **payload | overrides)

    def end(self, status="completed", **payload):
        return self.emit("deployment.status_changed", runtime_status=status, **payload)

    def deliver(self, **payload):
        made = self.payloads("artifact.created")
        has_diff = any(each.get("artifact_type") == "code_patch" for each in made)
        deliverable = {
            "artifact_type": "code_patch" if has_diff else "document",
            "has_deliverable": True,
            "summary_only": False,
            "has_diff": has_diff,
            "commit_sha": "",
            "files_modified": sorted({each["path"] for each in made if each.get("path")}),
            "artifact_ids": [each["artifact_id"] for each in made],
        }
        return self.end(**{"deliverable": deliverable} | payload)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def answer(self, status, body, **headers):
        """An underscore in the name of a header stands for a hyphen."""
        kind, body = "application/octet-stream" if isinstance(body, bytes) else "application/json", encode(body)
        headers = {name.replace("_", "-").title(): value for name, value in headers.items()}
        self.send_response(status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def route(self):
        runtime, (path, _, query) = self.server, self.path.partition("?")
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != f"Bearer {runtime.api_key}":
            return self.answer(401, {"message": "Wrong API key"})
        runtime.calls.append((self.command, path))
        if override := runtime.overrides.get(path):
            return override(self)
        if (self.command, path) == ("POST", "/api/swarms"):
            return self.create()
        run_id, *rest = map(unquote, path.removeprefix("/api/swarms/").split("/"))
        run = next((run for run in runtime.runs if run.id == run_id), None)
        match run and [self.command, *rest]:
            case ["GET"]:
                after = int(parse_qs(query).get("after", ["0"])[0])
                self.answer(200, {"runtime_status": run.status, "events": run.events[after:]})
            case ["GET", "artifacts", name, "content"] if name in run.contents:
                self.answer(200, run.contents[name])
            case ["POST", "stop"]:
                run.is_stopped = True
                if run.confirms_stop and run.status not in ENDS:
                    run.end("stopped")
                self.answer(200, {})
            case ["POST", "approvals", name]:
                asked = [each for each in run.payloads("approval.requested") if each.get("approval_id") == name]
                if not asked or asked[-1].get("withdrawn") or name in run.answers or run.status in ENDS:
                    return self.answer(409, {"message": "No answer is needed"})
                run.answers[name] = json.loads(self.body)
                self.answer(200, {})
            case _:
                self.answer(404, {"message": "Not found"})

    do_GET = do_POST = route

    def create(self):
        runtime = self.server
        try:
            body = json.loads(self.body)
            new = Run(runtime, body["orchestration_plan"], body["callback"])
        except (ValueError, KeyError, TypeError):
            return self.answer(400, {"message": "Malformed plan"})
        with runtime.lock:
            run = next((run for run in runtime.runs if run.key == new.key), new)
            if run is new:
                runtime.runs.append(run)
        if run is new and runtime.script:
            runtime.script(run)
        self.answer(200, {"runtime_deployment_id": run.id})


class TinyRuntime(ThreadingHTTPServer):
    def __init__(self, api_key="tiny-key", secret=SECRET):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.api_key, self.secret = f"http://127.0.0.1:{self.server_port}", api_key, secret
        self.runs, self.calls, self.script, self.overrides = [], [], None, {}
        self.lock = threading.Lock()
        self.thread = threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *exc_info):
        self.close()

    def close(self):
        if self.thread.is_alive():  # shutdown() waits forever for a server that never started.
            self.shutdown()
        self.server_close()
