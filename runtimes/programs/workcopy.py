"""A topic's files, laid out in a folder for a program.

The program can swap any name there for a link while the server is at work in it. So every name is opened relative to
its folder's descriptor, and no link is followed.
"""

import os
import posixpath
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from django.core.files import File
from django.utils.translation import gettext as _

from artifacts import ignores, paths
from artifacts.models import Artifact
from artifacts.storage import Blob, open_blob, store
from yaoyao.core.limits import MB, limits
from yaoyao.core.outages import is_outage
from yaoyao.core.text import storable
from yaoyao.process import heartbeat

MAX_DEPTH = 100
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class WorkCopy:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._hashes: dict[str, str] = {}
        """What the server last knew to be at each path."""
        self._untouched: dict[str, tuple[int, ...]] = {}
        self._versions: set[object] = set()
        self._reported: set[str] = set()

    def lay_out(self, versions: Iterable[Artifact]) -> None:
        """Write these versions into the folder, skipping any that were written there before."""
        for artifact in versions:
            if artifact.id not in self._versions:
                heartbeat.beat()
                self._versions.add(artifact.id)
                if self._hashes.get(artifact.path, "") != artifact.sha256:
                    try:
                        self._put(artifact)
                    except OSError as error:
                        # If the program has put a folder or a link in the way, it still has read_file.
                        if is_outage(error):
                            raise

    def changes(self) -> tuple[dict[str, Blob | None], list[str]]:
        """The files changed since the last check (None if deleted), and why other changes cannot be kept."""
        found = dict(self._walk())
        rules = {path: self._opening(path) for path in found if ignores.is_ignore_file(path)}
        hidden = ignores.hidden_among(found.keys() - self._hashes.keys(), rules)
        gone = {path for path in self._hashes.keys() - found.keys() if ignores.ALWAYS.isdisjoint(path.split("/")[:-1])}
        changes: dict[str, Blob | None] = dict.fromkeys(gone)
        refused = []
        for path in sorted(found.keys() - hidden):
            heartbeat.beat()
            if _signature(found[path]) == self._untouched.get(path):
                continue
            if why := _objection(path, found[path]):
                refused.append(why)
            elif (blob := self._stored(path)) and blob.sha256 != self._hashes.get(path):
                changes[path] = blob
                limits.enforce("max_command_files", len(changes), _("It changed too many files"))
        limits.enforce("max_command_files", len(changes), _("It changed too many files"))

        self._hashes = {path: sha256 for path, sha256 in self._hashes.items() if path not in gone}
        self._hashes |= {path: blob.sha256 for path, blob in changes.items() if blob}
        news = [why for why in refused if why not in self._reported]
        self._reported.update(news)
        return changes, news

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        def fail(error: OSError) -> None:
            # The files of a folder that cannot be read were not deleted.
            if not isinstance(error, FileNotFoundError):
                raise error

        for folder, subfolders, names, descriptor in _folders_in(self.root, fail):
            heartbeat.beat()
            subfolders[:] = set(subfolders) - ignores.ALWAYS
            for name in [*names, *subfolders]:
                with suppress(FileNotFoundError):
                    facts = os.lstat(name, dir_fd=descriptor)
                    if not stat.S_ISDIR(facts.st_mode):
                        yield Path(folder, name).relative_to(self.root).as_posix(), facts

    def _put(self, artifact: Artifact) -> None:
        with self._folder_of(artifact.path, make=True) as (folder, name):
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
            self._hashes.pop(artifact.path, None)
            if artifact.deleted:
                return
            with open_blob(artifact.sha256) as content, ExitStack() as unless_whole:
                # A tree keeps no modes, so a script is known by its first line.
                mode = 0o755 if content.read(2) == b"#!" else 0o644
                with os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb") as file:
                    # A half-written file would be mistaken for the program's edit.
                    unless_whole.callback(os.unlink, name, dir_fd=folder)
                    file.writelines(content.chunks())
                    file.flush()
                    self._hand_over(file.fileno())
                    # Set the modification time in the past, so that even a change within the same clock tick is
                    # detected.
                    os.utime(file.fileno(), (artifact.created_at.timestamp() - 1,) * 2)
                    self._untouched[artifact.path] = _signature(os.fstat(file.fileno()))
                unless_whole.pop_all()
            self._hashes[artifact.path] = artifact.sha256

    def _stored(self, path: str) -> Blob | None:
        # Store from a copy, since the program may keep writing between the hashing and the saving.
        with suppress(FileNotFoundError), self._open(path) as file, TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            return store(File(copy))
        return None

    def _opening(self, path: str) -> bytes:
        with suppress(OSError), self._open(path) as file:
            return file.read(MB) or b""
        return b""

    def _open(self, path: str) -> IO[bytes]:
        with self._folder_of(path) as (folder, name):
            return os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")

    @contextmanager
    def _folder_of(self, path: str, *, make: bool = False) -> Iterator[tuple[int, str]]:
        with ExitStack() as opened:
            opened.callback(os.close, folder := os.open(self.root, _FOLDER))
            for name in path.split("/")[:-1]:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                opened.callback(os.close, folder := os.open(name, _FOLDER, dir_fd=folder))
                if make:
                    self._hand_over(folder)
            yield folder, posixpath.basename(path)

    def _hand_over(self, descriptor: int) -> None:
        """Give the file to the folder's owner, since the program may run as a different user from the server."""
        root = self.root.stat()
        if root.st_uid != os.geteuid():
            os.fchown(descriptor, root.st_uid, root.st_gid)


def remove(folder: Path) -> None:
    # Unlike Python's own functions, these commands cope with any file mode and any depth that a program has left.
    for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]) if folder.exists() else ():
        subprocess.run([*command, folder], env={"PATH": os.defpath}, capture_output=True, check=False)


def disk_use(folder: Path) -> int:
    total = 0
    for _folder, subfolders, names, descriptor in _folders_in(folder):
        for name in [*subfolders, *names]:
            with suppress(OSError):
                total += max(os.lstat(name, dir_fd=descriptor).st_blocks * 512, 4096)
    return total


def _folders_in(root: Path, onerror: Any = None) -> Iterator[tuple[str, list[str], list[str], int]]:
    for found in os.fwalk(root, onerror=onerror):
        if len(Path(found[0]).relative_to(root).parts) > MAX_DEPTH:
            raise OSError(_("It nested more than {n} folders.").format(n=MAX_DEPTH))
        yield found


def _objection(path: str, facts: os.stat_result) -> str:
    if not (stat.S_ISREG(facts.st_mode) and paths.is_normal(path)):
        return _("{path} is not a plain file of the tree.").format(path=storable(path))
    if facts.st_size > limits.max_artifact_bytes:
        return str(limits.exceeded("max_artifact_bytes", _("Too many bytes in {path}").format(path=path)))
    return ""


def _signature(facts: os.stat_result) -> tuple[int, ...]:
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
