from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from teams.routines.actions import edit_routine, remove_routine
from teams.routines.models import Routine, Run
from yaoyao.web.admin import BY_WORKSPACE, ReadOnlyAdmin, RemovableAdmin, acting


@admin.register(Routine)
class RoutineAdmin(RemovableAdmin):
    remove = staticmethod(remove_routine)
    private_to = "team__private_to"
    list_display = ["name", "workspace", "owner", "cron", "next_run_at", "is_paused"]
    list_filter = ["is_paused", BY_WORKSPACE]
    search_fields = ["name", "request", "owner__username"]
    fields = [
        "name",
        "workspace",
        "team",
        "owner",
        "request",
        "criteria",
        "cron",
        "time_zone",
        "next_run_at",
        "is_paused",
    ]
    actions = ["pause", "delete_for_good"]
    view_on_site = False

    @admin.action(description=_("Pause the selected routines"))
    def pause(self, request: HttpRequest, chosen: QuerySet[Routine]) -> None:
        def pause_one(routine: Routine) -> None:
            edit_routine(acting(request, routine.workspace_id), routine.id, paused=True)

        self.for_each(request, chosen, pause_one, _("Paused"))


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    private_to = "routine__team__private_to"
    list_display = ["created_at", "routine", "scheduled_for", "outcome", "reason"]
    fields = ["created_at", "routine", "scheduled_for", "outcome", "reason"]
    list_filter = ["outcome"]
    search_fields = ["routine__name"]
