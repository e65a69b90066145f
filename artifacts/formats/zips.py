from typing import IO
from zipfile import ZipFile

from django.utils.translation import gettext as _

from yaoyao.core.limits import limits


def open_zip(path: str, file: IO[bytes]) -> ZipFile:
    """zipfile never reads an entry past its declared size, so the declared sizes bound what can be unpacked."""
    archive = ZipFile(file)
    unpacked = sum(entry.file_size for entry in archive.infolist())
    limits.enforce("max_unpacked_bytes", unpacked, _("{path} unpacks to too many bytes").format(path=path))
    return archive
