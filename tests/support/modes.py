"""Bundled runtimes in processes of their own."""

import shutil
from contextlib import ExitStack, contextmanager

from runtimes.protocol.pairing import PREFIXES
from tests.support.server import Server

SECRET = "whsec_c2VjcmV0IGZvciB0aGUgdGVzdHMgb25seQ=="


@contextmanager
def runtimes_beside(server, furnished_folder, *kinds):
    """The Manager's variables are set, and it is left to start."""
    with ExitStack() as stack:
        started = {}
        for kind in kinds:
            shared = {f"{PREFIXES[kind]}_API_KEY": f"key-{kind}", f"{PREFIXES[kind]}_SIGNING_SECRET": SECRET}
            folder = shutil.copytree(furnished_folder, server.folder.parent / kind / "data")
            (folder / "secret.key").unlink()
            started[kind] = stack.enter_context(
                Server(folder, may_fork=True, **{**server.variables, "DATABASE_URL": ""}, **shared)
            )
            started[kind].start("runtime", "serve", "--kind", kind)
            server.variables.update({**shared, f"{PREFIXES[kind]}_BASE_URL": started[kind].url})
        yield started
