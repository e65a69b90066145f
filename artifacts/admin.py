from django.contrib import admin

from artifacts.models import Artifact
from yaoyao.web.admin import ReadOnlyAdmin


@admin.register(Artifact)
class ArtifactAdmin(ReadOnlyAdmin):
    private_to = "tree__private_to"
    list_display = ["path", "version", "size_bytes", "author_name", "created_at"]
    list_filter = ["deleted", "created_at"]
    search_fields = ["path", "=sha256", "author_name"]
    fields = [
        *("path", "version", "size_bytes", "author_name", "created_at"),
        "sha256",
        "deleted",
        "is_unpacked",
        "is_summary",
        "turn",
    ]
