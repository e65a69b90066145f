from typing import Any, cast

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.core.mail import link_to
from yaoyao.sso import actions
from yaoyao.sso.models import Identity, Provider
from yaoyao.sso.serializers import CALLBACK_PATH
from yaoyao.web.admin import ActionAdmin, ReadOnlyAdmin, with_confirmation
from yaoyao.web.forms import LinesField

# django-allauth only speaks the protocol here, so its own tables stay empty.
admin.site.unregister([EmailAddress, SocialAccount, SocialApp, SocialToken])


class ProviderForm(forms.ModelForm):
    issuer = forms.CharField(label=_("Issuer"), help_text=Provider._meta.get_field("issuer").help_text)
    client_secret = forms.CharField(
        label=_("Client secret"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("Leave it empty to keep the saved one."),
    )
    allowed_domains = LinesField(
        label=_("Allowed domains"),
        required=False,
        help_text=_("One a line. Anyone with a verified address there gets an account. With none, no one does."),
    )


@admin.register(Provider)
class ProviderAdmin(ActionAdmin):
    form = ProviderForm
    list_display = ["name", "issuer", "workspace", "recovery_admin"]
    list_filter = ["created_at"]
    search_fields = ["name", "issuer"]
    readonly_fields = ["redirect_uri"]
    fields = [
        *("redirect_uri", "name", "issuer", "client_id", "client_secret"),
        *("allowed_domains", "trusts_addresses", "workspace", "recovery_admin"),
    ]
    actions = ["remove"]

    @admin.display(description=_("Redirect URI to register with the provider"))
    def redirect_uri(self, provider: Provider) -> str:
        return link_to(CALLBACK_PATH)

    @admin.action(description=_("Turn single sign-on off"))
    @with_confirmation(_("Turn single sign-on off? People who have no password can then no longer sign in."))
    def remove(self, request: HttpRequest, chosen: QuerySet[Provider]) -> None:
        actions.remove_provider(person(cast(User, request.user)))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return not Provider.objects.exists()

    def save_model(self, request: HttpRequest, obj: Provider, form: Any, change: bool) -> None:
        values = form.changes if change else form.cleaned_data
        obj.pk = actions.save_provider(person(cast(User, request.user)), **values).pk


@admin.register(Identity)
class IdentityAdmin(ReadOnlyAdmin):
    list_display = ["user", "email", "issuer", "created_at"]
    fields = ["user", "email", "issuer", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["user__username", "email"]
