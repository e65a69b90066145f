from django.contrib.auth import authenticate, update_session_auth_hash
from django.http import HttpRequest
from django.utils.translation import gettext as _

from yaoyao.accounts.access import token_digest
from yaoyao.accounts.actions.users import change_password
from yaoyao.accounts.models import User
from yaoyao.core.errors import Invalid


def change_own_password(
    request: HttpRequest, user: User, *, old_password: str, new_password: str, keep_tokens: bool = False
) -> None:
    """Checks the old password and sets the new one. The session or token that made the request stays signed in."""
    if not authenticate(request, username=user.username, password=old_password):
        raise Invalid(_("That is not your current password."), field="old_password")
    asking = token_digest(request.headers.get("Authorization", "").rpartition(" ")[2])
    kept = user.tokens.all() if keep_tokens else user.tokens.filter(digest=asking)
    change_password(user, new_password, kept_tokens=kept, keeps_channels=keep_tokens)
    if request.session.session_key:
        update_session_auth_hash(request, user)
