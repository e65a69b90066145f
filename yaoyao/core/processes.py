"""Watching a child process and all that it starts."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from django.utils.translation import gettext as _

from yaoyao.core import pulse
from yaoyao.core.limits import limits


def supervise(child: subprocess.Popen, also: Callable[[], None] = lambda: None) -> int:
    """Its exit code. It is killed if it passes a limit, if `also` raises, or if the work is called off."""
    began = time.monotonic()
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(pulse.SECONDS)
            pulse.beat()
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
    limits.enforce("max_process_memory_bytes", sum(map(_memory, family)), _("It used too many bytes of memory"))


def _memory(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0
