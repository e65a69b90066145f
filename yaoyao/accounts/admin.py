from decimal import Decimal
from functools import partial
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from django.contrib.auth.models import Group
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from runtimes.backends.pricing import set_monthly_budget
from teams.models.usage import MonthlyUsage, this_month
from yaoyao.accounts.access import person
from yaoyao.accounts.actions import colleagues, users
from yaoyao.accounts.actions.colleagues import remove_person
from yaoyao.accounts.actions.users import update_user
from yaoyao.accounts.models import Invitation, Token, User, Workspace
from yaoyao.agents.actions import profiles
from yaoyao.agents.models import Profile
from yaoyao.core.text import dollars
from yaoyao.web.admin import BY_WORKSPACE, ActionAdmin, ReadOnlyAdmin, acting, labelled_filter, with_confirmation
from yaoyao.web.forms import MergingForm

admin.site.unregister(Group)

GRANTS = ("gets_shared_profiles", "profiles")


def _is_admin() -> forms.BooleanField:
    return forms.BooleanField(
        label=_("Administrator"),
        required=False,
        help_text=_(
            "Has full control of this server: all users, models, programs and settings, and this site, "
            "which shows every team's chats."
        ),
    )


class NewUserForm(UserCreationForm):
    is_staff = _is_admin()


class UserForm(MergingForm, UserChangeForm):
    password = None  # type: ignore[assignment]
    is_staff = _is_admin()
    is_active = forms.BooleanField(
        label=_("Active"),
        required=False,
        help_text=_("Unticking this stops their work, and ends their sessions and API tokens for good."),
    )
    gets_shared_profiles = forms.BooleanField(
        label=_("Shared models"),
        required=False,
        help_text=_(
            "Their own workspace has each model that is granted to everyone. An invited account starts without."
        ),
    )
    profiles = forms.ModelMultipleChoiceField(
        Profile.objects.order_by("name"),
        label=_("Other models"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("The models that their own workspace has in any case. Revoking one stops their running work."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["profiles"] = list(Profile.objects.filter(workspaces__owner=self.instance))
        self.initial["gets_shared_profiles"] = self.instance.owned_workspaces.filter(gets_shared_profiles=True).exists()

    def warning(self) -> str:
        if self.changes.get("is_active") is False:
            return gettext("Their work will stop, and their sessions and API tokens end for good. Save again to go on.")
        return ""


class ResetForm(AdminPasswordChangeForm):
    usable_password_help_text = _(
        "Either way their sessions and API tokens end. With no password, they can use only new tokens."
    )  # type: ignore[assignment]


@admin.register(User)
class UserAdmin(ActionAdmin, DjangoUserAdmin):
    list_display = ["username", "is_admin", "is_active", "last_login"]
    list_filter = [labelled_filter("is_staff", _("Administrator"), {"1": _("Yes"), "0": _("No")}), "is_active"]
    form = UserForm
    add_form = NewUserForm
    change_password_form = ResetForm
    add_fieldsets = ((None, {"fields": ["username", "password1", "password2", "is_staff"]}),)
    fieldsets = ((None, {"fields": ["username", "new_password", "is_active", "is_staff", *GRANTS, "last_login"]}),)
    actions = ["disable", "remove"]

    @admin.action(description=_("Disable the selected users"))
    @with_confirmation(_("Disable these users? Their work stops, and their sessions and API tokens end for good."))
    def disable(self, request: HttpRequest, chosen: QuerySet[User]) -> None:
        self.for_each(request, chosen, partial(update_user, cast(User, request.user), is_active=False), _("Disabled"))

    @admin.action(description=_("Remove the selected users from other people's workspaces"))
    @with_confirmation(_("Remove these users from other people's workspaces? They need a new invitation to come back."))
    def remove(self, request: HttpRequest, chosen: QuerySet[User]) -> None:
        def remove_one(user: User) -> None:
            for workspace in user.workspaces.exclude(owner=user):
                remove_person(acting(request, workspace.id), user.pk)

        self.for_each(request, chosen, remove_one, _("Removed"))

    @admin.display(description=_("Administrator"), boolean=True, ordering="is_staff")
    def is_admin(self, user: User) -> bool:
        return user.is_staff

    @admin.display(description=_("Password"))
    def new_password(self, user: User) -> str:
        """Shows a reset link instead of Django's password field, which reveals part of the hash."""
        link = reverse("admin:auth_user_password_change", args=[user.pk])
        return format_html('<a class="button" href="{}">{}</a>', link, _("Reset password"))

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return ["username", "new_password", "last_login"] if obj else []

    def log_change(self, request: HttpRequest, obj: User, message: Any) -> Any:
        # Django's own password form saves the user by itself, and this is its only hook.
        if "password1" in request.POST:
            users.note_new_password(obj, by=cast(User, request.user))
        return super().log_change(request, obj, message)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        by = cast(User, request.user)
        if change:
            changes = form.changes
            if "profiles" in changes:
                profiles.grant_profiles(by, obj, changes["profiles"])
            if "gets_shared_profiles" in changes:
                profiles.share_profiles(acting(request, person(obj).workspace_id), obj, changes["gets_shared_profiles"])
            users.update_user(by, obj, is_active=changes.get("is_active"), is_admin=changes.get("is_staff"))
        else:
            obj.pk = users.create_user(obj.username, form.cleaned_data["password1"], is_admin=obj.is_staff, by=by).pk


@admin.register(Workspace)
class WorkspaceAdmin(ActionAdmin):
    list_display = ["name", "owner", "calls", "tokens", "cost", "monthly_tokens", "monthly_cost_usd"]
    list_filter = ["created_at"]
    search_fields = ["name", "owner__username"]
    readonly_fields = ["name", "owner", "people", "instructions", "calls", "tokens", "cost"]
    fields = [*readonly_fields, "monthly_tokens", "monthly_cost_usd"]
    list_select_related = ["owner"]
    owner = "owner"
    ordering = ["-created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        month = MonthlyUsage.objects.filter(workspace=OuterRef("pk"), month=this_month())

        def used(amount: Any, nothing: int | Decimal = 0) -> Coalesce:
            return Coalesce(Subquery(month.values(amount=amount)), nothing)

        rows: QuerySet = super().get_queryset(request)
        return rows.annotate(  # type: ignore[no-any-return]
            calls=used(F("model_calls")),
            tokens=used(F("input_tokens") + F("output_tokens")),
            cost=used(F("known_cost_usd"), Decimal(0)),
            unpriced=used(F("unpriced_calls")),
        )

    @admin.display(description=_("calls this month"), ordering="calls")
    def calls(self, workspace: Any) -> str:
        return f"{workspace.calls:,}"

    @admin.display(description=_("tokens this month"), ordering="tokens")
    def tokens(self, workspace: Any) -> str:
        return f"{workspace.tokens:,}"

    @admin.display(description=_("cost this month"), ordering="cost")
    def cost(self, workspace: Any) -> str:
        if workspace.unpriced:
            return _("{cost}, plus calls with no price").format(cost=dollars(workspace.cost))
        return dollars(workspace.cost)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Workspace, form: Any, change: bool) -> None:
        set_monthly_budget(acting(request, obj.id), tokens=obj.monthly_tokens, cost_usd=obj.monthly_cost_usd)


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "user", "scope", "expires_at", "created_at", "last_used_on"]
    list_filter = ["scope", "last_used_on", "created_at"]
    search_fields = ["name", "user__username"]
    fields = ["name", "user", "scope", "routine", "expires_at", "created_at", "last_used_on"]
    actions = ["revoke"]

    @admin.action(description=_("Revoke the selected tokens"))
    @with_confirmation(_("Revoke these tokens? Whatever uses them loses access at once."))
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        by = cast(User, request.user)
        self.for_each(request, tokens, lambda token: users.revoke_token(token.user, token.id, by=by), _("Revoked"))


@admin.register(Invitation)
class InvitationAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "workspace", "note", "created_by", "expires_at"]
    list_filter = [BY_WORKSPACE, "created_at"]
    search_fields = ["note", "workspace__name", "created_by__username"]
    fields = ["created_at", "workspace", "note", "created_by", "expires_at"]
    actions = ["withdraw"]

    @admin.action(description=_("Withdraw the selected invitations"))
    @with_confirmation(_("Withdraw these invitations? Their links stop working."))
    def withdraw(self, request: HttpRequest, chosen: QuerySet[Invitation]) -> None:
        def withdraw_one(invitation: Invitation) -> None:
            colleagues.withdraw_invitation(acting(request, invitation.workspace_id), invitation.id)

        self.for_each(request, chosen, withdraw_one, _("Withdrawn"))
