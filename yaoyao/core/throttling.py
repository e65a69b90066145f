"""Counting what a caller does in a window of time. The counts are in the cache, which a restart may empty."""

import hashlib
import math
import time
from contextlib import suppress
from dataclasses import dataclass

from django.core.cache import cache
from django.utils.translation import gettext_lazy as _

from yaoyao.core.errors import Refusal


class TooOften(Refusal):
    status = 429
    code = "rate_limited"
    message = _("Too many requests. Try again in {retry_after} seconds.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.details["retry_after"])}


@dataclass(frozen=True)
class Allowance:
    """The window opens with the first use."""

    who: str
    most: int
    seconds: int

    def spend(self, refusal: type[TooOften] = TooOften) -> None:
        ends_at = cache.get_or_set(self._key, time.time() + self.seconds, self.seconds) or 0
        counter = f"{self._key}:{ends_at}"
        cache.add(counter, 0, self.seconds + 1)
        with suppress(ValueError):  # The cache was emptied just now.
            if cache.incr(counter) > self.most:
                raise refusal(retry_after=max(1, math.ceil(ends_at - time.time())))

    def refund(self) -> None:
        with suppress(ValueError):
            cache.decr(f"{self._key}:{cache.get(self._key)}")

    def reset(self) -> None:
        cache.delete(self._key)

    @property
    def _key(self) -> str:
        return "allowance:" + hashlib.sha256(self.who.encode(errors="replace")).hexdigest()
