"""Whether any worker is alive."""

import time

from django.core.cache import cache

from yaoyao.jobs.jobs import SWEEP_SECONDS

_SWEPT_AT = "swept-at"


def last_sweep() -> float | None:
    """When any worker last showed that it is alive, as a Unix time."""
    return cache.get(_SWEPT_AT)  # type: ignore[no-any-return]


def is_any_alive() -> bool:
    return time.time() - (last_sweep() or 0) <= 6 * SWEEP_SECONDS


def note_sweep() -> None:
    cache.set(_SWEPT_AT, time.time(), None)
