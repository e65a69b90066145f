"""A folder as the zip that the server imports."""

import os
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from artifacts import ignores
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits


def as_upload(path: Path) -> tuple[str, bytes]:
    try:
        return (f"{path.resolve().name}.zip", _zipped(path)) if path.is_dir() else (path.name, path.read_bytes())
    except OSError as error:
        raise Invalid(f"Cannot read {error.filename}: {error.strerror}.") from None


def _zipped(folder: Path) -> bytes:
    files, size = [], 0
    for name in _walk(folder, "", ignores.Ignores({})):
        files.append(name)
        size += (folder / name).stat().st_size
        limits.enforce("max_topic_files", len(files), f"Too many files in {folder}")
        limits.enforce("max_unpacked_bytes", size, f"Too many bytes in {folder}")
    if not files:
        raise Invalid(f"{folder} holds no files, or only ones that its .gitignore leaves out.")
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in files:
            # The server takes off the one folder that holds everything.
            archive.write(folder / name, f"tree/{name}")
    return packed.getvalue()


def _walk(root: Path, prefix: str, ignored: ignores.Ignores) -> Iterator[str]:
    """Ignored files never leave this machine, and no link is followed."""
    if (rules := root / prefix / ignores.NAME).is_file():
        ignored.add(prefix + ignores.NAME, rules.read_bytes())
    for entry in sorted(os.scandir(root / prefix), key=lambda entry: entry.name):
        name, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if ignored.hides(name, is_folder=is_folder):
            continue
        if is_folder:
            yield from _walk(root, f"{name}/", ignored)
        elif entry.is_file(follow_symlinks=False):
            yield name
