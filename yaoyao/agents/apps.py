from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AgentsConfig(AppConfig):
    name = "yaoyao.agents"
    verbose_name = _("Agents and models")
