from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.forms import UserChangeForm, UserCreationForm
from django.contrib.auth.models import Group
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from teams.goals.actions.authority import change_user
from yaoyao.accounts.actions import users
from yaoyao.accounts.models import Token, User, Workspace
from yaoyao.agents.models import Profile
from yaoyao.web.admin import ActionAdmin, ReadOnlyAdmin, acting

admin.site.unregister(Group)


class UserForm(UserChangeForm):
    profiles = forms.ModelMultipleChoiceField(
        Profile.objects.filter(for_everyone=False),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Profiles that are granted to every workspace are not listed. Revoking one stops running work."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["profiles"] = list(Profile.objects.filter(workspaces__owner=self.instance))


@admin.register(User)
class UserAdmin(ActionAdmin, DjangoUserAdmin):
    list_display = ["username", "is_staff", "is_active", "last_login"]
    list_filter = ["is_staff", "is_active"]
    form = UserForm
    add_form = UserCreationForm
    add_fieldsets = ((None, {"fields": ["username", "password1", "password2", "is_staff"]}),)
    fieldsets = ((None, {"fields": ["username", "password", "is_active", "is_staff", "profiles", "last_login"]}),)

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return ["username", "last_login"] if obj else []

    def log_change(self, request: HttpRequest, obj: User, message: Any) -> Any:
        # Django's own password form saves the user by itself, and this is its only hook.
        if "password1" in request.POST:
            users.note_new_password(cast(User, request.user), obj)
        return super().log_change(request, obj, message)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        by = cast(User, request.user)
        if change:
            change_user(by, obj, is_active=obj.is_active, is_admin=obj.is_staff, granted=form.cleaned_data["profiles"])
        else:
            obj.pk = users.create_user(obj.username, form.cleaned_data["password1"], is_admin=obj.is_staff, by=by).pk


@admin.register(Workspace)
class WorkspaceAdmin(ActionAdmin):
    list_display = ["name", "owner", "monthly_tokens", "monthly_cost_usd", "created_at"]
    search_fields = ["name"]
    readonly_fields = ["name", "owner", "people"]
    list_select_related = ["owner"]
    owner = "owner"
    ordering = ["-created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Workspace, form: Any, change: bool) -> None:
        users.set_monthly_budget(acting(request, obj.id), tokens=obj.monthly_tokens, cost_usd=obj.monthly_cost_usd)


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "user", "created_at"]
    search_fields = ["name", "user__username"]
