from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from yaoyao.core.zones import zone_names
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
        label=_("Keep my API tokens"),
        help_text=_("Otherwise they end, in case someone who knew the old password has made one."),
        required=False,
    )


def _zones() -> list[tuple[str, object]]:
    places = sorted(name for name in zone_names() if "/" in name and not name.startswith("Etc/"))
    return [("", _("As in the browser")), *((name, name.replace("_", " ")) for name in ["UTC", *places])]


class PreferencesForm(MergingForm, forms.Form):
    language = forms.ChoiceField(
        label=_("Language"), choices=[("", _("As in the browser")), *settings.LANGUAGES], required=False
    )
    time_zone = forms.ChoiceField(label=_("Time zone"), choices=_zones, required=False)


class InvitationForm(forms.Form):
    note = forms.CharField(label=_("Who is it for? (optional)"), max_length=100, required=False)
