from collections.abc import Iterator
from typing import IO

from django.utils.translation import gettext as _
from pypdf import PdfReader

from artifacts.formats import NoTextLayer, Unreadable, opening


def read(path: str, file: IO[bytes]) -> Iterator[str]:
    has_text = False
    with opening(path, "PDF"):
        reader = PdfReader(file)
        if reader.is_encrypted and not reader.decrypt(""):
            raise Unreadable(_("{path} is locked with a password. Save a copy without one").format(path=path))
        for page in reader.pages:
            text = page.extract_text()
            has_text = has_text or bool(text.strip())
            yield f"{text.rstrip()}\n"
    if not has_text:
        raise NoTextLayer(_("{path} has no text in it. If it is a scan, run it through OCR first").format(path=path))


def count_pages(path: str, file: IO[bytes]) -> int:
    with opening(path, "PDF"):
        return len(PdfReader(file).pages)
