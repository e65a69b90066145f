from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts import hooks
from yaoyao.core.limits import limits
from yaoyao.core.text import fold
from yaoyao.core.throttling import Allowance, TooOften, address_of

WINDOW_SECONDS = 300
NAMES_PER_ADDRESS = 10


class TooManyTries(TooOften):
    message = _("Too many wrong passwords. Try again in {retry_after} seconds.")


class ThrottledBackend(ModelBackend):
    """Rate-limits every password check: the sign-in page, the admin, the API and password changes."""

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **more: Any
    ) -> Any:
        # The limit is also keyed by address, so that a stranger elsewhere cannot lock a user out.
        address = address_of(request) if request else ""
        of_name = Allowance(f"login {address} {fold(username or '')}", limits.max_login_tries, WINDOW_SECONDS)
        of_address = Allowance(f"logins {address}", NAMES_PER_ADDRESS * limits.max_login_tries, WINDOW_SECONDS)
        # The attempt is counted before the slow check, or many concurrent guesses would all get past the limit.
        of_name.spend(TooManyTries)
        of_address.spend(TooManyTries)
        user = super().authenticate(request, username, password, **more)
        if user and hooks.may_use_a_password(user.pk):
            of_name.reset()
            of_address.refund()
            return user
        return None
