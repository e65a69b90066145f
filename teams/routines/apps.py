from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RoutinesConfig(AppConfig):
    name = "teams.routines"
    verbose_name = _("Routines")

    def ready(self) -> None:
        from teams import hooks
        from teams.routines import actions
        from yaoyao.accounts import hooks as account_hooks

        account_hooks.owns_routine.connect(actions.owns_routine)
        account_hooks.person_left.connect(actions.pause_routines_of)
        hooks.result_posted.connect(actions.note_result)
