import re
from collections.abc import Collection
from copy import copy
from functools import partial
from io import BytesIO
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from django.utils.translation import gettext as _

from artifacts.formats import Unfit
from yaoyao.core.limits import limits

_CHUNK_BYTES = 1024 * 1024
_IS_ENCRYPTED = 0x1
_TIMES = re.compile(rb"<(dcterms:(?:created|modified))\b.*?</\1>")


def open_zip(path: str, file: IO[bytes]) -> ZipFile:
    """An archive whose entries are safe to read whole."""
    archive = ZipFile(file)
    expect_safe_to_read(path, archive, archive.infolist())
    return archive


def expect_safe_to_read(path: str, archive: ZipFile, entries: Collection[ZipInfo]) -> None:
    unpacked = sum(entry.file_size for entry in entries)
    limits.enforce("max_unpacked_bytes", unpacked, _("{path} unpacks to too many bytes").format(path=path))
    for entry in entries:
        _expect_its_declared_size(archive, entry)


def _expect_its_declared_size(archive: ZipFile, entry: ZipInfo) -> None:
    """Checks an entry's real size in chunks.

    zipfile decompresses first, and only then truncates to the declared size. With methods other than deflate it cannot
    even decompress in chunks.
    """
    if entry.flag_bits & _IS_ENCRYPTED:
        raise Unfit(_("it is locked with a password"))
    if entry.compress_type not in {ZIP_STORED, ZIP_DEFLATED}:
        raise Unfit(_("it uses an unusual compression; make an ordinary zip"))
    longer = copy(entry)
    longer.file_size += 1
    with archive.open(longer) as content:
        if sum(map(len, iter(partial(content.read, _CHUNK_BYTES), b""))) != entry.file_size:
            raise Unfit(_("an entry is not of the size that it declares"))


def without_timestamps(saved: IO[bytes]) -> bytes:
    """Removes the timestamps from an Office file, so that the same content gives the same version."""
    packed = BytesIO()
    with ZipFile(saved) as source, ZipFile(packed, "w") as target:
        for name in source.namelist():
            content = _TIMES.sub(b"", source.read(name)) if name == "docProps/core.xml" else source.read(name)
            target.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return packed.getvalue()
