"""Rate limiting in fixed time windows. The counts are in the cache, which a restart may empty."""

import hashlib
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits


class TooOften(Refusal):
    status = 429
    code = "rate_limited"
    message = _("Too many requests. Try again in {retry_after} seconds.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.details["retry_after"])}


@dataclass(frozen=True)
class Allowance:
    """A limit of `most` uses in a window of `seconds`. The window starts at the first use."""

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


def count_request(request: HttpRequest, user_id: int | None) -> None:
    Allowance(f"requests {user_id or address_of(request)}", limits.max_requests_per_minute, 60).spend()


def address_of(request: HttpRequest) -> str:
    """Returns the client's IP address.

    Each proxy appends the address that called it. Entries before those that our own proxies added may be forged.
    """
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR") or ""]
    hops = [hop.strip() for hop in hops if hop.strip()]
    while len(hops) > 1 and _is_proxy(hops[-1]):
        hops.pop()
    return hops[-1] if hops else ""


def _is_proxy(address: str) -> bool:
    try:
        return any(ip_address(address) in network for network in settings.PROXIES)
    except ValueError:
        return False
