"""The Manager's calls to a runtime."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import quote

import httpx2
from django.utils.translation import gettext as _

from runtimes.protocol import wire
from runtimes.protocol.base import Malformed, parse
from runtimes.protocol.events import FINAL, ArtifactCreated
from runtimes.protocol.pairing import Pairing
from runtimes.protocol.plans import Answer, Created, Standing


@dataclass(frozen=True)
class Runtime:
    pairing: Pairing

    def create(self, body: dict[str, Any]) -> str:
        return Created.read(parse(self._call("POST", json=body))).runtime_deployment_id

    def standing(self, run: str, after: int) -> Standing:
        return Standing.read(parse(self._call("GET", run, params={"after": after})))

    def stop(self, run: str) -> bool:
        """Ask the runtime to stop the run. Returns whether its answer says that the run has already ended."""
        answer = self._call("POST", run, "stop", json={})
        with suppress(Malformed):
            return Standing.read(parse(answer)).runtime_status in FINAL
        return False

    def answer(self, run: str, approval: str, answer: Answer) -> None:
        self._call("POST", run, "approvals", approval, json=answer.as_json())

    def download(self, artifact: ArtifactCreated) -> AbstractContextManager[IO[bytes]]:
        url = self._on_its_origin(artifact.metadata.download_path)
        return wire.download(url, artifact.metadata.content_hash, artifact.size_bytes, headers=self._headers)

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.pairing.api_key}"}

    def _call(self, method: str, *parts: str, **options: Any) -> bytes:
        url = "/".join([self.pairing.create_url, *(quote(part, safe="") for part in parts)])
        try:
            return wire.call(method, url, headers=self._headers, **options)
        except wire.Rejected as refusal:
            status = refusal.details.get("status")
            if status in {401, 403}:
                why = _("it refused the API key, which must be the same on both sides")
            elif status == 404 and len(parts) == 1:
                why = _("it no longer knows this run")
            else:
                raise
            raise wire.Rejected(f"{why} ({refusal})", status=status) from None

    def _on_its_origin(self, path: str) -> str:
        if not path:
            raise wire.Rejected(_("it has no download_path"))
        # Check the address with the same URL parser that will make the request.
        home = httpx2.URL(f"{self.pairing.base_url}/")
        with suppress(httpx2.InvalidURL, ValueError):
            url = home.join(path)
            if (url.scheme, url.userinfo, url.netloc) == (home.scheme, home.userinfo, home.netloc):
                return str(url)
        raise wire.Rejected(_("its download_path leaves the runtime's origin"))
