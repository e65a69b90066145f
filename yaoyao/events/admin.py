import json
from functools import reduce
from operator import or_

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from yaoyao.events import audit, log
from yaoyao.events.models import AuditEntry, Event
from yaoyao.web.admin import BY_WORKSPACE, ReadOnlyAdmin, labelled_filter

_ACTORS = {"person": _("Person"), "admin": _("Admin"), "agent": _("Agent"), "system": _("System")}
_BY_ACTOR = labelled_filter("actor_kind", _("kind of actor"), _ACTORS)


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    owner = "workspace__owner"
    list_display = ["created_at", "workspace", "seq", "type", "acted_as", "actor_name"]
    list_filter = [_BY_ACTOR, BY_WORKSPACE, "created_at", "type"]
    list_select_related = ["workspace"]
    search_fields = ["type", "actor_name", "=actor_id", "=turn_id", "workspace__name"]
    ordering = ["-id"]
    fields = [
        *("created_at", "workspace", "seq", "type", "acted_as", "actor_name"),
        "actor_id",
        "turn_id",
        "audience",
        "content",
    ]

    @admin.display(description=_("kind of actor"), ordering="actor_kind")
    def acted_as(self, event: Event) -> str:
        return str(_ACTORS[event.actor_kind])

    @admin.display(description=_("content"))
    def content(self, event: Event) -> str:
        if event.audience not in {log.WORKSPACE, log.STAFF}:
            return str(_("Private to one person"))
        return format_html("<pre>{}</pre>", json.dumps(event.data, indent=2, ensure_ascii=False))


@admin.register(AuditEntry)
class AuditAdmin(EventAdmin):
    """The audit trail: who changed what, and in which turn. What people and agents say is on the Messages page."""

    list_display = ["what", "created_at", "workspace", "in_turn"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        # This leaves out each workspace's copy of a saved profile's event, and read marks, which affect no one else.
        no_change = (
            Q(type__startswith="message.") | Q(type="mark.saved") | Q(type="profile.saved", audience=log.WORKSPACE)
        )
        return super().get_queryset(request).exclude(actor_kind="system").exclude(no_change)

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        found, has_doubles = super().get_search_results(request, queryset, search_term)
        named = reduce(or_, (Q(**{f"data__{key}__icontains": search_term}) for key in audit.NAMING_FIELDS))
        return found | queryset.filter(named, audience__in=[log.WORKSPACE, log.STAFF]), has_doubles

    @admin.display(description=_("what happened"))
    def what(self, event: Event) -> str:
        return audit.sentence_for(event)

    @admin.display(description=_("turn"))
    def in_turn(self, event: Event) -> str:
        if event.turn_id is None:
            return ""
        link = reverse("admin:teams_turn_change", args=[event.turn_id])
        return format_html('<a href="{}">{}</a>', link, str(event.turn_id)[:8])
