"""The text in a file, by its type."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePosixPath
from typing import IO

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable
from yaoyao.core import pulse
from yaoyao.core.text import decode, storable

READERS = {".docx": "word", ".pdf": "pdf", ".xlsx": "excel"}
IMAGE_SUFFIXES = frozenset({".gif", ".jpeg", ".jpg", ".png", ".webp"})
# fmt: off
BINARY_SUFFIXES = frozenset({
    ".7z", ".doc", ".docx", ".gif", ".gz", ".jpeg", ".jpg", ".mp3", ".mp4", ".pdf", ".png", ".ppt", ".pptx",
    ".tar", ".wav", ".webp", ".xls", ".xlsx", ".zip",
})
# fmt: on


class NotText(Unreadable):
    code = "not_text"


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def read(path: str, file: IO[bytes]) -> Iterator[str]:
    """In pieces, so that a reader who has had enough of a long document can stop."""
    if reader := READERS.get(suffix_of(path)):
        for piece in import_module(f"artifacts.formats.{reader}").read(path, file):
            pulse.beat()
            yield tidy(piece)
        return
    text = None if suffix_of(path) in BINARY_SUFFIXES else decode(file.read())
    if text is None or "\0" in text:
        raise NotText(_("{path} holds no text that can be read here").format(path=path))
    yield tidy(text)


def read_opening(path: str, file: IO[bytes], length: int) -> str:
    """At least this much, if there is so much. A long PDF is read no further."""
    pieces = []
    for piece in read(path, file):
        pieces.append(piece)
        if (length := length - len(piece)) <= 0:
            break
    return "".join(pieces)


def tidy(text: str) -> str:
    return storable(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
