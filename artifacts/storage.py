"""File contents, stored under their hash."""

import hashlib
import os
import tempfile
from collections.abc import Container
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.utils import timezone
from django.utils.translation import gettext as _

from yaoyao.core.limits import limits

GRACE = timedelta(hours=6)
"""How long bytes that no row names are kept, since they are stored before their row is."""


@dataclass(frozen=True)
class Blob:
    sha256: str
    size_bytes: int

    @classmethod
    def of(cls, content: File) -> "Blob":
        digest = hashlib.sha256()
        for chunk in content.chunks():
            digest.update(chunk)
        return cls(digest.hexdigest(), content.size)


def store(content: File) -> Blob:
    """Do this before the transaction that names the blob, so that no row points at missing bytes."""
    limits.enforce("max_artifact_bytes", content.size, _("Too many bytes in the file"))
    blob = Blob.of(content)
    if not _is_safe_to_name(blob.sha256):
        default_storage.save(_name(blob.sha256), content)
    return blob


def stored(sha256: str) -> Blob | None:
    return Blob(sha256, default_storage.size(_name(sha256))) if _is_safe_to_name(sha256) else None


def open_blob(sha256: str) -> File:
    return default_storage.open(_name(sha256))


def remove_orphans(named: Container[str]) -> None:
    for folder in default_storage.listdir("")[0] if default_storage.exists("") else []:
        for name in default_storage.listdir(folder)[1]:
            if name not in named and _age(f"{folder}/{name}") > GRACE:
                default_storage.delete(f"{folder}/{name}")


def _is_safe_to_name(sha256: str) -> bool:
    """Old bytes may be an orphan that is about to go, so they are written anew."""
    return default_storage.exists(_name(sha256)) and _age(_name(sha256)) < GRACE / 2


def _age(name: str) -> timedelta:
    return timezone.now() - default_storage.get_modified_time(name)


def _name(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


class DurableStorage(FileSystemStorage):
    """Writes a file whole or not at all: a crash must not leave half of one under its hash."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=target.parent, suffix=".part", delete=False) as part:
            part.writelines(content.chunks())
            part.flush()
            os.fsync(part.fileno())
        Path(part.name).replace(target)
        return name
