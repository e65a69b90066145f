"""Watching a child process and all that it starts."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import psutil
from django.utils.translation import gettext as _

from yaoyao.core.limits import limits
from yaoyao.process import heartbeat


def supervise(child: subprocess.Popen, also: Callable[[], None] = lambda: None) -> int:
    """Waits for the child and returns its exit code.

    The child is killed if it exceeds a limit, if `also` raises, or if the work is cancelled.
    """
    began = time.monotonic()
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(heartbeat.SECONDS)
            heartbeat.beat()
            also()
            if time.monotonic() - began > limits.command_seconds:
                raise limits.exceeded("command_seconds", _("It ran for too many seconds"))
            enforce_size(family_of(child.pid))
    finally:
        child.kill()
        child.wait()


def family_of(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def enforce_size(family: list[psutil.Process]) -> None:
    # The kernel's own memory limit is for each process, and counts address space that runtimes only reserve.
    in_memory_files = {inode: size for process in family for inode, size in _memory_files(process)}
    used = sum(map(_memory, family)) + sum(in_memory_files.values())
    limits.enforce("max_process_memory_bytes", used, _("It used too many bytes of memory"))


def _memory_files(process: psutil.Process) -> Iterator[tuple[int, int]]:
    """Yields the inode and size of each anonymous file that the process has open.

    These files use memory, but count towards no process's memory usage.
    """
    with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                if os.readlink(descriptor).startswith("/memfd:"):  # noqa: PTH115
                    facts = descriptor.stat()
                    yield facts.st_ino, facts.st_blocks * 512


def _memory(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0
