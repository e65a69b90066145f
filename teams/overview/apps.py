from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class OverviewConfig(AppConfig):
    name = "teams.overview"
    verbose_name = _("Needs you")

    def ready(self) -> None:
        from teams.overview import notices
        from yaoyao.notifications import hooks

        hooks.notices_for.connect(notices.notices_for)
