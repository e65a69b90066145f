"""Real local receivers of what the server sends: a mail server, a push service and an identity provider."""

import email
import email.policy
import json
import os
import re
import socket
from contextlib import contextmanager

import jwt
from aiosmtpd.controller import Controller
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode


class Mailbox:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.messages, self.refuses = f"smtp://127.0.0.1:{self.port}", [], False
        self.server = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *exception):
        self.server.stop()

    async def handle_DATA(self, server, session, envelope):
        if self.refuses:
            return "451 Try later"
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message.recipients = envelope.rcpt_tos
        self.messages.append(message)
        return "250 OK"

    def last_link(self):
        return re.search(r"http\S+", self.messages[-1].get_content())[0]


class PushService:
    """A browser's subscription at a site. It decrypts by RFC 8291 without the library that the server encrypts with."""

    def __init__(self, site, path="/push"):
        self.site, self.path, self.key, self.auth = site, path, ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self.point = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        keys = {"p256dh": urlsafe_base64_encode(self.point), "auth": urlsafe_base64_encode(self.auth)}
        self.subscription = {"endpoint": site.serve(path, "", status=201), "expirationTime": None, "keys": keys}

    def subscribe(self, api):
        self.server_key = api.get("channels/push-key")["key"]
        return api.post("channels", kind="push", subscription=self.subscription)

    @property
    def messages(self):
        return [self._opened(headers, body) for _method, path, headers, body in self.site.requests if path == self.path]

    def _opened(self, headers, body):
        token, key = re.fullmatch(r"vapid t=(\S+), k=(\S+)", headers["Authorization"]).groups()
        assert (key, headers["Content-Encoding"]) == (self.server_key, "aes128gcm")
        assert int(headers["TTL"]) > 0
        assert len(body) <= 4096
        options = {"require": ["exp", "sub"], "verify_exp": False}
        jwt.decode(token, _public_key(urlsafe_base64_decode(key)), ["ES256"], audience=self.site.url, options=options)
        salt, sender, sealed = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        shared = self.key.exchange(ec.ECDH(), _public_key(sender))
        secret = HKDF(SHA256(), 32, self.auth, b"WebPush: info\0" + self.point + sender).derive(shared)
        cipher = AESGCM(HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret))
        text = cipher.decrypt(HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret), sealed, None)
        return json.loads(text.rstrip(b"\0").removesuffix(b"\2"))


def _public_key(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


@contextmanager
def identity_provider(**people):
    """Yields its issuer. `people` has each subject's claims."""
    from oidc_provider_mock import User, run_server_in_thread

    with run_server_in_thread(user_claims=[User(sub=sub, claims=claims) for sub, claims in people.items()]) as server:
        yield f"http://127.0.0.1:{server.server_port}"
