from runtimes.backends.base import Backend
from yaoyao.agents.models import Profile


def backend_for(profile: Profile) -> Backend:
    # Imported on first use: the model libraries would double the idle server's memory.
    from runtimes.backends.model import ModelBackend

    return ModelBackend(profile)
