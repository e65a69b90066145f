"""The REST API, as `yaoyao run` uses it."""

import hashlib
import time
import uuid
from itertools import count
from pathlib import Path
from typing import Any

import click
import httpx2

from artifacts import paths
from yaoyao.core.errors import Refusal

PATIENCE_SECONDS = 20


class Client:
    def __init__(self, url: str, token: str, *, is_private: bool = False) -> None:
        self.url = url.rstrip("/")
        self.has_answered = False
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60, trust_env=not is_private)

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._send("GET", path, params=query))

    def post(self, path: str, **body: Any) -> Any:
        return self._json(self._send("POST", path, json=body, headers={"Idempotency-Key": str(uuid.uuid4())}))

    def upload(self, topic: str, file: tuple[str, bytes]) -> Any:
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        return self._json(self._send("POST", f"topics/{topic}/files", files={"file": file}, headers=headers))

    def download(self, artifact: dict[str, Any], folder: Path) -> Path:
        content = self._send("GET", f"artifacts/{artifact['id']}/content").content
        if hashlib.sha256(content).hexdigest() != artifact["sha256"]:
            raise Refusal(f"The download of {artifact['path']} does not match its hash.")
        return self._save(content, folder / paths.normalise(artifact["path"]))

    def download_follow_up(self, goal_id: str, folder: Path) -> Path | None:
        try:
            patch = self._send("GET", f"goals/{goal_id}/follow-up-patch").content
        except Refusal:
            return None
        return self._save(patch, folder / "follow-up.patch")

    def _save(self, content: bytes, target: Path) -> Path:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_file() and target.read_bytes() != content:
                names = (target.with_name(f"{target.name}.{number}.bak") for number in count(1))
                kept = target.rename(next(name for name in names if not name.exists()))
                click.echo(f"Kept the earlier {target} as {kept.name}", err=True)
            target.write_bytes(content)
        except OSError as error:
            raise Refusal(f"Cannot save {target}: {error.strerror}.") from None
        return target

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Sends a request, and retries while a server that has answered before restarts.

        Every POST has an idempotency key, so a retry is safe.
        """
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                response = self.http.request(method, path, **options)
            except httpx2.TransportError as error:
                if not self.has_answered or time.monotonic() > deadline:
                    raise Refusal(f"Cannot reach {self.url}: {error}") from None
                time.sleep(1)
            else:
                self.has_answered = True
                if response.status_code == 429 and time.monotonic() < deadline:
                    time.sleep(1)
                    continue
                if not response.is_success:
                    raise Refusal(self._json(response).get("message", f"HTTP {response.status_code}"))
                return response

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise Refusal(f"{self.url} does not answer like a Yaoyao server (HTTP {response.status_code}).") from None
