"""`yaoyao` in a real process that is forked from one with the libraries loaded, which takes most of a start."""

import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        *("pydantic_ai.direct", "pydantic_ai.models.openai", "openai.resources.chat", "genai_prices", "httpx2"),
        *("django.db.models", "django.db.migrations", "django.template", "django.forms", "celery.app.base"),
        *("twisted.web.http", "twisted.internet.ssl", "markdown_it", "pytest", "mcp", "psycopg_pool", "redis.asyncio"),
        *("django.contrib.admin", "django.core.management.commands.migrate", "celery.worker", "cryptography.fernet"),
        *("autobahn.twisted.websocket", "twisted.internet.asyncioreactor", "twisted.internet.endpoints", "hyperlink"),
        *("jinja2", "requests", "rapidfuzz", "pathspec", "psutil", "filelock", "kombu.transport.redis", "cffi"),
    ]
)


class Forked(_context.Process):
    """As much of Popen as the tests use."""

    def __init__(self, arguments, env, cwd, streams):
        super().__init__(daemon=True)
        self.arguments, self.env, self.cwd, self.streams = list(arguments), env, cwd, streams
        self.start()

    def run(self):
        os.environ.clear()
        os.environ.update(self.env)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir(self.cwd)
        for number, path in enumerate(self.streams):
            os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), number)
        sys.stdin = os.fdopen(0)
        from yaoyao.__main__ import main

        sys.argv[1:] = self.arguments
        main()

    def poll(self):
        return self.exitcode

    def send_signal(self, number):
        if self.is_alive():
            os.kill(self.pid, number)

    def wait(self, seconds):
        self.join(seconds)
        assert not self.is_alive()
        return self.exitcode


def run_forked(arguments, stdin, timeout, **options):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        for path, text in zip(streams, (stdin, "", ""), strict=True):
            path.write_text(text)
        code = Forked(arguments, streams=streams, **options).wait(timeout)
        return CompletedProcess(arguments, code, *(path.read_text() for path in streams[1:]))
