from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from yaoyao.core.limits import limits
from yaoyao.core.text import fold
from yaoyao.core.throttling import Allowance, TooOften, address_of

WINDOW_SECONDS = 300
NAMES_PER_ADDRESS = 10


class TooManyTries(TooOften):
    message = _("Too many wrong passwords. Try again in {retry_after} seconds.")


class ThrottledBackend(ModelBackend):
    """Every check of a password goes through here: the sign-in page, the admin's, the API's, and a change."""

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **more: Any
    ) -> Any:
        # By address too, so that a stranger elsewhere cannot lock someone out.
        address = address_of(request) if request else ""
        of_name = Allowance(f"login {address} {fold(username or '')}", limits.max_login_tries, WINDOW_SECONDS)
        of_address = Allowance(f"logins {address}", NAMES_PER_ADDRESS * limits.max_login_tries, WINDOW_SECONDS)
        # Before the check, which is slow, or many guesses at once would all pass.
        of_name.spend(TooManyTries)
        of_address.spend(TooManyTries)
        if user := super().authenticate(request, username, password, **more):
            of_name.reset()
            of_address.refund()
            return user
        # Django's own back end is listed only for sessions that name it, and must not be asked next.
        raise PermissionDenied
