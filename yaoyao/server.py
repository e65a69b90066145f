"""The server's processes: Daphne, the worker, or the embedded server, which is both on one data folder."""

import gc
import ipaddress
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import ifaddr
from django.conf import settings
from filelock import FileLock, Timeout

from yaoyao.core import datadir
from yaoyao.core.errors import Conflict
from yaoyao.core.postgres import peers
from yaoyao.startup import SETTINGS, load_django, set_up_django

EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}
"""Maps each wildcard address to its loopback address."""


@contextmanager
def lock_data_folder() -> Iterator[None]:
    """Locks the data folder. Two embedded servers on one folder would each treat the other's turns as dead."""
    lock = FileLock(datadir.create() / "server.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        message = f"Another Yaoyao server is using {datadir.location()}. Stop it, or set YAOYAO_DATA_DIR."
        raise Conflict(message) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def serving(settings_module: str = SETTINGS, *, announce: bool = False) -> Iterator[None]:
    """Sets up what a web server needs before it starts."""
    load_django(settings_module)
    with nullcontext() if settings.SCALED_OUT else _alone():
        set_up_django(settings_module, announce=announce)
        yield


@contextmanager
def _alone() -> Iterator[None]:
    with lock_data_folder():
        peers.set_worker_name()
        if peers.has_other_workers():
            raise Conflict("Another Yaoyao server or worker is using this database. Stop it, or give both REDIS_URL.")
        yield


class Stop:
    """A signal handler. SIGTERM requests a graceful stop, and Ctrl-C or a second signal requests a fast one."""

    def __init__(self) -> None:
        self.asked, self.hurry = threading.Event(), threading.Event()

    def __call__(self, number: int = signal.SIGINT, *_frame: object) -> None:
        if number == signal.SIGINT or self.asked.is_set():
            self.hurry.set()
        self.asked.set()


def work(ready: Callable[[], None]) -> None:
    """Run a worker until a signal comes."""
    from yaoyao.worker import Worker

    worker, stop = Worker(), Stop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    worker.start()
    gc.freeze()
    ready()
    while not stop.asked.is_set() and worker.thread.is_alive():
        time.sleep(0.1)
    worker.stop(stop.hurry)
    if not stop.asked.is_set():
        raise Conflict("The worker broke down. Its log has the details.")


def serve(host: str, port: int, ready: Callable[[str, Callable[[], None]], None]) -> None:
    """Serve until a signal comes. `ready` gets the URL, and a function that stops the server from any thread."""
    from daphne.endpoints import build_endpoint_description_strings

    from yaoyao.asgi import application
    from yaoyao.process import shutdown
    from yaoyao.web.daphne import Server
    from yaoyao.worker import Worker

    # A request releases the GIL at each query. Beside a busy thread, it would wait 5 ms to get it back.
    sys.setswitchinterval(0.001)
    addresses = _addresses(host)
    settings.ALLOWED_HOSTS.extend(addresses)
    worker, stop = None if settings.SCALED_OUT else Worker(), Stop()

    def begin() -> None:
        port = server.listening_addresses[0][1]
        listening = f"http://{addresses[0]}:{port}"
        if worker:
            settings.LISTENING_URL = listening
            settings.OWN_URL = f"http://{EVERY_INTERFACE.get(host, addresses[0])}:{port}"
            worker.start()
        for number in (signal.SIGINT, signal.SIGTERM):
            server.loop.add_signal_handler(number, stop, number)
        threading.Thread(target=end, name="yaoyao-stop", daemon=True).start()
        # Otherwise each full garbage collection would traverse everything that start-up loaded.
        gc.freeze()
        ready(settings.PUBLIC_URL or listening, stop)

    def end() -> None:
        stop.asked.wait()
        shutdown.closing.set()
        # Turns stop first, because a bundled runtime's last steps still call this server.
        if worker:
            worker.stop(stop.hurry)
        server.close_soon(stop.hurry)

    endpoints = build_endpoint_description_strings(host, port)
    server = Server(application, endpoints, signal_handlers=False, ready_callable=begin)
    server.run()
    if server.abort_start:
        raise Conflict(f"Cannot listen on {host}:{port}. Choose another --port or --host.")


def _addresses(host: str) -> list[str]:
    """The names under which the server is reached, the likeliest first."""
    if host not in EVERY_INTERFACE:
        return [f"[{host}]" if ":" in host else host]
    own = [ipaddress.ip_address(str(ip.ip)) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
    return [str(ip) for ip in sorted(own, key=lambda ip: (ip.is_loopback, ip.is_link_local))] or ["localhost"]
