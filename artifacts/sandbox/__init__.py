"""Runs a command under bubblewrap, on a copy of some files.

Commands are never run in any other way. The files go in and come out as tar streams, so the command never touches a
folder of the host, and no link that it makes is ever followed there.
"""

import os
import posixpath
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.core.files.base import ContentFile
from django.utils.translation import gettext as _

from artifacts import paths
from artifacts.ignores import hidden_among, is_ignore_file
from artifacts.models import Artifact
from artifacts.storage import Blob, open_blob, store
from yaoyao.core.errors import Conflict
from yaoyao.core.limits import MB, LimitExceeded, limits
from yaoyao.core.text import one_line, storable
from yaoyao.process import heartbeat
from yaoyao.process.children import supervise

NOBODY = 65534
SHOWN_BYTES = 1000, 3000
"""How many bytes are shown from the start of the output and from its end, where test runners list failures."""

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_STARTED, _PACKED = b"started\n", b"packed\n"
# The files arrive on standard input and return on standard output. What the command prints goes to standard error.
_SCRIPT = """
tar -xf - || exit
[ ! -d .yaoyao-skills ] || mv .yaoyao-skills /tmp/skills || exit
echo started
sh -c "$1" </dev/null >&2
code=$?
if [ "$2" ]; then
  chmod -R u+rwX /work 2>/dev/null
  tar -cf - --hard-dereference --exclude=node_modules --exclude=.git . 2>/dev/null
  [ $? -gt 1 ] || echo packed
fi
exit $code
"""
# This script is like _SCRIPT, but returns the recorder's report and the XML files that the command wrote.
_RECORDING_SCRIPT = """
tar -xf - || exit
touch -d '1 second ago' /tmp/.began
find . -name '*.xml' -exec touch -d '1 minute ago' {} +
echo started
sh -c "$1" </dev/null >&2
code=$?
find /work /tmp -type f '(' -name '*.xml' -o -path "$2" ')' -newer /tmp/.began -size -20M -print0 2>/dev/null |
  tar -cPf - --null -T - 2>/dev/null
exit $code
"""
SKILLS_IN_TRANSIT, SKILLS_FOLDER = ".yaoyao-skills", "/tmp/skills"
"""A skill's files arrive in the first folder. They are moved to the second, so they never become the topic's."""
_RECORDER_FOLDER = "/opt/recorder"
PACKAGES_FOLDER = "/opt/packages"
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
OUTPUT = "output"
"""The key in a run's reports for everything that the command printed."""
MAX_REPORT_BYTES = 50 * MB


class NoSandbox(Conflict):
    code = "no_sandbox"


@dataclass(frozen=True)
class Run:
    exit_code: int | None
    """None if a limit stopped the command."""
    output: str
    cut_off: str = ""
    changes: dict[str, Blob | None] = field(default_factory=dict)
    """The changed files by path, with None for a file that the command deleted."""
    not_kept: list[str] = field(default_factory=list)
    reports: dict[str, str] = field(default_factory=dict)
    whole_output: str = ""


@dataclass(frozen=True)
class Environment:
    folders: Sequence[str] = ()
    """The folders that an admin provides, mounted read-only. Their `bin` folders precede the system's on the PATH."""
    packages: Path | None = None
    """A virtual environment that the server made. It is mounted read-only too, and comes first."""
    skills: Sequence[Artifact] = ()
    """The files of the agent's skills, under SKILLS_IN_TRANSIT."""


BARE = Environment()


def problem() -> str:
    """Why this server cannot run commands, or ""."""
    if program := shutil.which("bwrap"):
        return _trial(program)
    return _("This server has no sandbox: bubblewrap is not installed.")


def run(command: str, files: Sequence[Artifact], environment: Environment = BARE, *, keep_changes: bool) -> Run:
    if why := problem():
        raise NoSandbox(why)
    arguments = [*_confinement(environment), "sh", "-c", _SCRIPT, "sh", command, "keep" * keep_changes]
    given = [*files, *environment.skills]
    return _run(arguments, given, lambda ran, taken, log: _with_changes(ran, taken, files) if keep_changes else ran)


def run_recorded(command: str, files: Sequence[Artifact], environment: Environment, recorder: Path, report: str) -> Run:
    """Runs the command with `recorder` loaded into every Python process.

    Changes to files are discarded, but the reports that the command writes are read.
    """
    if why := problem():
        raise NoSandbox(why)
    with recorder.open("rb") as source:
        mount = ["--perms", "0444", "--ro-bind-data", str(source.fileno()), f"{_RECORDER_FOLDER}/sitecustomize.py"]
        # A command that sets its own PYTHONPATH would otherwise drop the recorder.
        command = command.replace("PYTHONPATH=", f"PYTHONPATH={_RECORDER_FOLDER}:")
        script = ["sh", "-c", _RECORDING_SCRIPT, "sh", command, report]
        return _run([*_confinement(environment, mount), *script], files, _with_reports, [source.fileno()])


@cache
def _trial(program: str) -> str:
    try:
        _run([*_confinement(BARE), "sh", "-c", _SCRIPT, "sh", "true"], [], lambda ran, taken, log: ran)
    except (NoSandbox, OSError) as error:
        if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1":
            remedy = _(
                "AppArmor keeps bubblewrap from making user namespaces, as it does on Ubuntu 24.04. To allow it, put "
                "“abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}” into /etc/apparmor.d/bwrap, "
                "run “sudo systemctl reload apparmor”, and restart Yaoyao."
            )
            return f"{error} {remedy.format(program=program)}"
        return str(error)
    return ""


def _run(
    arguments: list[str],
    files: Sequence[Artifact],
    read_back: Callable[[Run, IO[bytes], IO[bytes]], Run],
    descriptors: Sequence[int] = (),
) -> Run:
    with _packed(files) as given, TemporaryFile() as taken, _log() as log:

        def limit_output() -> None:
            limits.enforce("max_command_output_bytes", os.fstat(log.fileno()).st_size, _("It printed too many bytes"))

        streams = {"stdin": given, "stdout": taken, "stderr": log, "pass_fds": descriptors}
        child = subprocess.Popen(arguments, env={}, cwd="/", **streams)  # type: ignore[call-overload]
        try:
            code = supervise(child, limit_output)
            taken.seek(0)
            if taken.read(len(_STARTED)) != _STARTED:
                raise NoSandbox(_("The sandbox could not start: {why}").format(why=one_line(_shown(log), 300)))
            return read_back(Run(code, _shown(log), whole_output=_whole(log)), taken, log)
        except LimitExceeded as excess:
            return Run(None, _shown(log), str(excess), whole_output=_whole(log))


def bwrap_args(shown: Sequence[str], scratch: Sequence[str], *, system: Sequence[str] = SYSTEM) -> list[str]:
    """Returns the start of a bubblewrap command that has no network, can read `shown`, and writes only to `scratch`."""
    mounts = [("--ro-bind-try", path, path) for path in system] + [("--ro-bind", path, path) for path in shown]
    if any(own.is_relative_to(Path(path).resolve()) for path in (*system, *shown) for own in settings.PRIVATE_FOLDERS):
        raise NoSandbox(_("The data folder lies inside a folder that the sandbox would show. Move one of them."))
    return [
        *(str(shutil.which("bwrap")), "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"),
        *(word for folder in scratch for word in ("--size", str(limits.max_command_disk_bytes), "--tmpfs", folder)),
        *(word for mount in mounts for word in mount),
    ]


def rlimit_args() -> list[str]:
    """Resource limits, applied inside bubblewrap just before the command starts."""
    return [
        "prlimit",
        f"--nproc={limits.max_command_processes}",
        f"--fsize={limits.max_command_disk_bytes}",
        "--core=0",
    ]


def as_nobody() -> list[str]:
    """Returns the command prefix with which a server that runs as root drops its privileges."""
    setpriv = shutil.which("setpriv", path=os.defpath)
    if setpriv is None:
        message = _(
            "The server runs as root, and needs {name} to start a program as another user. "
            "Install it, or run Yaoyao as an ordinary user."
        )
        raise NoSandbox(message.format(name="setpriv"))
    return [setpriv, f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--no-new-privs"]


def _confinement(environment: Environment, recorder_mount: Sequence[str] = ()) -> list[str]:
    # Root would own the sandbox's device files, and is exempt from the limit on processes.
    start, packages = as_nobody() if os.geteuid() == 0 else [], environment.packages
    if start and packages:
        # The unprivileged user cannot enter the data folder, so root first mounts the packages folder elsewhere.
        view = [str(shutil.which("bwrap")), "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/run"]
        view += ["--ro-bind", str(packages), "/run/packages"]
        start = [*view, "--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", *start]
        packages = Path("/run/packages")
    folders = [*([PACKAGES_FOLDER] if packages else []), *environment.folders]
    search_path = ":".join([*(f"{folder}/bin" for folder in folders), *SYSTEM_PATH])
    # Tests must import the changed code, even if the environment has the project installed.
    variables = {"PATH": search_path, "PYTHONPATH": "/work/src:/work", "HOME": "/tmp", "LANG": "C.UTF-8"}
    if recorder_mount:
        variables["PYTHONPATH"] = f"{_RECORDER_FOLDER}:{variables['PYTHONPATH']}"
    return [
        *start,
        *bwrap_args(environment.folders, ("/work", "/tmp", "/dev/shm")),
        *(["--ro-bind", str(packages), PACKAGES_FOLDER] if packages else []),
        *recorder_mount,
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/work"),
        *(word for variable in variables.items() for word in ("--setenv", *variable)),
        *(*rlimit_args(), "nice"),
    ]


@contextmanager
def _log() -> Iterator[IO[bytes]]:
    with TemporaryFile("ab+") as log:
        # The log is writable by all, so that `> /dev/stderr`, which reopens the file, works for another user too.
        os.fchmod(log.fileno(), 0o666)
        yield log


@contextmanager
def _packed(files: Sequence[Artifact]) -> Iterator[IO[bytes]]:
    with TemporaryFile() as packed:
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for file in files:
                heartbeat.beat()
                entry = tarfile.TarInfo(file.path)
                entry.size, entry.mtime = file.size_bytes, int(file.created_at.timestamp())
                with open_blob(file.sha256) as content:
                    # A tree stores no file modes, so a script is recognised by its shebang.
                    entry.mode = 0o755 if content.read(2) == b"#!" else 0o644
                    content.seek(0)
                    archive.addfile(entry, content)
        packed.seek(0)
        yield packed


def _whole(log: IO[bytes]) -> str:
    size = min(os.fstat(log.fileno()).st_size, limits.max_command_output_bytes)
    return storable(os.pread(log.fileno(), size, 0).decode(errors="replace")).strip()


def _shown(log: IO[bytes]) -> str:
    (head, tail), size = SHOWN_BYTES, os.fstat(log.fileno()).st_size
    if size <= head + tail:
        shown = os.pread(log.fileno(), size, 0)
    else:
        gap = f"\n[{size - head - tail:,} bytes left out]\n".encode()
        shown = os.pread(log.fileno(), head, 0) + gap + os.pread(log.fileno(), tail, size - tail)
    return storable(shown.decode(errors="replace")).strip()


def _with_reports(ran: Run, taken: IO[bytes], log: IO[bytes]) -> Run:
    reports, room = {OUTPUT: os.pread(log.fileno(), limits.max_command_output_bytes, 0)}, MAX_REPORT_BYTES
    with suppress(tarfile.TarError), tarfile.open(fileobj=taken, mode="r:") as archive:
        for entry in archive:
            heartbeat.beat()
            if entry.isfile() and (room := room - entry.size) >= 0:
                reports[entry.name] = archive.extractfile(entry).read()  # type: ignore[union-attr]
    return replace(ran, reports={name: content.decode(errors="replace") for name, content in reports.items()})


def _with_changes(ran: Run, taken: IO[bytes], files: Sequence[Artifact]) -> Run:
    # A truncated stream must be rejected, or the files that it lacks would look deleted.
    if os.pread(taken.fileno(), len(_PACKED), os.fstat(taken.fileno()).st_size - len(_PACKED)) != _PACKED:
        raise limits.exceeded("max_command_disk_bytes", _("Its files could not be read back"))
    before = {file.path: file for file in files}
    try:
        with tarfile.open(fileobj=taken, mode="r:") as archive:
            after, not_kept = _kept(archive, before)
            gone = before.keys() - after.keys() - {*not_kept}
            changes: dict[str, Blob | None] = dict.fromkeys(gone - hidden_among(gone, {}))
            limits.enforce("max_command_files", len(changes), _("It changed too many files"))
            for path, entry in after.items():
                heartbeat.beat()
                content = ContentFile(archive.extractfile(entry).read())  # type: ignore[union-attr]
                if path not in before or Blob.of(content).sha256 != before[path].sha256:
                    limits.enforce("max_command_files", len(changes) + 1, _("It changed too many files"))
                    changes[path] = store(content)
    except tarfile.TarError:
        raise limits.exceeded("max_command_disk_bytes", _("Its files could not be read back")) from None
    return replace(ran, changes=changes, not_kept=not_kept)


def _kept(archive: tarfile.TarFile, before: dict[str, Artifact]) -> tuple[dict[str, tarfile.TarInfo], list[str]]:
    entries = {}
    for entry in archive:
        heartbeat.beat()
        if not entry.isdir():
            entries[posixpath.normpath(entry.name)] = entry
    plain = {
        path: entry
        for path, entry in entries.items()
        if entry.isfile() and not entry.issparse() and entry.size <= limits.max_artifact_bytes
    }
    rules = {path: archive.extractfile(plain[path]).read() for path in plain if is_ignore_file(path)}  # type: ignore[union-attr]
    hidden = hidden_among(entries.keys() - before.keys(), rules)
    kept, not_kept = {}, []
    for path, entry in entries.items():
        if path not in hidden:
            target = (
                posixpath.normpath(posixpath.join(posixpath.dirname(path), entry.linkname)) if entry.issym() else path
            )
            if target in plain and paths.is_normal(path):
                kept[path] = plain[target]
            else:
                not_kept.append(storable(path))
    return kept, not_kept
