from django.contrib import admin

from artifacts.skills.actions import remove_skill
from artifacts.skills.models import Skill
from yaoyao.web.admin import BY_WORKSPACE, RemovableAdmin


@admin.register(Skill)
class SkillAdmin(RemovableAdmin):
    remove = staticmethod(remove_skill)
    list_display = ["name", "workspace", "author_name", "created_at"]
    list_filter = [BY_WORKSPACE]
    search_fields = ["name", "description"]
    fields = ["name", "description", "text", "workspace", "author_name", "created_at"]
