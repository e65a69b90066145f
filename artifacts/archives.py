"""A zip, taken in as a tree of files."""

import stat
from dataclasses import dataclass
from typing import IO
from zipfile import ZipFile, ZipInfo

from django.core.files.base import ContentFile
from django.utils.translation import gettext as _

from artifacts import paths
from artifacts.formats import opening
from artifacts.formats.zips import open_zip
from artifacts.ignores import hidden_among, is_ignore_file
from artifacts.storage import Blob, store
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import decode, one_line

_NAME_IS_UTF8 = 0x800


@dataclass(frozen=True)
class Unpacked:
    files: dict[str, Blob]
    skipped: int
    """Ignored files, and links."""


def unpack(name: str, file: IO[bytes]) -> Unpacked:
    with opening(name, "a zip"):
        archive = open_zip(name, file)
        entries = _entries(name, archive)
        hidden = hidden_among(entries, {path: archive.read(entries[path]) for path in entries if is_ignore_file(path)})
        wanted = {
            path: entry
            for path, entry in entries.items()
            if not (stat.S_ISLNK(entry.external_attr >> 16) or path in hidden)
        }
        limits.enforce("max_topic_files", len(wanted), _("Too many files in {name}").format(name=name))
        files = {path: store(ContentFile(archive.read(entry))) for path, entry in wanted.items()}
    return Unpacked(files, len(entries) - len(files))


def _entries(name: str, archive: ZipFile) -> dict[str, ZipInfo]:
    """By path, without the one folder that holds them all."""
    entries = {}
    for entry, path in _named(archive):
        if path.startswith("/") or ".." in path.split("/") or path[1:3] == ":/":
            message = _("{name} has an entry that leaves its folder: {path}")
            raise Invalid(message.format(name=name, path=one_line(path, 80)))
        if not (path.endswith("/") or path.startswith("__MACOSX/") or path == ".DS_Store"):
            entries[paths.normalise(path)] = entry
    tops = {path.partition("/")[:2] for path in entries}
    is_wrapped = len(tops) == 1 and tops.pop()[1] == "/"
    return {path.partition("/")[2]: entry for path, entry in entries.items()} if is_wrapped else entries


def _named(archive: ZipFile) -> list[tuple[ZipInfo, str]]:
    """Windows and macOS write names in their own encoding and do not say so. zipfile then assumes cp437."""
    entries = archive.infolist()
    unmarked = [entry for entry in entries if not entry.flag_bits & _NAME_IS_UTF8]
    names = (decode("\n".join(entry.filename for entry in unmarked).encode("cp437")) or "").split("\n")
    mended = dict(zip(unmarked, names, strict=True)) if len(names) == len(unmarked) else {}
    return [(entry, mended.get(entry, entry.filename).replace("\\", "/")) for entry in entries]
