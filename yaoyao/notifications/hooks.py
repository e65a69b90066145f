from collections.abc import Sequence

from yaoyao.accounts.models import User
from yaoyao.core.hooks import Hook
from yaoyao.notifications.models import Notification
from yaoyao.notifications.notices import Notice


@Hook
def notices_for(user: User, notifications: Sequence[Notification]) -> list[Notice]:
    """What to say of the notifications that the user has not seen yet, and may still see."""
    raise NotImplementedError
