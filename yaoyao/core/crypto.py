"""Encryption at rest, with a key derived from the server's secret key."""

import base64
from collections.abc import Mapping

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from yaoyao.core.errors import Conflict
from yaoyao.core.logs import register_secret


class Unreadable(Conflict):
    code = "key_unreadable"
    message = _("The saved API key was encrypted under another secret key. Enter it again.")


def _fernet(key: str | None = None) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("yaoyao.sealing", "", key, algorithm="sha256").digest()))


def seal(secret: str) -> str:
    return _fernet().encrypt(register_secret(secret).encode()).decode() if secret else ""


def unseal(sealed: str, key: str | None = None) -> str:
    """Decrypts a value. Pass `key` if the value was encrypted under a secret key other than this server's."""
    try:
        return register_secret(_fernet(key).decrypt(sealed).decode()) if sealed else ""
    except InvalidToken:
        raise Unreadable from None


def seal_values(values: Mapping[str, str | None], saved: Mapping[str, str]) -> dict[str, str]:
    """Encrypts the values, but not the names, so that a page can list what is saved. None keeps the saved value."""
    return {name: saved.get(name, "") if value is None else seal(value) for name, value in values.items()}


def unseal_values(sealed: Mapping[str, str]) -> dict[str, str]:
    return {name: unseal(value) for name, value in sealed.items()}
