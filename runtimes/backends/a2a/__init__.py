from runtimes.backends.a2a.backend import A2aBackend

__all__ = ["A2aBackend"]
