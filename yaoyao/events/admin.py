from django.contrib import admin

from yaoyao.events.models import Event
from yaoyao.web.admin import ReadOnlyAdmin


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "workspace", "seq", "type", "actor_kind", "actor_name"]
    list_filter = ["actor_kind", "type", "created_at"]
    list_select_related = ["workspace"]
    search_fields = ["actor_name", "=actor_id", "=turn_id", "workspace__name"]
    ordering = ["-id"]
