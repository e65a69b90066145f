"""Django admin reads anything, and changes things only through actions."""

from typing import Any, cast
from uuid import UUID

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from yaoyao.accounts import access
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Refusal
from yaoyao.web.pages import add_refusal

admin.site.site_header = admin.site.site_title = "Yaoyao"


def acting(request: HttpRequest, workspace_id: UUID) -> Actor:
    return access.admin(cast(User, request.user), workspace_id)


class DiscreetAdmin(admin.ModelAdmin):
    private_to: str | None = None
    """The lookup of the person whose direct chat a row belongs to. Admins do not read those."""
    owner: str | None = None
    """The lookup of its workspace's owner. A runtime's hidden workspace has none, and may work for a direct chat."""

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows = super().get_queryset(request)
        if self.private_to:
            rows = rows.filter(**{self.private_to: None})
        owner = self.owner or (self.private_to and self.private_to.replace("private_to", "workspace__owner"))
        return rows.filter(**{f"{owner}__isnull": False}) if owner else rows


class ReadOnlyAdmin(DiscreetAdmin):
    ordering = ["-created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ActionAdmin(DiscreetAdmin):
    """For a model whose `save_model` calls an action. A refusal comes back on the form, with the input kept."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """The action has saved these too."""

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            request.META["yaoyao.refusal"] = refusal
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change=change, **kwargs)
        if refusal := request.META.get("yaoyao.refusal"):
            form.clean = lambda bound: add_refusal(bound, refusal)
        return form
