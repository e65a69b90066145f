"""Hooks let a lower-level app notify a higher-level app of a change, inside the transaction that makes it."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    """Decorates a stub function that defines the signature.

    Unlike a signal, a hook must have a receiver, which may refuse the change. The last receiver gives the result.
    """

    def __init__(self, signature: Callable[P, R]) -> None:
        self.signature, self.receivers = signature, list[Callable[P, R]]()

    def connect(self, receiver: Callable[P, R]) -> None:
        if receiver not in self.receivers:
            self.receivers.append(receiver)

    def __call__(self, *arguments: P.args, **options: P.kwargs) -> R:
        return [receiver(*arguments, **options) for receiver in self.receivers or [self.signature]][-1]
