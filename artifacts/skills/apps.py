from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SkillsConfig(AppConfig):
    name = "artifacts.skills"
    verbose_name = _("Skills")

    def ready(self) -> None:
        from artifacts.skills import actions
        from yaoyao.accounts import hooks

        hooks.skills_chosen.connect(actions.names_of)
