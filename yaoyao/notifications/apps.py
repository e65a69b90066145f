from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class NotificationsConfig(AppConfig):
    name = "yaoyao.notifications"
    verbose_name = _("Notifications")

    def ready(self) -> None:
        from yaoyao.accounts import hooks
        from yaoyao.notifications import actions

        hooks.password_replaced.connect(actions.remove_unconfirmed_channels)
