"""Base classes for the Django admin, which may read anything but changes data only through actions."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, cast
from uuid import UUID

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts import access
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Refusal
from yaoyao.core.punctuation import headed
from yaoyao.web.forms import MergingForm
from yaoyao.web.pages import add_refusal

admin.site.site_header = admin.site.site_title = "Yaoyao"
admin.site.empty_value_display = "—"

# Django's Chinese catalog lacks or mistranslates these strings. Listing them here adds them to our catalog.
_REWORDED = (
    *(_("Model name"), _("Add link"), _("Change or view list link"), _(" By %(filter_title)s ")),
    *(_("Select %s to change"), _("Select %s to view"), _("active")),
    _("After you’ve created a user, you’ll be able to edit more user options."),
)

BY_WORKSPACE = ("workspace", admin.RelatedOnlyFieldListFilter)
"""The plain filter would name hidden workspaces too."""


def acting(request: HttpRequest, workspace_id: UUID) -> Actor:
    return access.admin(cast(User, request.user), workspace_id)


def labelled_filter(field: str, heading: Any, labels: Mapping[str, Any]) -> type[admin.SimpleListFilter]:
    """Builds a list filter for a field whose values are codes, and which has no choices of its own."""

    class Filter(admin.SimpleListFilter):
        title, parameter_name = heading, field

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return list(labels.items())

        def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
            return queryset.filter(**{field: self.value()}) if self.value() else queryset

    return Filter


def with_confirmation(question: Any) -> Callable[[Callable[..., None]], Callable[..., HttpResponse | None]]:
    """Decorates a destructive admin action, so that it runs only after a confirmation page that lists the rows."""

    def decorate(action: Callable[..., None]) -> Callable[..., HttpResponse | None]:
        @wraps(action)
        def confirmed(model_admin: admin.ModelAdmin, request: HttpRequest, rows: QuerySet) -> HttpResponse | None:
            if "confirmed" in request.POST:
                action(model_admin, request, rows)
                return None
            context = {**admin.site.each_context(request), "title": question, "rows": rows, "action": action.__name__}
            return TemplateResponse(request, "admin/confirm_action.html", context)

        return confirmed

    return decorate


class DiscreetAdmin(admin.ModelAdmin):
    private_to: str | None = None
    """The lookup path to the user whose direct chat a row belongs to. Admins cannot read such rows."""
    owner: str | None = None
    """The lookup path to the owner of a row's workspace.

    A runtime's hidden workspace has no owner, and may work for a direct chat.
    """

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows = super().get_queryset(request)
        if self.private_to:
            rows = rows.filter(**{self.private_to: None})
        owner = self.owner or (self.private_to and self.private_to.replace("private_to", "workspace__owner"))
        return rows.filter(**{f"{owner}__isnull": False}) if owner else rows

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django filters by any column named in the URL, which could reveal a hidden column letter by letter.
        fields = [one[0] if isinstance(one, tuple) else getattr(one, "parameter_name", one) for one in self.list_filter]
        is_offered = any(f"{lookup}__".startswith(f"{field}__") for field in fields)
        return is_offered and super().lookup_allowed(lookup, value, request)

    def for_each(self, request: HttpRequest, rows: QuerySet, act: Callable[[Any], object], done: Any) -> None:
        """Runs `act` on each row, with its own transaction and message, so that one refusal does not block the rest."""
        for row in rows:
            try:
                act(row)
                outcome, level = done, messages.SUCCESS
            except Refusal as refusal:
                outcome, level = refusal.message, messages.ERROR
            self.message_user(request, headed(row, outcome), level)


class ReadOnlyAdmin(DiscreetAdmin):
    ordering = ["-created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class RemovableAdmin(ReadOnlyAdmin):
    """For rows of a workspace that its people write, and that an admin may only delete."""

    remove: Callable[[Actor, UUID], None]
    actions = ["delete_for_good"]

    @admin.action(description=_("Delete for good"))
    @with_confirmation(_("Delete these for good?"))
    def delete_for_good(self, request: HttpRequest, rows: QuerySet) -> None:
        self.for_each(request, rows, lambda row: self.remove(acting(request, row.workspace_id), row.id), _("Deleted"))


class ActionAdmin(DiscreetAdmin):
    """An admin whose `save_model` calls an action with `form.changes`. A refusal is shown as a form error."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Does nothing, because the action has already saved the related objects."""

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            request.META["yaoyao.refusal"] = refusal
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change=change, **kwargs)
        if obj and not issubclass(form, MergingForm):
            form = type(form.__name__, (MergingForm, form), {})
        if refusal := request.META.get("yaoyao.refusal"):
            form.clean = lambda bound: add_refusal(bound, refusal)
        return form
