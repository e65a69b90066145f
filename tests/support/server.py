"""The real server, in a process of its own."""

import os
import re
import signal
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import httpx2

from tests.support.forks import Forked, run_forked
from tests.support.rest import PASSWORD, Rest, eventually

YAOYAO = str(Path(sys.executable).with_name("yaoyao"))
MANAGE = Path(__file__).parents[2] / "manage.py"


class Server:
    def __init__(self, folder, *, may_fork=False, **variables):
        self.forks, self.executable = may_fork, YAOYAO
        self.folder = folder
        self.variables = variables
        self.log = folder.parent / "server.log"
        self.process = None
        self.port = 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process:
            self.kill()
            assert "Traceback" not in self.output, self.output

    @property
    def environment(self):
        usual = {
            "DJANGO_SETTINGS_MODULE": "yaoyao.settings",
            "PYTHONDONTWRITEBYTECODE": "",
            "YAOYAO_MAX_REQUESTS_PER_MINUTE": "1000000",
        }
        return {**os.environ, "YAOYAO_DATA_DIR": str(self.folder), **usual, **self.variables}

    @property
    def output(self):
        return self.log.read_text()

    def command(self, *arguments, stdin="", timeout=120):
        arguments, options = list(map(str, arguments)), {"env": self.environment, "cwd": self.folder.parent}
        if self.forks:
            return run_forked(arguments, stdin, timeout, **options)
        line = [self.executable, *arguments]
        return subprocess.run(line, input=stdin, timeout=timeout, capture_output=True, text=True, **options)

    def manage(self, *arguments):
        return subprocess.check_output([sys.executable, MANAGE, *arguments], env=self.environment, text=True)

    def start(self, *command, program=()):
        """On a restart it keeps its port."""
        self.launch(*(command or ["serve"]), "--port", str(self.port), program=program)
        found = self.announced(r"https?://[^:]+:(\d+)")
        self.port = self.port or int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"
        assert httpx2.get(f"{self.url}/healthz", trust_env=False, timeout=30).json() == {"status": "ok"}
        return self

    def launch(self, *arguments, program=()):
        with self.log.open("a") as log:
            self.earlier_output = len(self.output)
            options = {"env": self.environment, "cwd": self.folder.parent}
            if self.forks:
                self.process = Forked(arguments, **options, streams=[os.devnull, self.log, self.log])
            else:
                line = [*([sys.executable, *program] if program else [self.executable]), *arguments]
                self.process = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)

    def announced(self, pattern):
        def found():
            assert self.process.poll() is None, self.output
            return re.search(pattern, self.output[self.earlier_output :])

        return eventually(found, 90)

    def link(self, kind):
        return re.search(rf"\S+/{kind}/\S+", self.output)[0]

    def kill(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return self.process.wait(20)

    def add_ada(self):
        """With a token kept in the folder, since checking a password is slow on purpose."""
        assert self.command("user", "add", "ada", "--admin", "--password-stdin", stdin=PASSWORD).returncode == 0
        (self.folder / "ada.token").write_text(self.command("token", "ada").stdout.strip())

    @cached_property
    def api(self):
        return Remote(self.url, (self.folder / "ada.token").read_text())


class Remote(Rest):
    def __init__(self, url, token, **options):
        # No keep-alive, so that the same client works across a restart.
        limits = httpx2.Limits(max_keepalive_connections=0)
        self.client = httpx2.Client(base_url=url, trust_env=False, timeout=30, limits=limits, **options)
        self.token = token
        self.client.headers["Authorization"] = f"Bearer {self.token}"
        self.remember()
        self.furnish()

    def send(self, method, path, body=None, **headers):
        return self.client.request(method, self.address(path), json=body, headers=headers)

    def upload(self, name, content):
        response = self.client.post(f"/api/v1/topics/{self.topic}/files", files={"file": (name, content)})
        assert response.status_code == 201, response.content
        return response.json()

    def add_to_library(self, name, content, **more):
        response = self.client.post("/api/v1/library/files", files={"file": (name, content)}, data=more, timeout=600)
        assert response.status_code == 201, response.content
        return response.json()

    def invite(self, name):
        """As an admin. Returns the token of a new colleague, whose own workspace is granted the model."""
        invitation = self.post("invitations")["link"].rpartition("/")[2]
        token = self.post("auth/sign-up", username=name, password=PASSWORD, invitation=invitation)["token"]
        theirs = self.send("GET", "me", Authorization=f"Bearer {token}").json()["workspaces"][0]["id"]
        (profile,) = self.all("profiles?name=default")
        self.patch(f"profiles/{profile['id']}", workspaces=[*profile["workspaces"], theirs])
        return token

    def outcome(self):
        eventually(lambda: self.goal()["status"] not in {"running", "reviewing", "cancelling"}, 60)
        return self.goal()
