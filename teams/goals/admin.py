from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from teams.goals.actions.stopping import stop_goal
from teams.goals.models import Assignment, Goal, Verdict
from teams.models.usage import COUNTERS
from yaoyao.web.admin import BY_WORKSPACE, ReadOnlyAdmin, acting, with_confirmation


class JudgedAdmin(ReadOnlyAdmin):
    @admin.display(description=_("criteria"))
    def criteria_listed(self, work: Goal | Assignment) -> str:
        return "\n".join(criterion.summary for criterion in work.criteria)


@admin.register(Goal)
class GoalAdmin(JudgedAdmin):
    private_to = "topic__team__private_to"
    list_display = ["__str__", "workspace", "status", "generation", "input_tokens", "output_tokens", "created_at"]
    list_filter = ["status", "mode", BY_WORKSPACE, "created_at"]
    search_fields = ["=id", "request", "workspace__name"]
    fields = [
        *("request", "workspace", "topic", "mode", "status", "reason_code", "reason", "result"),
        *("created_at", "execution_ended_at", "revision", "generation", "budget_tokens", "budget_cost_usd", *COUNTERS),
        *("review", "criteria_listed", "stored_inspection"),
    ]
    actions = ["stop"]

    @admin.action(description=_("Stop the selected goals"))
    @with_confirmation(_("Stop these goals? Unfinished steps are lost, and their people can continue them."))
    def stop(self, request: HttpRequest, goals: QuerySet[Goal]) -> None:
        self.for_each(request, goals, lambda goal: stop_goal(acting(request, goal.workspace_id), goal.id), _("Stopped"))


@admin.register(Assignment)
class AssignmentAdmin(JudgedAdmin):
    private_to = "goal__topic__team__private_to"
    list_display = ["title", "goal", "agent", "status", "attempts"]
    list_filter = ["status"]
    search_fields = ["title", "agent__name"]
    fields = [
        *("title", "goal", "agent", "status", "attempts"),
        *("brief", "phase", "depends_on", "reason", "summary", "notes", "history"),
        *("criteria_listed", "stored_inspection"),
    ]


@admin.register(Verdict)
class VerdictAdmin(ReadOnlyAdmin):
    private_to = "goal__topic__team__private_to"
    list_display = ["goal", "generation", "status", "reason", "created_at"]
    list_filter = ["status"]
    search_fields = ["goal__request", "reason"]
