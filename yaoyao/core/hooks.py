"""How a lower app tells a higher one of a change, inside the transaction that makes it."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    """Decorates a function that only gives the signature. Unlike a signal, it has one receiver, which may refuse."""

    def __init__(self, signature: Callable[P, R]) -> None:
        self.receiver = signature

    def connect(self, receiver: Callable[P, R]) -> None:
        self.receiver = receiver

    def __call__(self, *arguments: P.args, **options: P.kwargs) -> R:
        return self.receiver(*arguments, **options)
