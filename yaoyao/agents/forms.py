import re
from typing import Any

from django import forms
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from yaoyao.agents import providers
from yaoyao.agents.models import Profile, ToolServer
from yaoyao.agents.tools import GOVERNED, OWN_TOOL, WRITING, Permission, Search, default_permission
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.web.forms import LinesField, SecretsField

MEANINGS = {
    Profile.Confinement.CONFINED: _("its own installation and a copy of one topic's files. No network."),
    Profile.Confinement.ONLINE: _("the same, and all that this server can reach over the network."),
    Profile.Confinement.TRUSTED: _("all that Yaoyao can, with every workspace's files and the saved keys."),
}


def _optional_number(label: Any, default: int) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, required=False, min_value=1, widget=forms.NumberInput({"placeholder": default})
    )


def _price(label: Any) -> forms.DecimalField:
    return forms.DecimalField(label=label, required=False, min_value=0, max_digits=10, decimal_places=4)


def _secret(label: Any, **options: Any) -> forms.CharField:
    # Only what was just typed is rendered back, so that a wrong URL does not cost the key.
    widget = forms.PasswordInput({"autocomplete": "off"}, render_value=True)
    return forms.CharField(label=label, required=False, widget=widget, **options)


def _also_an_agent() -> forms.BooleanField:
    return forms.BooleanField(label=_("Also add it to my agents"), required=False, initial=True)


_KEPT_SAFE = _("Stored encrypted, and never shown again.")


class AnyProfileForm(forms.Form):
    name = forms.CharField(label=_("Profile name"), required=False)
    max_running_turns = _optional_number(_("Turns at once"), limits.max_running_turns)
    first_token_seconds = _optional_number(_("Seconds that it may be silent"), limits.first_token_seconds)
    turn_seconds = _optional_number(_("Seconds that a turn may run"), limits.turn_seconds)

    def settings(self) -> dict[str, Any]:
        """A key that is left empty stays as it was."""
        given = {name: value for name, value in self.cleaned_data.items() if value or not name.endswith("_key")}
        return {name: value for name, value in given.items() if name != "also_an_agent"}

    def limits(self) -> list[forms.BoundField]:
        names = ["name", "max_running_turns", "first_token_seconds", "chunk_seconds", "turn_seconds"]
        return [self[name] for name in names if name in self.fields]

    def has_errors_in_limits(self) -> bool:
        return any(field.errors for field in self.limits())


class LocalProfileForm(AnyProfileForm):
    governed: list[str]

    input_price = _price(_("US dollars per million input tokens"))
    output_price = _price(_("US dollars per million output tokens"))
    search = forms.ChoiceField(label=_("Search with"), choices=Search.choices, required=False)
    search_url = forms.CharField(label=_("SearXNG URL"), required=False)
    search_key = _secret(_("Tavily key"))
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
        for tool in self.governed:
            self.fields[tool] = forms.ChoiceField(label=GOVERNED[tool], choices=Permission.choices, required=False)
            self.initial[tool] = self.initial.get("tools", {}).get(tool, default_permission(tool))

    def settings(self) -> dict[str, Any]:
        given = super().settings()
        chosen = {tool: given.pop(tool) for tool in self.governed}
        if given["search"] != Search.SEARXNG:
            given["search_url"] = ""
        return {
            **given,
            "tools": {tool: one for tool, one in chosen.items() if one and one != default_permission(tool)},
        }

    def permissions(self) -> list[forms.BoundField]:
        """But for reading the web, which the page offers first."""
        return [self[tool] for tool in self.governed if tool != "fetch_url"]


class ProfileForm(LocalProfileForm):
    governed = [tool for tool in GOVERNED if tool != OWN_TOOL]

    provider = forms.ChoiceField(label=_("Provider"), choices=providers.choices, widget=forms.RadioSelect)
    model = forms.CharField(label=_("Model"), help_text=_("It must be able to call tools."))
    api_key = _secret(_("API key"), help_text=_KEPT_SAFE)
    base_url = forms.CharField(label=_("Base URL"), required=False)
    first_token_seconds = _optional_number(_("Seconds to wait for the first token"), limits.first_token_seconds)
    chunk_seconds = _optional_number(_("Seconds to wait between chunks"), limits.chunk_seconds)
    takes_images = forms.BooleanField(label=_("The model takes images"), required=False)

    def clean(self) -> None:
        provider = providers.PROVIDERS.get(self.cleaned_data.get("provider", ""))
        has_key = self.cleaned_data.get("api_key") or self.initial.get("name")
        if provider and provider.key_variable and not has_key:
            self.add_error("api_key", _("{provider} needs an API key.").format(provider=provider.label))


class ProgramForm(LocalProfileForm):
    governed = [OWN_TOOL, *(tool for tool in ProfileForm.governed if tool not in WRITING)]

    preset = forms.ChoiceField(
        label=_("Program"), choices=Profile.Preset.choices, required=False, widget=forms.RadioSelect
    )
    command = forms.CharField(
        label=_("Command"),
        required=False,
        help_text=_("As you would type it on this server. It runs with no shell."),
        widget=forms.TextInput({"placeholder": "hermes acp", "spellcheck": "false", "autocapitalize": "off"}),
    )
    model_profile = forms.ModelChoiceField(
        Profile.objects.of_models().order_by("name"),
        label=_("Model"),
        required=False,
        empty_label=_("None: it brings its own"),
        help_text=_("Yaoyao passes its requests on. It never sees the key, and each call counts towards budgets."),
    )
    confinement = forms.ChoiceField(
        label=_("What it may reach"),
        choices=[(one, format_lazy("{}: {}", one.label, MEANINGS[one])) for one in Profile.Confinement],
        widget=forms.RadioSelect,
    )
    environment = SecretsField(
        "=", label=_("Environment variables, as NAME=value, one a line"), required=False, help_text=_KEPT_SAFE
    )
    search = forms.ChoiceField(
        label=_("Search with"), choices=[one for one in Search.choices if one[0] != Search.PROVIDER], required=False
    )
    also_an_agent = _also_an_agent()

    def settings(self) -> dict[str, Any]:
        given = super().settings()
        confinement = given.pop("confinement")
        return {
            **given,
            "is_trusted": confinement == Profile.Confinement.TRUSTED,
            "reaches_network": confinement == Profile.Confinement.ONLINE,
        }


class RemoteForm(AnyProfileForm):
    base_url = forms.CharField(
        label=_("URL"),
        help_text=_("Where its agent card is served, or the card's own address."),
        widget=forms.TextInput({"placeholder": "https://agent.example.com", "inputmode": "url"}),
    )
    api_key = _secret(_("Bearer token, if it needs one"), help_text=_KEPT_SAFE)
    also_an_agent = _also_an_agent()


class ToolServerForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        help_text=_("Small letters, digits and hyphens. Its tools' names begin with it, as in wiki__search."),
    )
    address = forms.CharField(
        label=_("URL or command"),
        help_text=_(
            "Such as https://tools.example.com/mcp, or uvx mcp-server-time. "
            "A command is not confined: it runs on this server, with Yaoyao's rights."
        ),
        widget=forms.TextInput({"spellcheck": "false", "autocapitalize": "off"}),
    )
    secrets = SecretsField(
        "=:",
        label=_("Headers or environment variables, one a line"),
        required=False,
        help_text=_("“Authorization: Bearer …” for a URL, and “NAME=value” for a command. Stored encrypted."),
    )

    def __init__(self, server: ToolServer | None, data: Any) -> None:
        super().__init__(data)
        if server:
            self.initial = {
                "name": server.name,
                "address": server.url or server.command,
                "secrets": server.secret_names,
            }
        self.listing = server.listing if server else []
        for tool in self.listing:
            self.fields[tool["called_as"]] = forms.ChoiceField(
                label=tool["name"],
                help_text=one_line(tool["description"], 300),
                choices=Permission.choices,
                initial=tool["permission"],
                required=False,
            )

    def permissions(self) -> list[forms.BoundField]:
        return [self[tool["called_as"]] for tool in self.listing]

    def settings(self) -> dict[str, Any]:
        given, address = self.cleaned_data, self.cleaned_data["address"]
        is_url = re.match(r"\S*://|[\w.-]+:\d+(/|$)|[\w-]+(\.[\w-]+)+/", address)
        return {
            "name": given["name"].lower(),
            "url": address if is_url else "",
            "command": "" if is_url else address,
            "secrets": given["secrets"],
            "permissions": {tool["name"]: given[tool["called_as"]] for tool in self.listing},
        }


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
        field.label_from_instance = lambda profile: f"{profile.name} ({profile.summary})"
        field.initial = field.queryset.default()
