"""File contents, stored under their hash."""

import errno
import hashlib
import json
import logging
import os
import re
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from io import BufferedReader
from pathlib import Path
from typing import IO

from django.core.cache import cache
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts.models import Artifact
from yaoyao.core import datadir
from yaoyao.core.limits import limits
from yaoyao.core.outages import StorageUnavailable, ignore_outage
from yaoyao.process import heartbeat

logger = logging.getLogger(__name__)

GRACE = timedelta(hours=6)
"""How long unreferenced bytes are kept. Bytes are stored before their row is, and a backup may still read them."""
REUSE_SECONDS = 600
"""How long it may take from storing bytes to committing the row that names them."""
LOCK_SECONDS = 30
OWNERS = "owners"
"""The folder with a marker file for each database that uses this storage.

Each file lists the orphans and when they were first seen.
"""

DERIVED = "derived"
_MISSING = gettext_lazy("The server's files folder is missing. An admin must mount it, or correct YAOYAO_FILES.")
_NOT_WRITABLE = gettext_lazy("The server may not write to its files folder. An admin must give it that permission.")
_NOT_READABLE = gettext_lazy("The server may not read its files folder. An admin must give it that permission.")
_OURS = re.compile(r"[0-9a-f]{2}/([0-9a-f]{64}|\w+\.part)")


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
    """Stores the content.

    Call this before the transaction that refers to the blob, so that no row points at missing bytes.
    """
    limits.enforce("max_artifact_bytes", content.size, _("Too many bytes in the file"))
    blob = Blob.of(content)
    if stored(blob.sha256) is None:
        put(blob.sha256, content)
    return blob


def put(sha256: str, content: File) -> None:
    default_storage.save(name_of(sha256), content)


def stored(sha256: str) -> Blob | None:
    """Returns the blob if it is stored.

    The caller is about to refer to it in a row, so it is protected from `remove`.
    """
    with ignore_outage("The note of a reused file"), _locked(sha256):
        cache.set(_reuse_key(sha256), timezone.now(), REUSE_SECONDS)
    return Blob(sha256, default_storage.size(name_of(sha256))) if _is_safe_to_name(sha256) else None


def remove(last_named: Mapping[str, datetime], still_named: Container[str], owner: str) -> None:
    """Removes the bytes of deleted rows now.

    `last_named` has the time of the newest such row for each hash. Bytes that were stored again since then may be about
    to get a row, and are left to `remove_orphans`.
    """
    if other_marks(owner):
        return
    for sha256, named_at in last_named.items():
        with _locked(sha256):
            if cache.get(_reuse_key(sha256), named_at) <= named_at:
                cache.delete(_reuse_key(sha256))
                if sha256 not in still_named:
                    default_storage.delete(name_of(sha256))
                    _remove_derived(sha256)


@contextmanager
def _locked(sha256: str) -> Iterator[None]:
    """Locks a blob, so that no upload reuses its bytes between the check that they are unused and their removal."""
    key = f"blob-lock:{sha256}"
    while not cache.add(key, True, LOCK_SECONDS):
        time.sleep(0.01)
    try:
        yield
    finally:
        cache.delete(key)


def _reuse_key(sha256: str) -> str:
    return f"reused:{sha256}"


def open_blob(sha256: str) -> File:
    file = default_storage.open(name_of(sha256))
    # S3 fetches on first use. If that failed inside a parser, the parser would report a damaged file.
    file.seek(0)
    return file


def location_of(file: IO[bytes]) -> str | None:
    """Returns the path of an open stored file, or None if the storage is not a folder on this machine."""
    is_stored = (
        isinstance(file, File) and isinstance(file.file, BufferedReader) and isinstance(default_storage, DurableStorage)
    )
    return str(file.name) if is_stored and Path(file.name).is_relative_to(default_storage.path("")) else None


def open_derived(sha256: str, name: str) -> File | None:
    """Opens a file that `keep_derived` saved, or returns None."""
    try:
        return default_storage.open(f"{DERIVED}/{sha256}/{name}")
    except FileNotFoundError:
        return None


def keep_derived(sha256: str, name: str, location: str) -> None:
    """Caches a file that was derived from a blob. It can be made again, so backups skip it and an outage is ignored."""
    with ignore_outage("Keeping a parsed file"), Path(location).open("rb") as file:
        default_storage.save(f"{DERIVED}/{sha256}/{name}", File(file))
        if not default_storage.exists(name_of(sha256)):
            _remove_derived(sha256)


def _remove_derived(sha256: str) -> None:
    with suppress(OSError):
        for name in default_storage.listdir(folder := f"{DERIVED}/{sha256}")[1]:
            default_storage.delete(f"{folder}/{name}")
        default_storage.delete(folder)


def remove_orphans(named: Container[str], owner: str) -> None:
    """Removes stored bytes that no row refers to, unless another database also uses the storage.

    To a second database, as after a wrong DATABASE_URL, all the files of the first would look like orphans.
    """
    mark, now = f"{OWNERS}/{owner}", time.time()
    if not default_storage.exists(mark):
        default_storage.save(mark, ContentFile(b""))
    if others := other_marks(owner):
        logger.warning("No orphaned files are removed while other databases use the storage: %s", ", ".join(others))
        return
    with default_storage.open(mark) as file:
        earlier = json.loads(file.read() or "{}")
    orphans = {path: earlier.get(path, now) for path in _all_stored() if path.partition("/")[2] not in named}
    default_storage.save(mark, ContentFile(json.dumps(orphans).encode()))
    for path, since in orphans.items():
        heartbeat.beat()
        with suppress(FileNotFoundError):  # Another worker removed it first.
            if now - since > GRACE.total_seconds() and _age(path) > GRACE:
                default_storage.delete(path)
                _remove_derived(path.partition("/")[2])


def _all_stored() -> Iterator[str]:
    for folder in default_storage.listdir("")[0]:
        heartbeat.beat()
        yield from filter(_OURS.fullmatch, (f"{folder}/{name}" for name in default_storage.listdir(folder)[1]))


def other_marks(owner: str) -> list[str]:
    try:
        marks = default_storage.listdir(OWNERS)[1]
    except FileNotFoundError:
        return []
    return [f"{OWNERS}/{name}" for name in marks if name != owner and not name.endswith(".part")]


def make_folder() -> None:
    """Creates the storage folder, but only while the database has no files.

    After that, a missing folder means an unmounted volume or a mistyped setting.
    """
    if isinstance(default_storage, DurableStorage) and not Artifact.objects.exists():
        Path(default_storage.location).mkdir(parents=True, exist_ok=True)


def expect_usable() -> None:
    """Raise an outage if files could not be stored now."""
    if isinstance(default_storage, DurableStorage):
        default_storage.expect_usable()
    else:
        default_storage.exists(OWNERS)


def name_of(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


def _is_safe_to_name(sha256: str) -> bool:
    """Whether the stored bytes can be reused.

    Old bytes may be an orphan that is about to be removed, so they are written again.
    """
    return default_storage.exists(name_of(sha256)) and _age(name_of(sha256)) < GRACE / 2


def _age(name: str) -> timedelta:
    return timezone.now() - default_storage.get_modified_time(name)


class DurableStorage(FileSystemStorage):
    """Writes files atomically, because a crash must not leave half of a file under its hash."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def expect_usable(self) -> None:
        self._expect_present()
        if not os.access(self.location, os.W_OK, effective_ids=True):
            raise StorageUnavailable(_NOT_WRITABLE)

    def _expect_present(self) -> None:
        if not Path(self.location).is_dir():
            raise StorageUnavailable(_MISSING)

    def _open(self, name: str, mode: str = "rb") -> File:
        try:
            return super()._open(name, mode)  # type: ignore[misc, no-any-return]
        except (FileNotFoundError, NotADirectoryError):
            self._expect_present()
            raise
        except PermissionError as error:
            raise StorageUnavailable(_NOT_READABLE) from error

    def _save(self, name: str, content: File) -> str:
        self._expect_present()
        target = Path(self.path(name))
        try:
            if not target.parent.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                datadir.sync_folder(target.parent.parent)
            datadir.write_whole(target, content.chunks())
        except OSError as error:
            if error.errno in {errno.EACCES, errno.EPERM, errno.EROFS}:
                raise StorageUnavailable(_NOT_WRITABLE) from error
            raise
        return name
