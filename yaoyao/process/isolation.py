"""Runs a function in a child process, for input that could make the function run forever."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any, TypeVar

from django.apps import apps
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.process.children import supervise

T = TypeVar("T")

_INHERITED = ("HOME", "PATH", "PYTHONPATH", "TMPDIR")


class Crashed(Refusal):
    code = "crashed"
    message = gettext_lazy("The process that worked on this input crashed. The server's log has the details.")


def isolated(function: Callable[..., T], *arguments: Any) -> T:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    if data_dir := getattr(settings, "DATA_DIR", None):  # `yaoyao compose` may have none.
        environment["MPLCONFIGDIR"] = str(data_dir / "cache")
    with TemporaryFile() as job, TemporaryFile() as answer:
        pickle.dump((translation.get_language(), settings.LOCALE_PATHS), job)
        pickle.dump((vars(limits), function, arguments), job)
        job.seek(0)
        code = supervise(
            subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=job, stdout=answer, env=environment)
        )
        if code == -signal.SIGALRM:
            raise limits.exceeded("query_seconds", _("It ran for too many seconds"))
        if code:
            raise Crashed
        answer.seek(0)
        result: T | Refusal = pickle.load(answer)
    if isinstance(result, Refusal):
        raise result
    return result


def start_clock(times: int = 1) -> None:
    """Gives the child `times * query_seconds` seconds from now. The signal ends it even inside a C library."""
    signal.alarm(limits.query_seconds * times)


def _serve() -> None:
    language, catalogs = pickle.load(sys.stdin.buffer)
    settings.configure(USE_I18N=language not in {None, "en"}, LANGUAGE_CODE=language or "en", LOCALE_PATHS=catalogs)
    apps.populate([])
    warnings.simplefilter("ignore")
    gc.set_threshold(200_000)  # Rows make no cycles, and the collector would walk each batch of them many times.
    chosen, function, arguments = pickle.load(sys.stdin.buffer)
    vars(limits).update(chosen)
    try:
        result = function(*arguments)
    except Refusal as refusal:
        result = refusal
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
