from django.contrib import admin

from teams.goals.models import Assignment, Goal, Verdict
from yaoyao.web.admin import ReadOnlyAdmin


@admin.register(Goal)
class GoalAdmin(ReadOnlyAdmin):
    private_to = "topic__team__private_to"
    list_display = ["__str__", "workspace", "status", "generation", "input_tokens", "output_tokens", "created_at"]
    list_filter = ["status", "mode"]
    search_fields = ["=id", "request", "workspace__name"]


@admin.register(Assignment)
class AssignmentAdmin(ReadOnlyAdmin):
    private_to = "goal__topic__team__private_to"
    list_display = ["title", "goal", "agent", "status", "attempts"]
    list_filter = ["status"]
    search_fields = ["title", "agent__name"]


@admin.register(Verdict)
class VerdictAdmin(ReadOnlyAdmin):
    private_to = "goal__topic__team__private_to"
    list_display = ["goal", "generation", "status", "reason", "created_at"]
    list_filter = ["status"]
    search_fields = ["goal__request", "reason"]
