"""Parsing a file of any size. A child process parses a large one, which would hold up every thread."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, TypeVar

from artifacts.formats import text
from yaoyao.core.isolation import isolated, start_clock
from yaoyao.core.limits import MB

T = TypeVar("T")
LARGE_BYTES = MB


def parsed(parse: Callable[..., T], path: str, file: IO[bytes], size_bytes: int, *arguments: Any) -> T:
    """`parse` takes the path, the file and the arguments. Its module must be importable without a database."""
    # Documents are compressed, and slow to parse.
    if size_bytes * (10 if text.suffix_of(path) in text.READERS else 1) <= LARGE_BYTES:
        return parse(path, file, *arguments)
    with NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        result: T = isolated(_from_copy, parse, path, copy.name, *arguments)
        return result


def opening_text(path: str, file: IO[bytes], size_bytes: int, length: int) -> str:
    """At most `length` characters."""
    return parsed(_opening, path, file, size_bytes, length)


def _opening(path: str, file: IO[bytes], length: int) -> str:
    return text.read_opening(path, file, length)[:length]


def _from_copy(parse: Callable[..., T], path: str, location: str, *arguments: Any) -> T:
    start_clock(times=12)
    with Path(location).open("rb") as file:
        return parse(path, file, *arguments)
