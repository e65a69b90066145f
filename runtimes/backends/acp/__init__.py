from runtimes.backends.acp.backend import AcpBackend

__all__ = ["AcpBackend"]
