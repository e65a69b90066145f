"""Chooses the reader for a file, and reads plain text."""

from importlib import import_module
from io import BytesIO
from pathlib import PurePosixPath
from typing import IO

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from artifacts.formats import Unreadable
from artifacts.formats.content import Content, note
from yaoyao.core import encodings
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import MB
from yaoyao.core.text import one_line, storable

WORKBOOK_SUFFIXES = frozenset({".ods", ".xls", ".xlsb", ".xlsm", ".xlsx"})
EDITABLE_WORKBOOKS = frozenset({".xlsm", ".xlsx"})
READERS = {".docx": "word", ".pdf": "pdf", ".pptx": "slides", **dict.fromkeys(WORKBOOK_SUFFIXES, "workbooks")}
IMAGE_SUFFIXES = frozenset({".gif", ".jpeg", ".jpg", ".png", ".webp"})
BINARY_SUFFIXES = frozenset(
    {*READERS, *IMAGE_SUFFIXES, ".7z", ".doc", ".gz", ".mp3", ".mp4", ".odp", ".odt", ".ppt", ".tar", ".wav", ".zip"}
)
# fmt: off
SOURCE_SUFFIXES = frozenset({
    ".c", ".cc", ".cpp", ".cs", ".css", ".dart", ".diff", ".ex", ".go", ".h", ".hpp", ".hs", ".html", ".java", ".js",
    ".jsx", ".kt", ".lua", ".m", ".mjs", ".patch", ".php", ".pl", ".ps1", ".py", ".r", ".rb", ".rs", ".scala", ".sh",
    ".sql", ".svelte", ".swift", ".tf", ".ts", ".tsx", ".vue", ".zig",
})
# fmt: on
_READ_INSTEAD = {".doc": ".docx", ".odt": ".docx", ".ppt": ".pptx", ".odp": ".pptx"}


class NotText(Unreadable):
    code = "not_text"


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def read(path: str, file: IO[bytes], encoding: str = "") -> Content:
    """Reads a file's content.

    For a suffix in READERS, call this in a child process: those libraries can crash, and are not thread-safe.
    """
    suffix = suffix_of(path)
    if reader := READERS.get(suffix):
        content: Content = import_module(f"artifacts.formats.{reader}.reading").read(path, file)
        content.text = storable(content.text).replace("\r", "\n")
        return content
    if suffix in _READ_INSTEAD:
        raise NotText(
            _("{path} cannot be read here. Save it as {other}").format(path=path, other=_READ_INSTEAD[suffix])
        )
    data = b"\0" if suffix in BINARY_SUFFIXES else file.read()
    used = encoding or encodings.encoding_of(data)
    text = decoded(data, used)
    if "\0" in text or suffix in BINARY_SUFFIXES:
        raise NotText(_("{path} holds no text that can be read here").format(path=path))
    content = Content(tidy(text))
    if used != encodings.UTF_8 and not encoding:
        message = gettext_noop(
            "It is not UTF-8, and was read as {encoding}. If it looks garbled, name another encoding."
        )
        content.notes.append(note(message, encoding=encodings.NAMES.get(used, used)))
    if (damage := content.text.find("\ufffd")) >= 0:
        message = gettext_noop("Damaged characters read as �: {count}, the first in line {line}.")
        content.notes.append(note(message, count=text.count("\ufffd"), line=content.text.count("\n", 0, damage) + 1))
    return content


def read_opening(path: str, file: IO[bytes], length: int, encoding: str = "") -> Content:
    """Returns up to `length` characters of a plain text, and reads only as much more as encoding detection needs."""
    content = read(path, BytesIO(file.read(4 * length + MB)), encoding)
    content.text = content.text[:length]
    return content


def decoded(data: bytes, encoding: str) -> str:
    try:
        return encodings.decode(data, encoding)
    except (LookupError, ValueError):
        message = _("There is no encoding “{name}”. Give one such as utf-8, gbk, big5, shift_jis or cp1250.")
        raise Invalid(message.format(name=one_line(encoding, 40))) from None


def tidy(text: str) -> str:
    return storable(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
