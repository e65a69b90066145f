"""The data folder: the database, the files and the generated key."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from filelock import FileLock
from platformdirs import user_data_path

DATABASE, FILES, KEY = "yaoyao.sqlite3", "files", "secret.key"


def location() -> Path:
    chosen = os.environ.get("YAOYAO_DATA_DIR")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("yaoyao", appauthor=False)


def create() -> Path:
    folder = location()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def holds_an_installation() -> bool:
    """Whether the environment variables point to an existing installation.

    This can be called before Django's settings create the data folder and a key.
    """
    if os.environ.get("DATABASE_URL", "").strip():
        return bool(os.environ.get("YAOYAO_SECRET_KEY")) or (location() / KEY).exists()
    return (location() / DATABASE).exists()


def secret_key() -> str:
    path = location() / KEY
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.stat().st_size:
            save_secret_key(secrets.token_urlsafe(50))
        return path.read_text().strip()


def save_secret_key(key: str) -> None:
    write_whole(location() / KEY, [key.encode()])


def write_whole(target: Path, chunks: Iterable[bytes]) -> None:
    with replacing(target) as part:
        part.writelines(chunks)


@contextmanager
def replacing(target: Path, scratch: Path | None = None) -> Iterator[IO[bytes]]:
    """Writes `target` atomically, as a file that only its owner can read. It is renamed once it is all on disk."""
    with tempfile.NamedTemporaryFile(dir=scratch or target.parent, suffix=".part", delete=False) as part:
        try:
            yield part
            part.flush()
            os.fsync(part.fileno())
            Path(part.name).replace(target)
        finally:
            Path(part.name).unlink(missing_ok=True)
    sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Flushes the folder to disk, so that a power cut cannot undo the creation or renaming of a file in it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
