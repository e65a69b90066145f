from django import forms
from django.utils.translation import gettext_lazy as _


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
