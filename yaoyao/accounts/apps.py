from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AccountsConfig(AppConfig):
    name = "yaoyao.accounts"
    verbose_name = _("Accounts")
