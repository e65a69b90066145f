from typing import Any, cast

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from teams.staffing import actions
from teams.staffing.models import Classification, Keyword, Pattern
from teams.staffing.proposals import KIND_LABELS, TIER_LABELS
from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.web.admin import BY_WORKSPACE, ActionAdmin, ReadOnlyAdmin, labelled_filter


@admin.register(Keyword)
class KeywordAdmin(ActionAdmin):
    list_display = ["name", "group", "spellings"]
    list_filter = ["group"]
    search_fields = ["name", "spellings"]
    actions = None

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def save_model(self, request: HttpRequest, obj: Keyword, form: Any, change: bool) -> None:
        actor = person(cast(User, request.user))
        obj.pk = actions.save_keyword(actor, obj.id if change else None, **form.cleaned_data).pk

    def delete_model(self, request: HttpRequest, obj: Keyword) -> None:
        actions.remove_keyword(person(cast(User, request.user)), obj.id)


@admin.register(Pattern)
class PatternAdmin(ReadOnlyAdmin):
    list_display = ["name", "workspace", "pattern", "category"]
    list_filter = ["category", BY_WORKSPACE]
    search_fields = ["name", "pattern", "workspace__name"]


@admin.register(Classification)
class ClassificationAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "workspace", "team", "work", "tier", "overridden"]
    list_filter = [labelled_filter("kind", _("kind"), KIND_LABELS), BY_WORKSPACE, "created_at"]
    list_select_related = ["workspace", "team"]
    search_fields = ["team__name", "workspace__name", "=text_sha256"]
    exclude = ["suggested_in"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).exclude(team=None)

    @admin.display(description=_("kind"), ordering="kind")
    def work(self, record: Classification) -> str:
        return str(KIND_LABELS.get(record.kind, record.kind))

    @admin.display(description=_("tier"))
    def tier(self, record: Classification) -> str:
        return str(TIER_LABELS[str(record)])

    @admin.display(description=_("overridden"), boolean=True)
    def overridden(self, record: Classification) -> bool:
        return bool(record.classification["override"])
