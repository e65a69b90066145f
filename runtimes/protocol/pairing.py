"""Where a runtime is, and the two secrets that it shares with the Manager."""

import base64
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.crypto import constant_time_compare, salted_hmac
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook, WebhookVerificationError

PREFIXES = {"sub_agile": "SUB_RUNTIME", "swarm": "SWARM_RUNTIME"}
CREATE_PATH = "/api/swarms"


@dataclass(frozen=True)
class Pairing:
    base_url: str
    api_key: str = field(repr=False)
    signing_secrets: tuple[str, ...] = field(repr=False)
    """A runtime signs with each, and the Manager takes any, so either side can get a new one first."""
    create_path: str = CREATE_PATH
    signing_secret_ref: str = ""
    is_embedded: bool = False
    """Both sides are this installation, so each waits out the other's absence, however long."""

    @property
    def create_url(self) -> str:
        return self.base_url + self.create_path

    def admits(self, authorization: str) -> bool:
        return constant_time_compare(authorization, f"Bearer {self.api_key}")

    def signature(self, event_id: str, body: bytes) -> dict[str, str]:
        now = datetime.now(UTC)
        signatures = (Webhook(secret).sign(event_id, now, body.decode()) for secret in self.signing_secrets)
        timestamp = str(int(now.timestamp()))
        return {"webhook-id": event_id, "webhook-timestamp": timestamp, "webhook-signature": " ".join(signatures)}

    def signature_problem(self, body: bytes, headers: Mapping[str, str]) -> str:
        """Why the body's signature is not this runtime's, or "" if the signature is valid."""
        for secret in self.signing_secrets:
            try:
                Webhook(secret).verify(body, dict(headers), json_parse=False)
            except WebhookVerificationError as error:
                problem = str(error)
            else:
                return ""
        return problem


def in_use(kind: str) -> Pairing:
    """The runtime to which the Manager sends this mode."""
    base_url = _variable(kind, "BASE_URL")
    return from_environment(kind, base_url) if base_url else embedded(kind)


def outside_runtimes() -> dict[str, Pairing]:
    """The configured outside runtimes. Call this at startup, so that a wrong setting is refused early."""
    return {kind: in_use(kind) for kind in PREFIXES if _variable(kind, "BASE_URL")}


def embedded(kind: str) -> Pairing:
    """The pairing for an embedded runtime.

    Both sides derive it from the server's secret key, so it needs no settings.
    """
    key, secret = (salted_hmac(f"yaoyao.runtime.{use}", kind, algorithm="sha256").digest() for use in ("key", "secret"))
    base_url = f"{settings.OWN_URL}/runtimes/{kind}"
    return Pairing(base_url, key.hex(), (_as_secret(secret),), signing_secret_ref="embedded", is_embedded=True)


def from_environment(kind: str, base_url: str = "") -> Pairing:
    prefix = PREFIXES[kind]
    api_key, signing = _variable(kind, "API_KEY"), _variable(kind, "SIGNING_SECRET").replace(",", " ").split()
    if not (api_key and signing):
        raise ImproperlyConfigured(
            "The Manager and its runtime must share two secrets. Set the same on both sides, for example:\n"
            f"export {prefix}_API_KEY={(api_key and '…') or secrets.token_urlsafe(32)}\n"
            f"export {prefix}_SIGNING_SECRET={(signing and '…') or _as_secret(secrets.token_bytes(32))}"
        )
    if not (api_key.isascii() and api_key.isprintable()):
        raise ImproperlyConfigured(f"{prefix}_API_KEY may hold only printable ASCII characters.")
    try:
        for secret in signing:
            Webhook(secret)
    except (ValueError, EmptyWebhookSecretError):
        raise ImproperlyConfigured(f"{prefix}_SIGNING_SECRET must be whsec_ followed by Base64.") from None
    if base_url and not _is_address(base_url):
        raise ImproperlyConfigured(f"A runtime's URL must look like http://runtime.example.com, not {base_url!r}.")
    create_path = "/" + (_variable(kind, "CREATE_PATH") or CREATE_PATH).strip("/")
    reference = _variable(kind, "SIGNING_SECRET_REF") or f"env://{prefix}_SIGNING_SECRET"
    return Pairing(base_url.rstrip("/"), api_key, tuple(signing), create_path, reference)


def _variable(kind: str, name: str) -> str:
    return os.environ.get(f"{PREFIXES[kind]}_{name}", "").strip()


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in {"http", "https"} and bool(parts.hostname) and parts.port != 0 and not parts.query
    except ValueError:
        return False


def _as_secret(key: bytes) -> str:
    return f"whsec_{base64.b64encode(key).decode()}"
