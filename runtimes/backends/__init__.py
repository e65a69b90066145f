import threading

from runtimes.backends.base import Backend, Host
from yaoyao.agents.models import Profile

# These libraries call `ast.parse` as they load, which in Python 3.11 can fail if two threads do it at once (gh-106905).
_loading = threading.Lock()


def backend_for(profile: Profile, host: Host | None = None) -> Backend:
    """The back end for a profile. A program or a remote agent also needs `host`."""
    # Imported on first use: these libraries would double the idle server's memory.
    if host and profile.is_program:
        with _loading:
            from runtimes.backends.acp import AcpBackend
        return AcpBackend(profile, host)
    if host and profile.is_remote:
        with _loading:
            from runtimes.backends.a2a import A2aBackend
        return A2aBackend(profile, host)
    with _loading:
        from runtimes.backends.model import ModelBackend
    return ModelBackend(profile)
