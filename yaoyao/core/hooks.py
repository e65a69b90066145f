"""Hooks let a lower-level app notify a higher-level app of a change, inside the transaction that makes it."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    """Decorates a stub function that defines the signature.

    Unlike a signal, a hook has a single receiver, which may refuse the change.
    """

    def __init__(self, signature: Callable[P, R]) -> None:
        self.receiver = signature

    def connect(self, receiver: Callable[P, R]) -> None:
        self.receiver = receiver

    def __call__(self, *arguments: P.args, **options: P.kwargs) -> R:
        return self.receiver(*arguments, **options)
