"""A server that runs as root starts its programs as `nobody`."""

import os
import shutil
import stat
import subprocess
from collections.abc import Sequence
from pathlib import Path

from artifacts import sandbox
from artifacts.sandbox import NOBODY


def wrapper(readable: Sequence[Path], writable: Sequence[Path], working_folder: Path) -> list[str]:
    """The command prefix that runs a program as `nobody`, who is given the `writable` folders.

    Empty unless we are root.
    """
    if os.geteuid() != 0:
        return []
    subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", *writable], env={"PATH": os.defpath}, check=True)
    drop = sandbox.as_nobody()
    closed = {path: folder for path in [*readable, *writable] if (folder := _closed_folder_above(path))}
    if not closed:
        return drop
    if sandbox.problem():
        # Only a trusted program gets here. It may read all that the server can, which lets it reach its folders.
        return [*drop, "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    # In the program's own mount namespace, each root-only folder holds nothing but what the program needs from it.
    view = [str(shutil.which("bwrap")), "--dev-bind", "/", "/", "--cap-drop", "ALL"]
    view += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--chdir", str(working_folder)]
    for folder in sorted(set(closed.values())):
        view += ["--tmpfs", str(folder)]
    for path in sorted(closed):
        if not any(parent in closed for parent in path.parents):
            view += ["--dir", str(path.parent), "--bind" if path in writable else "--ro-bind", str(path), str(path)]
    return [*view, *drop]


def _closed_folder_above(path: Path) -> Path | None:
    return next((folder for folder in reversed(path.parents) if not folder.stat().st_mode & stat.S_IXOTH), None)
