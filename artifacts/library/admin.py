from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from artifacts.library.models import LibraryFile
from teams.deletion.library import delete_library_file
from yaoyao.web.admin import ReadOnlyAdmin, acting, with_confirmation


@admin.register(LibraryFile)
class LibraryFileAdmin(ReadOnlyAdmin):
    private_to = "tree__private_to"
    list_display = ["path", "workspace", "version", "size_bytes", "author_name", "created_at"]
    list_filter = ["created_at"]
    list_select_related = ["tree__workspace"]
    search_fields = ["path", "=sha256", "author_name"]
    fields = ["path", "workspace", "version", "size_bytes", "author_name", "created_at", "sha256"]
    actions = ["delete_for_good"]

    @admin.display(description=_("workspace"))
    def workspace(self, file: LibraryFile) -> str:
        return file.tree.workspace.name

    @admin.action(description=_("Delete for good"))
    @with_confirmation(_("Delete these files, with all their versions?"))
    def delete_for_good(self, request: HttpRequest, files: QuerySet[LibraryFile]) -> None:
        one_of_each = {(file.tree_id, file.path): file.id for file in files}
        self.for_each(
            request,
            files.filter(id__in=one_of_each.values()),
            lambda file: delete_library_file(acting(request, file.tree.workspace_id), file.id),
            _("Deleted"),
        )
