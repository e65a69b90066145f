from runtimes.backends.model.backend import ModelBackend

__all__ = ["ModelBackend"]
