"""Web servers and workers behind nginx. They share only PostgreSQL, Redis, the files and their variables."""

from contextlib import ExitStack
from functools import cached_property

from tests.support.server import Remote, Server
from tests.support.services import Nginx, Redis, free_port, needed

SECRET_KEY = "only for the tests, and long enough for Django's deployment checks"


class Member(Server):
    def __init__(self, folder, command, **options):
        folder.mkdir()
        super().__init__(folder / "data", **options)
        self.name, self.role, self.port = folder.name, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def launch(self):
        super().launch(self.role, *(["--port", str(self.port)] if self.role == "serve" else []))

    def wait(self):
        self.announced("is serving at|worker is running")

    def start(self):
        self.launch()
        self.wait()


class Cluster(ExitStack):
    def __init__(self, folder, database_url, *, webs=1, workers=1, tls=False, may_fork=False, **variables):
        super().__init__()
        self.webs = [Member(folder / f"web-{n + 1}", "serve", may_fork=may_fork) for n in range(webs)]
        self.workers = [Member(folder / f"worker-{n + 1}", "worker", may_fork=may_fork) for n in range(workers)]
        self.members = [*self.webs, *self.workers]
        self.redis = self.enter_context(needed(Redis))
        self.nginx = self.enter_context(needed(Nginx, *(web.port for web in self.webs), tls=tls))
        self.url, self.token = self.nginx.url, None
        self.variables = {
            "DATABASE_URL": database_url,
            "REDIS_URL": self.redis.url,
            "YAOYAO_SECRET_KEY": SECRET_KEY,
            "YAOYAO_FILES": str(folder / "files"),
            "YAOYAO_PUBLIC_URL": self.url,
            **({"YAOYAO_INTERNAL_URL": self.webs[0].url} if tls else {}),
            **variables,
        }
        for member in self.members:
            member.variables = self.variables
            self.enter_context(member)

    def start(self):
        """All at once, as Compose would."""
        for member in self.members:
            member.launch()
        for member in self.members:
            member.wait()
        return self

    def command(self, *arguments, **options):
        return self.webs[0].command(*arguments, **options)

    @cached_property
    def api(self):
        return Remote(self.url, self.token, verify=self.nginx.trust())
