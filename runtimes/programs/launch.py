"""How a command is started: with what environment, and how it is confined."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from artifacts import sandbox
from runtimes.programs import unprivileged
from yaoyao.core.errors import Conflict

PYTHON = os.path.realpath(sys.executable)
WORK, HOME = "/yaoyao/work", "/yaoyao/home"
"""Where a confined program sees its folders."""

_ETC = ("hosts", "resolv.conf", "nsswitch.conf", "localtime", "ssl/certs", "ssl/cert.pem", "pki/tls/certs")
_SYSTEM = (*sandbox.SYSTEM, *(f"/etc/{name}" for name in _ETC), "/etc/pki/ca-trust")


class NotInstalled(Conflict):
    code = "not_installed"


@dataclass(frozen=True)
class Launch:
    command: list[str]
    variables: dict[str, str]
    folder: Path
    wrapper: Sequence[str] = ()


def unconfined(command: str, variables: Mapping[str, str], *, work: Path, home: Path, extra: Sequence[str]) -> Launch:
    """Launch with the server's rights, but never as root.

    Of the server's environment, only PATH and HOME can carry over.
    """
    words = _found(command, variables)
    wrapper = unprivileged.wrapper([*_installation(words), *map(Path, extra)], [work, home], work)
    usual = {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(home if wrapper else Path.home()),
        "LANG": "C.UTF-8",
    }
    return Launch(words, {**usual, **variables}, work, wrapper)


def confined(
    command: str, variables: Mapping[str, str], *, work: Path, home: Path, extra: Sequence[str], network: bool
) -> Launch:
    """Launch in a sandbox. The program reads the system, its installation and `extra`, and writes `work` and `home`."""
    if why := sandbox.problem():
        raise sandbox.NoSandbox(why)
    words = _found(command, variables)
    unseen = [path for path in _installation(words) if not _is_within(path, [*_SYSTEM, *extra])]
    folders = [str(path) for path in unseen if path.is_dir()]
    files = [path for path in unseen if not _is_within(path, folders)]
    shown = [*extra, *folders, *(str(path) for path in files if not path.is_symlink())]
    wrapper = [
        *unprivileged.wrapper([*map(Path, shown), Path(str(shutil.which("bwrap")))], [work, home], work),
        *sandbox.bwrap_args(shown, ("/tmp", "/dev/shm"), system=_SYSTEM),
        *(word for path in files if path.is_symlink() for word in ("--symlink", str(path.readlink()), str(path))),
        *(["--share-net"] if network else []),
        *("--bind", str(home), HOME, "--bind", str(work), WORK, "--chdir", WORK),
        *("--remount-ro", "/dev", "--remount-ro", "/", *sandbox.rlimit_args()),
    ]
    search_path = ":".join([*(f"{folder}/bin" for folder in [*extra, *folders]), *sandbox.SYSTEM_PATH])
    return Launch(words, {"PATH": search_path, "HOME": HOME, "LANG": "C.UTF-8", **variables}, Path("/"), wrapper)


def _installation(words: list[str]) -> list[Path]:
    """What the command and the launcher need, and the scripts that the command names."""
    scripts = [Path(word) for word in words[1:] if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
    return list(
        dict.fromkeys([*_needed_by(Path(words[0])), *_needed_by(Path(PYTHON)), *filter(_may_be_shown, scripts)])
    )


def _found(command: str, variables: Mapping[str, str]) -> list[str]:
    name, *arguments = shlex.split(command)
    if path := shutil.which(Path(name).expanduser(), path=variables.get("PATH")):
        return [str(Path(path).absolute()), *arguments]
    message = _("“{name}” is not installed on this server, or not on its PATH. Install it, or give its full path.")
    raise NotInstalled(message.format(name=name))


def _needed_by(program: Path, depth: int = 0) -> Iterator[Path]:
    """Each link on the way to a program, the folder that it was installed into, and the same for its interpreter."""
    if depth > 8 or not program.exists():
        return
    prefix = program.parent.parent
    if (prefix / "pyvenv.cfg").exists() and _may_be_shown(prefix):
        yield prefix
        if not program.name.startswith("python"):
            yield from _needed_by(program.with_name("python"), depth + 1)
    if program.is_symlink():
        yield program
        yield from _needed_by(Path(os.path.normpath(program.parent / program.readlink())), depth + 1)
        return
    packages = [folder for folder in program.parents if folder.name == "node_modules"]
    installation = packages[-1] if packages else prefix if program.parent.name == "bin" else program
    yield from [path for path in (installation, program) if _may_be_shown(path)][:1]
    if interpreter := _interpreter_of(program):
        yield from _needed_by(interpreter, depth + 1)


def _interpreter_of(program: Path) -> Path | None:
    with program.open("rb") as file:
        line = os.fsdecode(file.readline(1000)) if file.read(2) == b"#!" else ""
    named = [word for word in line.split() if not word.startswith("-") and word != "/usr/bin/env"]
    return Path(found) if named and (found := shutil.which(named[0])) else None


def _may_be_shown(path: Path) -> bool:
    """Whether a program may see this path. A home folder and its .local hold programs too, but must stay hidden."""
    real, ours = path.resolve(), settings.PRIVATE_FOLDERS
    private = [*ours, Path.home().resolve() / ".local"]
    return not (_is_within(real, ours) or any(one.is_relative_to(real) for one in private))


def _is_within(path: Path, folders: Sequence[str | Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
