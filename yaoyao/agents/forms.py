from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from yaoyao.agents import providers
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import GOVERNED, Permission, Search, default_permission
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.web.forms import LinesField


def _optional_number(label: Any, default: int) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, required=False, min_value=1, widget=forms.NumberInput({"placeholder": default})
    )


def _price(label: Any) -> forms.DecimalField:
    return forms.DecimalField(label=label, required=False, min_value=0, max_digits=10, decimal_places=4)


class ProfileForm(forms.Form):
    provider = forms.ChoiceField(label=_("Provider"), choices=providers.choices, widget=forms.RadioSelect)
    model = forms.CharField(label=_("Model"), help_text=_("It must be able to call tools."))
    api_key = forms.CharField(
        label=_("API key"),
        required=False,
        help_text=_("Stored encrypted, and never shown again."),
        # Only what was just typed is rendered back, so that a wrong URL does not cost the key.
        widget=forms.PasswordInput({"autocomplete": "off"}, render_value=True),
    )
    base_url = forms.CharField(label=_("Base URL"), required=False)

    name = forms.CharField(label=_("Profile name"), required=False)
    max_running_turns = _optional_number(_("Turns at once"), limits.max_running_turns)
    first_token_seconds = _optional_number(_("Seconds to wait for the first token"), limits.first_token_seconds)
    chunk_seconds = _optional_number(_("Seconds to wait between chunks"), limits.chunk_seconds)
    turn_seconds = _optional_number(_("Seconds that a turn may run"), limits.turn_seconds)
    takes_images = forms.BooleanField(label=_("The model takes images"), required=False)
    input_price = _price(_("US dollars per million input tokens"))
    output_price = _price(_("US dollars per million output tokens"))

    search = forms.ChoiceField(label=_("Search with"), choices=Search.choices, required=False)
    search_url = forms.CharField(label=_("SearXNG URL"), required=False)
    search_key = forms.CharField(
        label=_("Tavily key"), required=False, widget=forms.PasswordInput({"autocomplete": "off"}, render_value=True)
    )
    private_hosts = LinesField(
        label=_("Private hosts that may be read, one a line"),
        required=False,
        help_text=_("Such as wiki.internal or 10.0.0.5:8080. All other private addresses are refused."),
    )
    sandbox_environment = LinesField(
        label=_("Folders to mount read-only in the sandbox, one a line"),
        required=False,
        help_text=_(
            "A virtual environment with a project's dependencies, say. Its bin folder comes first on the PATH."
        ),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for tool, label in GOVERNED.items():
            self.fields[tool] = forms.ChoiceField(label=label, choices=Permission.choices, required=False)
            self.initial[tool] = self.initial.get("tools", {}).get(tool, default_permission(tool))

    def clean(self) -> None:
        provider = providers.PROVIDERS.get(self.cleaned_data.get("provider", ""))
        has_key = self.cleaned_data.get("api_key") or self.initial.get("name")
        if provider and provider.key_variable and not has_key:
            self.add_error("api_key", _("{provider} needs an API key.").format(provider=provider.label))

    def settings(self) -> dict[str, Any]:
        """A key that is left empty stays as it was."""
        given = {name: value for name, value in self.cleaned_data.items() if value or not name.endswith("_key")}
        chosen = {tool: given.pop(tool) for tool in GOVERNED}
        if given["search"] != Search.SEARXNG:
            given["search_url"] = ""
        return {
            **given,
            "tools": {tool: one for tool, one in chosen.items() if one and one != default_permission(tool)},
        }

    def permissions(self) -> list[forms.BoundField]:
        """But for reading the web, which the page offers first."""
        return [self[tool] for tool in GOVERNED if tool != "fetch_url"]

    def limits(self) -> list[forms.BoundField]:
        names = ["name", "max_running_turns", "first_token_seconds", "chunk_seconds", "turn_seconds"]
        return [self[name] for name in names]

    def has_errors_in_limits(self) -> bool:
        return any(field.errors for field in self.limits())


class AgentForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=60, help_text=_("People and agents mention it by this name."))
    instructions = forms.CharField(
        label=_("Instructions"),
        required=False,
        help_text=_("What it is good at, and how it should work."),
        widget=forms.Textarea({"rows": 6}),
    )
    profile = forms.ModelChoiceField(Profile.objects.none(), label=_("Model"), empty_label=None)
    can_manage_team = forms.BooleanField(
        label=_("May form teams and lead goals"),
        required=False,
        help_text=_(
            "It can then create agents and teams when you ask, and take on deliveries. "
            "Agents that it creates never get this. Turning it off stops its work."
        ),
    )

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field: Any = self.fields["profile"]
        field.queryset = Profile.objects.granted_to(actor.workspace_id).order_by("name")
        field.label_from_instance = lambda profile: f"{profile.name} ({profile.model})"
        field.initial = field.queryset.default()
