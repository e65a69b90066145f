from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class GoalsConfig(AppConfig):
    name = "teams.goals"
    verbose_name = _("Goals")

    def ready(self) -> None:
        from teams import hooks
        from teams.goals.actions import authority, incoming, progress, revise, stopping
        from yaoyao.accounts import hooks as account_hooks

        account_hooks.authority_changed.connect(authority.stop_outdated_work)
        account_hooks.agent_archived.connect(authority.release_agent)
        account_hooks.person_left.connect(authority.stop_direct_chats)
        hooks.team_changed.connect(authority.follow_team)
        hooks.topic_archived.connect(stopping.stop_archived_topic)
        hooks.message_posted.connect(incoming.message_posted)
        hooks.standard_changed.connect(revise.standard_changed)
        hooks.goal_changed.connect(progress.goal_changed)
        hooks.lead_begins.connect(progress.lead_begins)
        hooks.question_changed.connect(progress.question_changed)
        hooks.turn_ended.connect(progress.turn_ended)
