from runtimes.backends.base import Backend, Host
from yaoyao.agents.models import Profile


def backend_for(profile: Profile, host: Host | None = None) -> Backend:
    """The back end for a profile. A program or a remote agent also needs `host`."""
    # Imported on first use: these libraries would double the idle server's memory.
    if host and profile.is_program:
        from runtimes.backends.acp import AcpBackend

        return AcpBackend(profile, host)
    if host and profile.is_remote:
        from runtimes.backends.a2a import A2aBackend

        return A2aBackend(profile, host)
    from runtimes.backends.model import ModelBackend

    return ModelBackend(profile)
