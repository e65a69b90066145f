"""Web Push: RFC 8030, with the message encrypted by RFC 8291 and the request signed by RFC 8292."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode
from django.utils.translation import gettext as _

from yaoyao.core.crypto import seal, unseal
from yaoyao.core.errors import Invalid
from yaoyao.core.text import clipped
from yaoyao.notifications import outbound
from yaoyao.notifications.models import PushKey
from yaoyao.notifications.notices import Notice

KEPT_SECONDS = 3 * 24 * 3600
SIGNATURE_SECONDS = 12 * 3600
MAX_TEXT_BYTES = 1000
_CURVE = ec.SECP256R1()


def public_key() -> str:
    """What a browser subscribes with, as `applicationServerKey`."""
    return urlsafe_base64_encode(_key().public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))


def checked(subscription: Mapping[str, Any]) -> str:
    """The subscription, as it is stored."""
    keys = subscription["keys"]
    with suppress(ValueError):
        ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, urlsafe_base64_decode(keys["p256dh"]))
        if len(urlsafe_base64_decode(keys["auth"])) == 16:
            outbound.expect_allowed(subscription["endpoint"], "subscription")
            return json.dumps({"endpoint": subscription["endpoint"], **keys}, sort_keys=True)
    raise Invalid(_("The subscription's keys are not valid."), field="subscription")


def send(stored: str, notice: Notice) -> None:
    import http_ece
    import jwt

    subscription = json.loads(stored)
    shown = {"tag": notice.id, "title": notice.title, "body": clipped(notice.text, MAX_TEXT_BYTES), "url": notice.path}
    body = http_ece.encrypt(
        json.dumps(shown, ensure_ascii=False).encode(),
        private_key=ec.generate_private_key(_CURVE),
        dh=urlsafe_base64_decode(subscription["p256dh"]),
        auth_secret=urlsafe_base64_decode(subscription["auth"]),
        version="aes128gcm",
    )
    service = urlsplit(subscription["endpoint"])
    # Apple's service wants a contact, and refuses one at localhost.
    contact = settings.PUBLIC_URL if settings.PUBLIC_URL.startswith("https:") else "mailto:yaoyao@example.com"
    claims = {
        "aud": f"{service.scheme}://{service.netloc}",
        "exp": int(time.time()) + SIGNATURE_SECONDS,
        "sub": contact,
    }
    headers = {
        "Authorization": f"vapid t={jwt.encode(claims, _key(), 'ES256')}, k={public_key()}",
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(KEPT_SECONDS),
    }
    outbound.post(subscription["endpoint"], body, headers, is_gone=lambda status: status in {404, 410})


def _key() -> ec.EllipticCurvePrivateKey:
    def new() -> str:
        return seal(f"{ec.generate_private_key(_CURVE).private_numbers().private_value:x}")

    row, _is_new = PushKey.objects.get_or_create(id=1, defaults={"sealed_key": new})
    return ec.derive_private_key(int(unseal(row.sealed_key), 16), _CURVE)
