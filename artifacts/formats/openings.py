"""The opening text of a file of any size. A child process parses a large one, which would hold up every thread."""

import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from artifacts.formats import text
from yaoyao.core.isolation import isolated, start_clock
from yaoyao.core.limits import MB

LARGE_BYTES = MB


def opening_text(path: str, file: IO[bytes], size_bytes: int, length: int) -> str:
    """At most `length` characters."""
    # Documents are compressed, and slow to parse.
    if size_bytes * (10 if text.suffix_of(path) in text.READERS else 1) <= LARGE_BYTES:
        return text.read_opening(path, file, length)[:length]
    with NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        return isolated(_from_copy, path, copy.name, length)


def _from_copy(path: str, location: str, length: int) -> str:
    start_clock(times=12)
    with Path(location).open("rb") as file:
        return text.read_opening(path, file, length)[:length]
