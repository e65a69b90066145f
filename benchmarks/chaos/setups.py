"""The servers, each with the ways in which it is broken."""

import shutil
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.support.cluster import Cluster
from tests.support.server import Remote, Server
from tests.support.services import Postgres, Service

LEASE_SECONDS = 8
DISK_BYTES = 400_000_000


@dataclass(frozen=True)
class Setup:
    url: str
    admin: Remote
    faults: dict[str, Callable[[], None]]
    """Each returns once what it broke is back."""


@contextmanager
def cluster(folder: Path, dice: Random, variables: dict[str, str]) -> Iterator[Setup]:
    with (
        Postgres(durable=True) as postgres,
        Cluster(folder, postgres.url, webs=2, workers=3, may_fork=True, **variables) as servers,
    ):
        servers.webs[0].add_ada()

        def busiest() -> Server:
            """By the turns that its log has begun and not ended, so that the fault finds work."""

            def running(worker: Server) -> int:
                log = worker.output[worker.earlier_output :]
                return log.count("begins, under claim") - log.count("The turn is")

            return max(servers.workers, key=running)

        def pause() -> None:
            process = busiest().process
            process.send_signal(signal.SIGSTOP)
            # Long enough for another worker's sweep to take its turns.
            time.sleep(LEASE_SECONDS + 6)
            process.send_signal(signal.SIGCONT)

        def restart(service: Service) -> None:
            service.stop()
            time.sleep(dice.uniform(1, LEASE_SECONDS + 2))
            service.start()

        faults = {
            "kill a worker": lambda: _kill(busiest()),
            "kill a web server": lambda: _kill(dice.choice(servers.webs)),
            "pause a worker": pause,
            "crash Redis": lambda: restart(servers.redis),
            "crash PostgreSQL": lambda: restart(postgres),
        }
        yield Setup(servers.url, servers.start().webs[0].api, faults)


@contextmanager
def embedded(folder: Path, dice: Random, variables: dict[str, str]) -> Iterator[Setup]:
    with Server(folder / "data", may_fork=True, **variables) as server:
        server.add_ada()
        yield Setup(server.start().url, server.api, {"kill -9": lambda: _kill(server)})


@contextmanager
def full_disk(folder: Path, dice: Random, variables: dict[str, str]) -> Iterator[Setup]:
    ballast = folder / "data/ballast"
    assert shutil.disk_usage(ballast.parent).total < 2 * DISK_BYTES, "It would fill a real disk"

    def fill() -> None:
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        time.sleep(dice.uniform(3, LEASE_SECONDS + 2))
        ballast.unlink()

    with embedded(folder, dice, variables) as setup:
        yield Setup(setup.url, setup.admin, {"fill the disk": fill})


def _kill(server: Server) -> None:
    server.kill()
    server.start()


SETUPS = {"cluster": cluster, "embedded": embedded, "full-disk": full_disk}
