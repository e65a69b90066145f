"""The data folder: the database, the files and the generated key."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

DATABASE = "yaoyao.sqlite3"


def location() -> Path:
    chosen = os.environ.get("YAOYAO_DATA_DIR")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("yaoyao", appauthor=False)


def create() -> Path:
    folder = location()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key() -> str:
    path = location() / "secret.key"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
