"""The settings for the database, the broker and the files, from the variables that name them."""

import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from yaoyao.core.limits import MB, limits

CONNECT_SECONDS = 2
"""How long a service may take to answer before it counts as unavailable."""
SPARE_CONNECTIONS = 12
"""The connections in addition to one per running turn: for control tasks and the sweep, or for requests."""

EMBEDDED = {"DATABASE_URL": "", "REDIS_URL": "", "YAOYAO_FILES": "", "YAOYAO_PUBLIC_URL": "", "YAOYAO_INTERNAL_URL": ""}
"""With these variables in its environment, a process uses only its own data folder."""


def sqlite(path: Path) -> dict[str, Any]:
    options = {
        # A deferred transaction that turns into a write fails at once when another writer is active.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # Without secure_delete, permanently deleted data would stay in the file's free pages.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
    return {"ENGINE": "yaoyao.core.sqlite", "NAME": path, "OPTIONS": options}


def postgres(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must look like postgresql://user:password@host:5432/name.")
    _expect_extra("postgres", "psycopg_pool", "DATABASE_URL")
    from yaoyao.core.postgres.watching import WatchfulConnection

    try:
        given = environ.Env.db_url_config(url)
    except ValueError:
        raise ImproperlyConfigured("DATABASE_URL is no valid URL. Write / as %2F and # as %23 in a password.") from None
    options = {
        "application_name": f"yaoyao {secrets.token_hex(4)}",
        "connect_timeout": CONNECT_SECONDS,
        "tcp_user_timeout": 10_000,
        # A process that is frozen in mid-transaction must not keep its locks.
        "options": f"-c idle_in_transaction_session_timeout={limits.lease_seconds * 1000 // 2}",
        **given.get("OPTIONS", {}),
        "pool": {
            "connection_class": WatchfulConnection,
            "min_size": 1,
            "max_size": limits.max_running_turns + limits.max_spare_turns + SPARE_CONNECTIONS,
            "timeout": 0.3,
            "reconnect_timeout": 1,
        },
    }
    return {
        **given,
        "ENGINE": "yaoyao.core.postgres",
        "CONN_MAX_AGE": 0,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": options,
    }


def redis_options(url: str) -> dict[str, Any]:
    if not url.startswith(("redis://", "rediss://")):
        raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0.")
    _expect_extra("redis", "channels_redis", "REDIS_URL")
    return {"socket_connect_timeout": CONNECT_SECONDS, "socket_timeout": CONNECT_SECONDS, "socket_keepalive": True}


def file_storage(place: str) -> dict[str, Any]:
    if "://" not in place:
        return {"BACKEND": "artifacts.storage.DurableStorage"}
    url = urlsplit(place)
    if url.scheme != "s3" or not url.netloc:
        raise ImproperlyConfigured("YAOYAO_FILES must be a folder, or look like s3://bucket/prefix.")
    _expect_extra("s3", "storages", "YAOYAO_FILES")
    from botocore.config import Config

    impatient = Config(connect_timeout=CONNECT_SECONDS, read_timeout=10, retries={"total_max_attempts": 2})
    options = {"bucket_name": url.netloc, "location": url.path.strip("/"), "max_memory_size": MB}
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {**options, "client_config": impatient}}


def _expect_extra(extra: str, module: str, variable: str) -> None:
    if not find_spec(module):
        raise ImproperlyConfigured(f"{variable} needs the extra `{extra}`. In a clone, run `make extras`.")


def email(url: str) -> dict[str, Any]:
    """Django's e-mail settings for a URL such as smtp+tls://user:password@mail.example.com:587."""
    scheme = urlsplit(url).scheme
    ports = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
    if scheme not in ports or not urlsplit(url).hostname:
        raise ImproperlyConfigured("YAOYAO_EMAIL_URL must be smtp://, smtp+tls:// or smtp+ssl://, followed by a host.")
    found = {name: value for name, value in environ.Env.email_url_config(url).items() if name.startswith("EMAIL_")}
    return {
        **found,
        "EMAIL_PORT": found["EMAIL_PORT"] or ports[scheme],
        "EMAIL_HOST_USER": found["EMAIL_HOST_USER"] or "",
    }
