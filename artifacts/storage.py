"""File contents, stored under their hash."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.utils.translation import gettext as _

from yaoyao.core.limits import limits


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
    if not default_storage.exists(_name(blob.sha256)):
        default_storage.save(_name(blob.sha256), content)
    return blob


def stored(sha256: str) -> Blob | None:
    return Blob(sha256, default_storage.size(_name(sha256))) if default_storage.exists(_name(sha256)) else None


def open_blob(sha256: str) -> File:
    return default_storage.open(_name(sha256))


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
