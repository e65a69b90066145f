"""A requirements text, within its limit. This needs no database."""

from django.core.files import File
from django.utils.translation import gettext as _

from artifacts import parsed
from artifacts.formats import text as formats
from yaoyao.core.limits import limits


def checked(text: str) -> str:
    _enforce(len(text))
    _enforce(len(text.encode()))
    return text


def read(name: str, file: File) -> str:
    limits.enforce("max_upload_bytes", file.size, _("Too many bytes in the file"))
    if formats.suffix_of(name) not in formats.BINARY_SUFFIXES:
        # No encoding takes more than twice the bytes of UTF-8, with its byte order mark.
        _enforce(file.size // 2 - 1)
    return checked(parsed.opening_text(name, file, limits.max_requirements_bytes + 1))


def _enforce(size: int) -> None:
    limits.enforce("max_requirements_bytes", size, _("Too many bytes of text in the requirements"))
