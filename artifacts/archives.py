"""Imports a zip as a tree of files."""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO
from zipfile import ZipFile, ZipInfo

from django.core.files import File
from django.utils.translation import gettext as _

from artifacts import paths
from artifacts.formats import opening
from artifacts.formats.zips import expect_safe_to_read
from artifacts.ignores import ALREADY_FILTERED, hidden_among, is_ignore_file, tracked_in
from yaoyao.core.encodings import decode, encoding_of
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.process.isolation import isolated

# A larger zip can hold thousands of entries, and checking them here would slow every other request.
MAX_BYTES_CHECKED_IN_PROCESS = 64_000
_NAME_IS_UTF8 = 0x800
_WINDOWS_NAMES = ["gb18030", "big5hkscs", "cp932", "cp949", "cp866", "cp850"]
# File names hardly ever have these letters, but a short Chinese name in GBK often decodes to them as UTF-8.
_RARE_LETTERS = re.compile(
    "[\u0180-\u019f\u01a2-\u01ae\u0220-\u02b0\u0340-\u0385\u03d0-\u03ff\u0460-\u048f\u0500-\u052f]"
)
_GIT_INDEX = ".git/index"
# `git archive`, and so every download from a code host, puts the commit's id into the zip's comment.
_HOLDS_ONLY_TRACKED_FILES = re.compile(rb"[0-9a-f]{40}|[0-9a-f]{64}|" + ALREADY_FILTERED)


@dataclass(frozen=True)
class ZippedTree:
    """The files that a zip brings into a topic."""

    archive: ZipFile
    entries: dict[str, ZipInfo]
    """The zip's entries, by their path in the tree."""
    skipped: int
    """The number of entries that were ignored or were links."""
    folder: str = ""
    """The single top-level folder that held them all, and that their paths leave out."""

    @contextmanager
    def open(self, path: str) -> Iterator[File]:
        with self.archive.open(self.entries[path]) as content:
            file = File(content)
            file.size = self.entries[path].file_size
            yield file


def read_zip(name: str, file: IO[bytes]) -> ZippedTree:
    """Validates all the files that the zip would add, without storing any."""
    if file.seek(0, os.SEEK_END) <= MAX_BYTES_CHECKED_IN_PROCESS:
        return _checked(name, file)
    # A large zip's entry list alone can take 100 MB, so a child process makes a zip of only the wanted entries.
    with NamedTemporaryFile() as whole, NamedTemporaryFile() as wanted:
        file.seek(0)
        shutil.copyfileobj(file, whole)
        whole.flush()
        skipped, folder = isolated(_copy_wanted, name, whole.name, wanted.name)
        archive = ZipFile(wanted.name)
    return ZippedTree(archive, {entry.filename: entry for entry in archive.infolist()}, skipped, folder)


def _copy_wanted(name: str, source: str, target: str) -> tuple[int, str]:
    with Path(source).open("rb") as file, ZipFile(target, "w") as wanted:
        tree = _checked(name, file)
        for path in tree.entries:
            with tree.open(path) as content, wanted.open(path, "w") as copy:
                shutil.copyfileobj(content, copy)
    return tree.skipped, tree.folder


def _checked(name: str, file: IO[bytes]) -> ZippedTree:
    with opening(name, "a zip"):
        archive = ZipFile(file)
        everything, folder = _entries(name, archive)
        ignored = _ignored(name, archive, everything)
        entries = {
            path: entry
            for path, entry in everything.items()
            if not (stat.S_ISLNK(entry.external_attr >> 16) or path in ignored)
        }
        limits.enforce("max_topic_files", len(entries), _("Too many files in {name}").format(name=name))
        expect_safe_to_read(name, archive, entries.values())
    for path, entry in entries.items():
        limits.enforce("max_artifact_bytes", entry.file_size, _("Too many bytes in {path}").format(path=path))
    return ZippedTree(archive, entries, len(everything) - len(entries), folder)


def _ignored(name: str, archive: ZipFile, entries: dict[str, ZipInfo]) -> set[str]:
    """Returns the ignored paths. As in git, a .gitignore does not hide a file that the repository tracks."""
    if _HOLDS_ONLY_TRACKED_FILES.fullmatch(archive.comment):
        return {path for path in entries if ".git" in path.split("/")}
    rules = {path: entry for path, entry in entries.items() if is_ignore_file(path) and "/.git/" not in f"/{path}"}
    index = [entries[_GIT_INDEX]] if _GIT_INDEX in entries else []
    expect_safe_to_read(name, archive, [*rules.values(), *index])
    ignored = hidden_among(entries, {path: archive.read(entry) for path, entry in rules.items()})
    return ignored - tracked_in(BytesIO(archive.read(index[0]))) if index else ignored


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _entries(name: str, archive: ZipFile) -> tuple[dict[str, ZipInfo], str]:
    """Returns the entries by path, and any single top-level folder that holds them all, which the paths leave out."""
    entries = {}
    for entry, path in _named(archive):
        if path.startswith("/") or ".." in path.split("/") or path[1:3] == ":/":
            message = _("{name} has an entry that leaves its folder: {path}")
            raise Invalid(message.format(name=name, path=one_line(path, 80)))
        if not (path.endswith("/") or path.startswith("__MACOSX/") or path == ".DS_Store"):
            entries[paths.normalise(path)] = entry
    tops = {path.partition("/")[:2] for path in entries}
    folder, slash = tops.pop() if len(tops) == 1 else ("", "")
    if not slash:
        return entries, ""
    return {path.partition("/")[2]: entry for path, entry in entries.items()}, folder


def _named(archive: ZipFile) -> list[tuple[ZipInfo, str]]:
    """Pairs each entry with its decoded name.

    Windows and macOS write names in their own encoding without declaring it, and zipfile then assumes cp437.
    """
    entries = archive.infolist()
    unmarked = [entry for entry in entries if not entry.flag_bits & _NAME_IS_UTF8]
    listing = "\n".join(entry.filename for entry in unmarked).encode("cp437")
    candidates = _WINDOWS_NAMES if _is_utf8_by_chance(listing) else ["utf-8", *_WINDOWS_NAMES]
    names = decode(listing, encoding_of(listing, candidates)).split("\n")
    mended = dict(zip(unmarked, names, strict=True)) if len(names) == len(unmarked) else {}
    return [(entry, mended.get(entry, entry.filename).replace("\\", "/")) for entry in entries]


def _is_utf8_by_chance(listing: bytes) -> bool:
    return bool(_RARE_LETTERS.search(listing.decode(errors="ignore"))) and "\ufffd" not in decode(listing, "gb2312")
