import json

from django.contrib import admin
from django.utils.html import format_html
from django.utils.translation import gettext as _

from yaoyao.events import log
from yaoyao.events.models import Event
from yaoyao.web.admin import ReadOnlyAdmin


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "workspace", "seq", "type", "actor_kind", "actor_name"]
    list_filter = ["actor_kind", "type", "created_at"]
    list_select_related = ["workspace"]
    search_fields = ["actor_name", "=actor_id", "=turn_id", "workspace__name"]
    ordering = ["-id"]
    exclude = ["data"]
    readonly_fields = ["content"]

    def content(self, event: Event) -> str:
        if event.audience not in {log.WORKSPACE, log.STAFF}:
            return _("Private to one person")
        return format_html("<pre>{}</pre>", json.dumps(event.data, indent=2, ensure_ascii=False))
