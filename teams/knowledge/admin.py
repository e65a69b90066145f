from django.contrib import admin

from teams.knowledge.actions.memories import remove_memory
from teams.knowledge.actions.standards import remove_standard
from teams.knowledge.models import Memory, Standard
from yaoyao.web.admin import BY_WORKSPACE, RemovableAdmin


class ForATeamAdmin(RemovableAdmin):
    private_to = "team__private_to"
    owner = "workspace__owner"
    list_display = ["__str__", "workspace", "team", "author_name", "created_at"]
    list_select_related = ["workspace", "team"]
    search_fields = ["text", "author_name"]


@admin.register(Standard)
class StandardAdmin(ForATeamAdmin):
    remove = staticmethod(remove_standard)
    list_filter = [BY_WORKSPACE]
    fields = ["text", "stored_check", "workspace", "team", "author_name", "created_at"]


@admin.register(Memory)
class MemoryAdmin(ForATeamAdmin):
    remove = staticmethod(remove_memory)
    list_filter = ["status", BY_WORKSPACE]
    fields = ["text", "status", "workspace", "team", "author_name", "confirmed_by", "created_at"]
