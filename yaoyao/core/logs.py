"""Log lines, as text or JSON, with the ids of the work that they belong to and without secrets."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import unquote

from django.conf import settings
from pythonjsonlogger.json import JsonFormatter

from yaoyao.core.outages import is_outage

HIDDEN = "[hidden]"
MIN_SECRET_LENGTH = 8
"""A shorter secret would also match ordinary words."""

_SECRET_NAME = re.compile(r"(KEY|SECRET|TOKEN|PASSWORD)$")
_IN_A_URL = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_AFTER_A_MARK = re.compile(r"(/(?:setup|join|inputs|account/email|password/reset/\d+)/|Bearer )[\w:.~+=-]{16,}")

_ids: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("log_ids", default=())
_secrets: set[str] = set()


@contextmanager
def about(**ids: object) -> Iterator[None]:
    token = _ids.set((*_ids.get(), *((name, str(value)) for name, value in ids.items() if value)))
    try:
        yield
    finally:
        _ids.reset(token)


def register_secret(secret: str) -> str:
    """Registers a secret to be removed from logs, because libraries and services may echo it in an error."""
    if len(secret) >= MIN_SECRET_LENGTH:
        _secrets.add(secret)
    return secret


def scrubbed(text: str) -> str:
    known = {*_secrets, settings.SECRET_KEY}
    for name, value in os.environ.items():
        known.update([value] if _SECRET_NAME.search(name) else map(unquote, _IN_A_URL.findall(value)))
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, HIDDEN)
    return _AFTER_A_MARK.sub(rf"\1{HIDDEN}", _IN_A_URL.sub(f"://{HIDDEN}@", text))


class Tidy(logging.Filter):
    """Adds the context ids to a log record, removes secrets, and logs an outage as one line without a traceback."""

    def filter(self, record: logging.LogRecord) -> bool:
        message, error = record.getMessage(), record.exc_info and record.exc_info[1]
        if error and is_outage(error):
            message = f"{message} ({type(error).__name__}: {' '.join(str(error).split())})"
        elif record.exc_info and error:
            record.exc_text = scrubbed(logging.Formatter().formatException(record.exc_info))
        record.msg, record.args, record.exc_info = scrubbed(message), (), None
        record.ids = dict(_ids.get())
        return True


class Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        ids = "".join(f" {name}={value}" for name, value in getattr(record, "ids", {}).items())
        message = record.message.replace("\n", "\\n")
        return f"{self.formatTime(record)} {record.levelname} {record.name}: {message}{ids}"


class Json(JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
        super().__init__(["levelname", "name", "message"], rename_fields=names, timestamp="time")

    def process_log_record(self, log_data: dict) -> dict:
        # Other fields are dropped, because libraries attach whole requests and task arguments to their records.
        kept = ("time", "level", "logger", "message", "traceback")
        return {**{name: log_data[name] for name in kept if name in log_data}, **log_data.get("ids", {})}
