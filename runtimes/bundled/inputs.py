"""Fetching the files that the Manager offers."""

from collections.abc import Iterable

from django.core.files import File

from artifacts import paths
from artifacts.storage import Blob, store, stored
from runtimes.bundled.models import HostedRun
from runtimes.protocol import wire
from runtimes.protocol.plans import Input


def fetch(run: HostedRun, inputs: Iterable[Input], origin: str = "attachment") -> dict[str, Blob]:
    return {paths.normalise(one.path): _blob(run, one) for one in inputs if one.origin == origin}


def _blob(run: HostedRun, wanted: Input) -> Blob:
    if blob := stored(wire.hex_digest(wanted.content_hash)):
        return blob
    with wire.download(run.reachable(wanted.url), wanted.content_hash) as file:
        return store(File(file, wanted.path))
