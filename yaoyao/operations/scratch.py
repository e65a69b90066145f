"""A temporary folder for a copy of the database, which is removed however the command ends."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from yaoyao.core import datadir

PREFIX = ".yaoyao-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    _remove_abandoned(parent)
    with TemporaryDirectory(dir=parent, prefix=PREFIX) as name, _locked(Path(name)):
        # The cleaner's input closes when this process ends, even by `kill -9`.
        cleaner = ["sh", "-c", 'read -r line; rm -rf -- "$0"', name]
        with subprocess.Popen(cleaner, stdin=subprocess.PIPE, start_new_session=True):
            yield Path(name)


def _remove_abandoned(parent: Path) -> None:
    """Removes the scratch folders left by a power cut or by a container that was killed."""
    for folder in parent.glob(f"{PREFIX}????????"):
        with suppress(OSError), _locked(folder):
            if (folder / datadir.DATABASE).exists():
                shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
