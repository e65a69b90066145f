from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from teams.chat.actions import teams
from teams.chat.actions.teams import update_team
from teams.models import Approval, Fetch, Message, MonthlyUsage, Team, Topic, Turn
from teams.models.usage import COUNTERS
from yaoyao.core.db import with_ids
from yaoyao.web.admin import BY_WORKSPACE, ActionAdmin, ReadOnlyAdmin, acting


@admin.register(Team)
class TeamAdmin(ActionAdmin):
    owner = "workspace__owner"
    list_display = ["name", "workspace", "lead", "private_to", "created_at"]
    list_filter = ["archived", BY_WORKSPACE, "created_at"]
    list_select_related = ["workspace", "lead", "private_to"]
    search_fields = ["name", "workspace__name"]
    autocomplete_fields = ["workspace", "members", "lead"]
    fields = ["workspace", "name", "members", "lead", "rules", "archived"]
    ordering = ["-created_at"]

    def get_readonly_fields(self, request: HttpRequest, obj: Team | None = None) -> list[str]:
        return ["workspace"] if obj else ["archived"]

    def save_model(self, request: HttpRequest, obj: Team, form: Any, change: bool) -> None:
        actor = acting(request, obj.workspace_id)
        if change:
            update_team(actor, obj.id, **with_ids(form.changes))
        else:
            fields = with_ids(form.cleaned_data)
            del fields["workspace"]
            obj.pk = teams.create_team(actor, **fields).pk


@admin.register(Topic)
class TopicAdmin(ReadOnlyAdmin):
    private_to = "team__private_to"
    list_display = ["title", "team", "archived", "created_at"]
    list_filter = ["archived", "created_at"]
    fields = [*("title", "team", "archived", "created_at"), "group", "language", "time_zone"]
    search_fields = ["title", "team__name"]
    view_on_site = False


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    private_to = "topic__team__private_to"
    list_display = ["created_at", "topic", "author_name", "kind", "status"]
    list_filter = ["author_kind", "kind", "status", "created_at"]
    search_fields = ["text", "author_name"]
    fields = [
        *("created_at", "topic", "number", "author_name", "author_kind", "kind", "status"),
        *("text", "detail", "notes", "reasoning", "quote", "attachments", "turn"),
    ]


@admin.register(Turn)
class TurnAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "agent", "workspace", "kind", "state", "model_calls", "input_tokens", "output_tokens"]
    list_filter = ["state", "kind", BY_WORKSPACE, "created_at"]
    search_fields = ["=id", "agent__name", "error"]
    fields = [
        *("created_at", "agent", "workspace", "kind", "state", "error", *COUNTERS),
        *("ready_at", "lease_until", "lost_leases", "retries", "seconds_run", "ended_at"),
    ]


@admin.register(Approval)
class ApprovalAdmin(ReadOnlyAdmin):
    private_to = "message__topic__team__private_to"
    list_display = ["created_at", "kind", "tool", "status", "decision", "answered_by"]
    list_filter = ["status", "kind", "decision"]
    search_fields = ["message__text", "answer", "tool", "answered_by"]
    fields = [
        *("created_at", "kind", "tool", "status", "decision", "answered_by"),
        "answer",
        "options",
        "arguments",
        "message",
        "turn",
    ]


@admin.register(Fetch)
class FetchAdmin(ReadOnlyAdmin):
    private_to = "turn__topic__team__private_to"
    list_display = ["created_at", "address", "title"]
    list_filter = ["created_at"]
    search_fields = ["urls", "title"]

    @admin.display(description=_("URL"))
    def address(self, fetch: Fetch) -> str:
        return str(fetch)


@admin.register(MonthlyUsage)
class MonthlyUsageAdmin(ReadOnlyAdmin):
    owner = "workspace__owner"
    list_display = ["month", "workspace", *COUNTERS]
    list_filter = ["month", BY_WORKSPACE]
    search_fields = ["workspace__name"]
