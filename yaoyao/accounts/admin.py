from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import Group
from django.http import HttpRequest

from yaoyao.accounts import actions
from yaoyao.accounts.models import Token, User, Workspace
from yaoyao.web.admin import ActionAdmin, ReadOnlyAdmin

admin.site.unregister(Group)


@admin.register(User)
class UserAdmin(ActionAdmin, DjangoUserAdmin):
    list_display = ["username", "is_staff", "is_active", "last_login"]
    list_filter = ["is_staff", "is_active"]
    add_form = UserCreationForm
    add_fieldsets = ((None, {"fields": ["username", "password1", "password2", "is_staff"]}),)
    fieldsets = ((None, {"fields": ["username", "password", "is_active", "is_staff", "last_login"]}),)

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return ["username", "last_login"] if obj else []

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        by = cast(User, request.user)
        if change:
            actions.update_user(by, obj, is_active=obj.is_active, is_admin=obj.is_staff)
        else:
            obj.pk = actions.create_user(obj.username, form.cleaned_data["password1"], is_admin=obj.is_staff, by=by).pk


@admin.register(Workspace)
class WorkspaceAdmin(ReadOnlyAdmin):
    list_display = ["name", "owner", "created_at"]
    search_fields = ["name"]


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "user", "created_at"]
    search_fields = ["name", "user__username"]
