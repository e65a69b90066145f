"""The backup format, for any kind of server: a zip of an embedded server's data folder, with a manifest."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError

from artifacts.storage import name_of
from yaoyao.core import datadir
from yaoyao.core.errors import Invalid
from yaoyao.core.outages import is_outage

FORMAT = 1
MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format: int
    made_at: datetime
    installation: str = ""
    """An id that is the same in every backup of one server. The first release did not write it."""
    sha256: dict[str, str]
    """The hash of every other entry in the archive."""
    lost: list[str] = []
    """The hashes of the files that were already missing or damaged on the server."""


class Damaged(Invalid):
    message = "This backup is damaged, or is no backup of Yaoyao: {why}. Nothing was changed."


def entry_of(sha256: str) -> str:
    return f"{datadir.FILES}/{name_of(sha256)}"


def add(archive: ZipFile, name: str, content: IO[bytes]) -> str:
    """Adds an entry to the archive, and returns its SHA-256 hash."""
    digest = hashlib.sha256()
    with archive.open(name, "w", force_zip64=True) as entry:
        while chunk := content.read(1 << 20):
            digest.update(chunk)
            entry.write(chunk)
    return digest.hexdigest()


@contextmanager
def verified(file: IO[bytes]) -> Iterator[tuple[ZipFile, Manifest]]:
    """Opens a backup, after reading every byte and checking it against the manifest."""
    try:
        archive = ZipFile(file)
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        if manifest.format > FORMAT:
            raise Invalid("This backup is from a later release of Yaoyao. Nothing was changed.")
        for name in {datadir.DATABASE, datadir.KEY, *manifest.sha256}:
            with archive.open(name) as entry:
                if hashlib.file_digest(entry, "sha256").hexdigest() != manifest.sha256.get(name):  # type: ignore[call-overload]
                    raise Damaged(why=f"{name} does not match its hash")
    except ValidationError:
        raise Damaged(why=f"{MANIFEST} cannot be read") from None
    except (BadZipFile, KeyError, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
        if is_outage(error):
            raise
        why = error.args[0] if isinstance(error, KeyError) else str(error)
        raise Damaged(why=why or "it is cut off") from None
    with archive:
        yield archive, manifest
