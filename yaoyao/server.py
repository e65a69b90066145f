"""The embedded server: Daphne and the worker in one process, on one data folder."""

import gc
import ipaddress
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import django
import ifaddr
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock, Timeout

from yaoyao.core import datadir
from yaoyao.core.errors import Conflict

SETTINGS = "yaoyao.settings"
EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}
"""Each with its loopback address."""


def set_up_django(settings_module: str = SETTINGS) -> None:
    """Load the apps, and bring the database up to date."""
    os.environ["DJANGO_SETTINGS_MODULE"] = settings_module
    # Imports and the ORM make objects far more quickly than the collector's default expects.
    gc.set_threshold(20_000)
    django.setup()
    with FileLock(datadir.location() / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def sole_server(settings_module: str = SETTINGS) -> Iterator[None]:
    """Two embedded servers on one folder would each take the other's turns for dead."""
    lock = FileLock(datadir.create() / "server.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        message = f"Another Yaoyao server is using {datadir.location()}. Stop it, or set YAOYAO_DATA_DIR."
        raise Conflict(message) from None
    try:
        set_up_django(settings_module)
        yield
    finally:
        lock.release()


def serve(host: str, port: int, ready: Callable[[str, Callable[[], None]], None]) -> None:
    """Serve until a signal comes. `ready` gets the URL, and a function that stops the server from any thread."""
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import Server
    from twisted.internet import reactor

    from runtimes.turns import worker
    from yaoyao.asgi import application

    addresses = _addresses(host)
    settings.ALLOWED_HOSTS.extend(addresses)

    def begin() -> None:
        port = server.listening_addresses[0][1]
        settings.LISTENING_URL = f"http://{addresses[0]}:{port}"
        settings.OWN_URL = f"http://{EVERY_INTERFACE.get(host, addresses[0])}:{port}"
        worker.start()
        # Each full collection would walk all that start-up loaded.
        gc.freeze()
        ready(settings.PUBLIC_URL or settings.LISTENING_URL, lambda: reactor.callFromThread(server.stop))

    server = Server(application, build_endpoint_description_strings(host, port), ready_callable=begin)
    server.run()
    if server.abort_start:
        raise Conflict(f"Cannot listen on {host}:{port}. Choose another --port or --host.")
    worker.stop()


def _addresses(host: str) -> list[str]:
    """The names under which the server is reached, the likeliest first."""
    if host not in EVERY_INTERFACE:
        return [f"[{host}]" if ":" in host else host]
    own = [ipaddress.ip_address(str(ip.ip)) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
    return [str(ip) for ip in sorted(own, key=lambda ip: (ip.is_loopback, ip.is_link_local))] or ["localhost"]
