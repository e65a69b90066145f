"""Installs Python packages for the sandbox. Only wheels are accepted, so no package code runs on the server."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from django.conf import settings
from django.utils.translation import gettext as _
from filelock import FileLock, Timeout
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from artifacts import sandbox
from yaoyao.core.errors import Invalid, Refusal
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.process import heartbeat
from yaoyao.process.children import supervise

MAX_REQUIREMENTS = 100
_INHERITED = re.compile(r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)", re.IGNORECASE)
_CREDENTIALS = re.compile(r"//[^/\s]*@")


class InstallFailed(Invalid):
    code = "install_failed"


def merged(installed: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Merges two lists of requirements.

    A package that is requested again loses its old version constraints, but keeps its extras.
    """
    old, new = list(map(_parsed, installed)), list(map(_parsed, wanted))
    for one in new:
        same = [other for other in old if canonicalize_name(other.name) == canonicalize_name(one.name)]
        one.extras = one.extras.union(*(other.extras for other in same))
    names = {canonicalize_name(one.name) for one in new}
    kept = {str(one) for one in old if canonicalize_name(one.name) not in names} | set(map(str, new))
    if len(kept) > MAX_REQUIREMENTS:
        raise InstallFailed(_("A topic can ask for at most {n} packages.").format(n=MAX_REQUIREMENTS))
    return sorted(kept, key=str.lower)


def environment(folders: Sequence[str], requirements: Sequence[str]) -> sandbox.Environment:
    """Returns an environment with the admin's folders and these packages.

    The packages are installed now, unless this machine has them already.
    """
    if not requirements:
        return sandbox.Environment(folders)
    python, requirements = _system_python(), merged([], requirements)
    identity = json.dumps([str(python.resolve()), settings.PACKAGE_INDEX, requirements, list(folders)])
    folder = _home() / hashlib.sha256(identity.encode()).hexdigest()[:24]
    if not folder.exists():
        _home().mkdir(parents=True, exist_ok=True)
        with heartbeat.file_locked(folder.with_suffix(".lock")):
            if not folder.exists():
                _install(folder, python, requirements, folders)
    os.utime(folder)
    return sandbox.Environment(folders, folder)


def installed_in(folders: Sequence[str | Path]) -> list[str]:
    """The name and version of each package in these virtual environments."""
    records = (one for folder in folders for one in Path(folder).glob("lib/python*/site-packages/*.dist-info"))
    return sorted({record.name.removesuffix(".dist-info").replace("-", " ", 1) for record in records}, key=str.lower)


def remove_unused(since: datetime) -> None:
    """Removes the environments not used since this time. They are installed again if a topic still needs them."""
    for folder in _home().glob("*/"):
        with suppress(Timeout, FileNotFoundError), FileLock(folder.with_suffix(".lock"), blocking=False):
            if folder.stat().st_mtime < since.timestamp():
                # The folder is renamed first, so that a half-deleted environment is never found under its name.
                doomed = folder if folder.suffix else folder.rename(folder.with_suffix(".old"))
                shutil.rmtree(doomed)


def _home() -> Path:
    return Path(settings.DATA_DIR, "packages")


def _parsed(text: str) -> Requirement:
    with suppress(InvalidRequirement):
        requirement = Requirement(text)
        # An installer treats a name that ends like an archive as a local file.
        if not (requirement.url or re.search(r"\.(whl|zip|tar|t?[gbx]z2?|tlz|lz|lzma|zst)$", requirement.name, re.I)):
            return requirement
    message = _("“{text}” is no package of the index. Give a name and any versions, such as pandas>=2.2.")
    raise InstallFailed(message.format(text=one_line(text, 80)))


def _system_python() -> Path:
    """Returns the Python interpreter that the sandbox uses."""
    found = shutil.which("python3", path=":".join(sandbox.SYSTEM_PATH))
    if not (found and Path(found).resolve().is_relative_to("/usr")):
        raise sandbox.NoSandbox(_("The sandbox has no Python. An admin must install the system's python3."))
    return Path(found)


def _install(folder: Path, python: Path, requirements: Sequence[str], admins: Sequence[str]) -> None:
    """Installs the packages into a new environment.

    An existing one is never reused, because starting its Python would run its packages' .pth files.
    """
    from uv import find_uv_bin

    scratch = folder.with_suffix(".part")
    made, uv = scratch / "environment", [find_uv_bin(), "--no-config", "--quiet", "--cache-dir", str(scratch / "cache")]
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        _run([*uv, "venv", "--relocatable", "--no-project", "--python", str(python), str(made)], scratch)
        _run([*uv, "pip", "install", "--python", str(made), "--no-build", "--", *requirements], scratch)
        # The sandbox cannot write bytecode there, and would compile a large package anew for each command.
        with suppress(Refusal):
            as_mounted = ["-s", str(made), "-p", sandbox.PACKAGES_FOLDER]
            _run([str(python), "-I", "-S", "-m", "compileall", "-qq", *as_mounted, str(made / "lib")], scratch)
        for own in made.glob("lib/python*/site-packages"):
            theirs = (Path(admin, own.relative_to(made)) for admin in admins)
            (own / "_mounted_by_an_admin.pth").write_text("".join(f"{path}\n" for path in theirs))
            (own / "_mounted_by_an_admin.pth").chmod(0o644)
        made.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _run(command: list[str], scratch: Path) -> None:
    variables = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    # The index URL is passed in the environment, because other users could read its password on a command line.
    variables |= {"UV_DEFAULT_INDEX": settings.PACKAGE_INDEX, "UV_PYTHON_DOWNLOADS": "never", "HOME": str(scratch)}
    with TemporaryFile("w+", errors="replace") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        child = subprocess.Popen(command, env=variables, cwd=scratch, umask=0o022, **streams)  # type: ignore[call-overload]
        if supervise(child, _size_limit(scratch)):
            log.seek(0)
            said = one_line(re.sub("[×╰─▶│├]", " ", _CREDENTIALS.sub("//", log.read())), 900)
            raise InstallFailed(_("Nothing was installed. Only wheels from the index can be. {why}").format(why=said))


def _size_limit(scratch: Path) -> Callable[[], None]:
    """Returns a callback that enforces the limit on downloaded bytes, about once a second."""
    calls = count()

    def enforce() -> None:
        if next(calls) % 20 == 0:
            with suppress(OSError):
                size = sum(path.lstat().st_size for path in (scratch / "cache").rglob("*"))
                limits.enforce("max_packages_bytes", size, _("The packages have too many bytes"))

    return enforce
