"""Real PostgreSQL, Redis, S3 and nginx servers, each on a free loopback port and in a folder of its own."""

import fcntl
import os
import random
import re
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import psutil
import pytest

from tests.support.rest import eventually

ROOT = Path(__file__).parents[2]
_PORT_LOCKS = ExitStack()


def free_port():
    """One that stays free. The kernel gives none in this range to a client, and a lock keeps other tests off it."""
    for port in random.SystemRandom().sample(range(20_000, 32_000), 200):
        with suppress(OSError), ExitStack() as stack:
            lock = stack.enter_context(Path(tempfile.gettempdir(), f"yaoyao-port-{port}").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            socket.create_server(("127.0.0.1", port)).close()
            _PORT_LOCKS.push(stack.pop_all())
            return port
    raise RuntimeError("No port is free")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find(program):
    """Debian keeps some servers off the PATH."""
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        ROOT / ".tools/servers/bin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    return shutil.which(program, path=os.pathsep.join(map(str, folders)))


def make_certificate(folder):
    own = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    request = f"openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 {own}"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)


def needed(service, *arguments, **options):
    if not find(service.program):
        pytest.skip(f"{service.program} is not installed")
    return service(*arguments, **options)


class Service:
    program, user, stop_signal, variables = "", None, signal.SIGKILL, {}

    def __init__(self):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix=f"yaoyao-{self.program}-"))
        self.log = self.folder / "log"
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def arguments(self):
        raise NotImplementedError

    def is_up(self):
        return listens(self.port)

    def start(self):
        with self.log.open("a") as log:
            line = [find(self.program), *map(str, self.arguments())]
            options = {"cwd": self.folder, "user": self.user, "env": {**os.environ, **self.variables}}
            self.process = subprocess.Popen(line, stdout=log, stderr=log, **options)
        eventually(lambda: self.process.poll() is not None or self.is_up(), 60)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(30)


class Postgres(Service):
    # It refuses to run as root. SIGQUIT is a crash: the next start recovers from the log.
    program, user, stop_signal = "postgres", "postgres" if os.geteuid() == 0 else None, signal.SIGQUIT

    def __init__(self, *, durable=False):
        super().__init__()
        self.durable = durable
        options = ["--username=yaoyao", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run(
            [find("initdb"), *options, "data"], cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL
        )

    def arguments(self):
        quick = [] if self.durable else ["-c", "fsync=off", "-c", "full_page_writes=off"]
        return ["-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", *quick]

    def is_up(self):
        return not subprocess.run([find("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]).returncode

    @contextmanager
    def frozen(self):
        """Its connections stay open, and answer nothing."""
        first = psutil.Process(self.process.pid)
        first.suspend()
        processes = [first, *first.children()]
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in processes:
                process.resume()

    @property
    def url(self):
        return f"postgresql://yaoyao@127.0.0.1:{self.port}/postgres"


def new_database(server_url, like=None):
    """The URL of an empty one, or of a copy."""
    import psycopg

    name, template = f"test_{uuid.uuid4().hex}", like.rpartition("/")[2] if like else "template0"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{server_url.rpartition('/')[0]}/{name}"


class Redis(Service):
    program = "redis-server"

    def arguments(self):
        return ["--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"


class TlsRedis(Redis):
    def arguments(self):
        make_certificate(self.folder)
        tls = ["--tls-cert-file", "fullchain.pem", "--tls-key-file", "privkey.pem", "--tls-auth-clients", "no"]
        return ["--bind", "127.0.0.1", "--port", 0, "--tls-port", self.port, *tls, "--save", ""]

    @property
    def url(self):
        return f"rediss://127.0.0.1:{self.port}/0"


class S3(Service):
    """SeaweedFS, with one bucket."""

    program = "weed"

    def __init__(self):
        super().__init__()
        self.parts = {part: (free_port(), free_port()) for part in ("master", "volume", "filer")}
        self.parts["s3"] = self.port, free_port()
        self.variables = {
            "YAOYAO_FILES": "s3://files/yaoyao",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "yaoyao",
            "AWS_SECRET_ACCESS_KEY": "only-for-the-tests",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        self.start().client.create_bucket(Bucket="files")
        # A new one holds its first write for 15 seconds.
        self.client.put_object(Bucket="files", Key="first", Body=b".")
        return self

    @cached_property
    def client(self):
        import boto3

        keys = [self.variables[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
        return boto3.Session(*keys).client("s3", endpoint_url=self.variables["AWS_ENDPOINT_URL"])

    def arguments(self):
        ports = [
            f"-{part}.port{kind}={port}"
            for part, both in self.parts.items()
            for kind, port in zip(("", ".grpc"), both, strict=True)
        ]
        return [
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-master.volumeSizeLimitMB=64",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
            *ports,
        ]


class Nginx(Service):
    """On deploy/nginx.conf, in which only addresses and paths are changed."""

    program, stop_signal = "nginx", signal.SIGTERM

    def __init__(self, *upstream_ports, tls=False):
        super().__init__()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.plain_port, self.certificate = free_port(), self.folder / "fullchain.pem"
        # Run as root, its workers are another user.
        self.folder.chmod(0o755)
        make_certificate(self.folder)
        site = (ROOT / "deploy/nginx.conf").read_text()
        for shipped, here in {
            r"server web:8000(.*)": "".join(rf"server 127.0.0.1:{port}\1" for port in upstream_ports),
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443 ssl": f"listen 127.0.0.1:{self.port}{' ssl' if tls else ''}",
            "/etc/nginx/tls|/var/log/nginx": str(self.folder),
        }.items():
            site, count = re.subn(shipped, here, site)
            assert count, shipped
        spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(f"daemon off; pid pid; events {{}} http {{ {spools}\n{site} }}")

    def arguments(self):
        return ["-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def trust(self):
        return ssl.create_default_context(cafile=self.certificate)


if __name__ == "__main__":
    # Runs a command with a PostgreSQL server of its own, on which the tests then keep their data.
    import sys

    with Postgres() as postgres:
        raise SystemExit(subprocess.run(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": postgres.url}).returncode)
