from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from runtimes.backends.probe import retest
from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.agents.actions.agents import create_agent, update_agent
from yaoyao.agents.actions.profiles import save_profile
from yaoyao.agents.actions.tool_servers import save_tool_server
from yaoyao.agents.models import Agent, Profile, ToolServer
from yaoyao.core.db import with_ids
from yaoyao.web.admin import BY_WORKSPACE, ActionAdmin, acting


@admin.register(Profile)
class ProfileAdmin(ActionAdmin):
    """Edits a profile's grants and limits.

    Its connection and tools are edited on the Models page, which tests the connection first.
    """

    list_display = ["name", "kind", "model", "for_everyone"]
    list_filter = ["kind", "provider", "is_trusted", "for_everyone"]
    search_fields = ["name", "model"]
    autocomplete_fields = ["workspaces"]
    readonly_fields = ["connection"]
    fields = [
        *("name", "connection", "max_running_turns", "first_token_seconds", "chunk_seconds", "turn_seconds"),
        *("for_everyone", "workspaces"),
    ]
    ordering = ["name"]
    actions = ["test"]

    @admin.action(description=_("Test the selected models"))
    def test(self, request: HttpRequest, profiles: QuerySet[Profile]) -> None:
        actor = person(cast(User, request.user))

        self.for_each(request, profiles, lambda profile: retest(actor, profile)(), _("The test passed"))

    @admin.display(description=_("connection"))
    def connection(self, profile: Profile) -> str:
        link = reverse("profile", args=[profile.id])
        where = f"{profile.command} · {profile.confinement.label}" if profile.confinement else profile.url
        return format_html('{} · {} · <a href="{}">{}</a>', profile.summary, where, link, _("Change and test"))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("new-profile")

    def save_model(self, request: HttpRequest, obj: Profile, form: Any, change: bool) -> None:
        save_profile(person(cast(User, request.user)), obj.id, **form.changes)


@admin.register(ToolServer)
class ToolServerAdmin(ActionAdmin):
    """Edits a tool server's grants. Everything else is edited on the Models page."""

    list_display = ["name", "profile", "command", "url", "for_everyone"]
    list_filter = ["profile"]
    search_fields = ["name", "command", "url"]
    readonly_fields = ["name", "profile", "command", "url", "is_trusted", "secret_names", "permissions"]
    fields = [*readonly_fields, "for_everyone", "workspaces"]
    autocomplete_fields = ["workspaces"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: ToolServer, form: Any, change: bool) -> None:
        save_tool_server(person(cast(User, request.user)), obj.profile_id, obj.id, **form.changes)

    @admin.display(description=_("names of its secrets"))
    def secret_names(self, server: ToolServer) -> str:
        return ", ".join(server.secret_names)

    def view_on_site(self, server: ToolServer) -> str:
        return reverse("tool-server", args=[server.profile_id, server.id])


@admin.register(Agent)
class AgentAdmin(ActionAdmin):
    owner = "workspace__owner"
    list_display = ["name", "workspace", "profile", "can_manage_team"]
    list_filter = ["can_manage_team", "archived", "profile", BY_WORKSPACE]
    search_fields = ["name", "workspace__name"]
    autocomplete_fields = ["workspace"]
    fields = ["workspace", "name", "instructions", "profile", "can_manage_team", "parallel_topics", "archived"]

    def get_readonly_fields(self, request: HttpRequest, obj: Agent | None = None) -> list[str]:
        return ["workspace"] if obj else ["archived"]

    def save_model(self, request: HttpRequest, obj: Agent, form: Any, change: bool) -> None:
        actor = acting(request, obj.workspace_id)
        if change:
            update_agent(actor, obj.id, **with_ids(form.changes))
        else:
            fields = with_ids(form.cleaned_data)
            del fields["workspace"]
            obj.pk = create_agent(actor, **fields).pk
