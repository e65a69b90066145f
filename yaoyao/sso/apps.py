from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SingleSignOnConfig(AppConfig):
    name = "yaoyao.sso"
    verbose_name = _("Single sign-on")

    def ready(self) -> None:
        from yaoyao.accounts import hooks
        from yaoyao.sso.models import may_use_a_password

        hooks.may_use_a_password.connect(may_use_a_password)
