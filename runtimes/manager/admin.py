from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from runtimes.manager.actions.deployments import grant_runtime
from runtimes.manager.models import Deployment, Grant
from runtimes.protocol import pairing
from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.web.admin import BY_WORKSPACE, ActionAdmin, ReadOnlyAdmin


@admin.register(Grant)
class GrantAdmin(ActionAdmin):
    list_display = ["runtime_kind", "runs_at", "for_everyone"]
    list_filter = ["for_everyone"]
    search_fields = ["runtime_kind"]
    readonly_fields = ["runtime_kind", "runs_at"]
    fields = ["runtime_kind", "runs_at", "for_everyone", "workspaces"]
    autocomplete_fields = ["workspaces"]
    ordering = ["runtime_kind"]

    @admin.display(description=_("runs at"))
    def runs_at(self, grant: Grant) -> str:
        paired = pairing.in_use(grant.runtime_kind)
        return str(_("This server")) if paired.is_embedded else paired.create_url

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Grant, form: Any, change: bool) -> None:
        grant_runtime(person(cast(User, request.user)), obj.runtime_kind, **form.cleaned_data)


@admin.register(Deployment)
class DeploymentAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "runtime_kind", "workspace", "task_id", "status", "diagnostics"]
    list_filter = ["runtime_kind", "goal__status", BY_WORKSPACE, "created_at"]
    list_select_related = ["workspace", "goal"]
    search_fields = ["=id", "task_id", "conversation_id", "=runs__runtime_deployment_id"]
    fields = ["workspace", "runtime_kind", "task_id", "conversation_id", "status", "diagnostics"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return Deployment.objects.open_to_diagnosis(request.user.pk).order_by(*self.ordering or ())

    @admin.display(description=_("status"), ordering="goal__status")
    def status(self, deployment: Deployment) -> str:
        return deployment.goal.get_status_display()

    @admin.display(description=_("diagnostics"))
    def diagnostics(self, deployment: Deployment) -> str:
        return format_html(
            '<a href="{}">{}</a>', reverse("diagnostics", args=[deployment.id]), _("Plans and callbacks")
        )
