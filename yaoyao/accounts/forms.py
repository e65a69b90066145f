from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import Token
from yaoyao.core.zones import zone_choices
from yaoyao.web.forms import MergingForm


class SetupForm(forms.Form):
    username = forms.CharField(
        label=_("Username"), widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    password = forms.CharField(
        label=_("Password"),
        help_text=_("At least 8 characters."),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class TokenForm(forms.Form):
    name = forms.CharField(label=_("What is the token for?"), max_length=100)
    scope = forms.ChoiceField(label=_("What may it do?"), choices=Token.Scope.choices[:2], required=False)
    days = forms.TypedChoiceField(
        label=_("Expires"),
        choices=[("", _("Never")), (7, _("In a week")), (30, _("In 30 days")), (365, _("In a year"))],
        coerce=int,
        required=False,
    )

    def terms(self) -> dict[str, Any]:
        days = self.cleaned_data["days"]
        expires_at = timezone.now() + timedelta(days=days) if days else None
        return {"name": self.cleaned_data["name"], "scope": self.cleaned_data["scope"], "expires_at": expires_at}


class EmailForm(forms.Form):
    email = forms.EmailField(
        label=_("E-mail address"), max_length=254, widget=forms.EmailInput({"autocomplete": "email"})
    )


class OwnEmailForm(EmailForm):
    password = forms.CharField(
        label=_("Your password"),
        help_text=_("The address can reset your password, so setting it needs the password."),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )


class NewPasswordForm(forms.Form):
    new_password = forms.CharField(
        label=_("New password"),
        help_text=_("At least 8 characters."),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "autofocus": True}),
    )


class PasswordForm(forms.Form):
    old_password = forms.CharField(
        label=_("Current password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    new_password = forms.CharField(
        label=_("New password"),
        help_text=_("At least 8 characters."),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    keep_tokens = forms.BooleanField(
        label=_("Keep my API tokens and notification channels"),
        help_text=_("Otherwise they end, in case someone who knew the old password has made one."),
        required=False,
    )


def _zones() -> list[tuple[str, object]]:
    return [("", _("As in the browser")), *zone_choices()]


class PreferencesForm(MergingForm, forms.Form):
    language = forms.ChoiceField(
        label=_("Language"), choices=[("", _("As in the browser")), *settings.LANGUAGES], required=False
    )
    time_zone = forms.ChoiceField(label=_("Time zone"), choices=_zones, required=False)


class InvitationForm(forms.Form):
    note = forms.CharField(label=_("Who is it for? (optional)"), max_length=100, required=False)
