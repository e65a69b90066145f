"""`yaoyao` in a real process that is forked from one with the libraries loaded, which takes most of a start."""

import multiprocessing
import os
import signal

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        *("pydantic_ai.direct", "pydantic_ai.models.openai", "openai.resources.chat", "genai_prices", "httpx2"),
        *("django.db.models", "django.db.migrations", "django.template", "django.forms", "celery.app.base"),
        *("twisted.web.http", "markdown_it", "pytest"),
    ]
)


class Forked(_context.Process):
    """As much of Popen as the tests use."""

    def __init__(self, arguments, env, cwd, log):
        super().__init__(daemon=True)
        self.arguments, self.env, self.cwd, self.log = arguments, env, cwd, log
        self.start()

    def run(self):
        os.environ.clear()
        os.environ.update(self.env)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir(self.cwd)
        log = os.open(self.log, os.O_WRONLY | os.O_APPEND)
        for stream in (1, 2):
            os.dup2(log, stream)
        from yaoyao.cli import main

        main(self.arguments)

    def poll(self):
        return self.exitcode

    def send_signal(self, number):
        if self.is_alive():
            os.kill(self.pid, number)

    def wait(self, seconds):
        self.join(seconds)
        assert not self.is_alive()
        return self.exitcode
