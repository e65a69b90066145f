"""Packs a folder into a zip for the server to import."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from artifacts import ignores
from artifacts.formats import patches
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits


def as_upload(path: Path) -> tuple[str, bytes]:
    try:
        return (f"{path.resolve().name}.zip", _zipped(path)) if path.is_dir() else (path.name, path.read_bytes())
    except OSError as error:
        raise Invalid(f"Cannot read {error.filename}: {error.strerror}.") from None


def how_to_apply(patch: Path, folder: Path | None) -> str:
    if folder is None:
        return f"{patches.apply_command(str(patch.resolve()))}   # in the folder that you gave"
    prefix = _place_in_repository(folder)[1]
    directory = [f"--directory={prefix}"] if prefix else []
    return shlex.join(["git", "-C", str(folder), "apply", *directory, str(patch.resolve())])


def _zipped(folder: Path) -> bytes:
    files, size = [], 0
    for file in _files_in(folder.resolve()):
        files.append(file)
        size += file.stat().st_size
        limits.enforce("max_topic_files", len(files), f"Too many files in {folder}")
        limits.enforce("max_unpacked_bytes", size, f"Too many bytes in {folder}")
    if not files:
        raise Invalid(f"{folder} holds no files, or only ones that its .gitignore leaves out.")
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = ignores.ALREADY_FILTERED
        for file in files:
            # The server strips the single top-level folder.
            archive.write(file, "tree" / file.relative_to(folder.resolve()))
    return packed.getvalue()


def _place_in_repository(folder: Path) -> tuple[Path, str]:
    """Returns the repository's root, and the folder's path in it with a trailing slash."""
    folder = folder.resolve()
    root = next((one for one in [folder, *folder.parents] if (one / ".git").exists()), folder)
    return root, "".join(f"{part}/" for part in folder.relative_to(root).parts)


def _files_in(folder: Path) -> Iterator[Path]:
    root, prefix = _place_in_repository(folder)
    above = (parent / ignores.NAME for parent in Path(prefix).parents)
    ignored = ignores.Ignores(
        {file.as_posix(): (root / file).read_bytes() for file in above if (root / file).is_file()}
    )
    if prefix and ignored.hides(prefix, is_folder=True):
        # The user named this folder, so it is included even though its repository ignores it.
        yield from _walk(folder, "", ignores.Ignores({}))
        return
    yield from _walk(root, prefix, ignored)
    for name in sorted(_tracked(root)):
        file = root / name
        if name.startswith(prefix) and ignored.hides(name) and file.is_file() and file.resolve() == file:
            yield file


def _tracked(root: Path) -> set[str]:
    from dulwich.errors import NotGitRepository
    from dulwich.repo import Repo

    with suppress(NotGitRepository, FileNotFoundError), Repo(str(root)) as repository:
        return ignores.tracked_in(BytesIO(Path(repository.index_path()).read_bytes()))
    return set()


def _walk(root: Path, prefix: str, ignored: ignores.Ignores) -> Iterator[Path]:
    """Yields the files to upload. Ignored files never leave this machine, and symlinks are not followed."""
    if (rules := root / prefix / ignores.NAME).is_file():
        ignored.add(prefix + ignores.NAME, rules.read_bytes())
    for entry in sorted(os.scandir(root / prefix), key=lambda entry: entry.name):
        name, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if ignored.hides(name, is_folder=is_folder):
            continue
        if is_folder:
            yield from _walk(root, f"{name}/", ignored)
        elif entry.is_file(follow_symlinks=False):
            yield root / name
