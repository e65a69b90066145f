import re
from functools import partial
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from yaoyao.agents import providers
from yaoyao.agents.models import MAX_PARALLEL_TOPICS, NO_PROFILE, Agent, Profile, ToolServer
from yaoyao.agents.tools import GOVERNED, OWN_TOOL, WRITING, Permission, Search, default_permission
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.text import fold, one_line
from yaoyao.web.forms import LinesField, MergingForm, SecretsField

MEANINGS = {
    Profile.Confinement.CONFINED: _("its own installation and a copy of one topic's files. No network."),
    Profile.Confinement.ONLINE: _("the same, and all that this server can reach over the network."),
    Profile.Confinement.TRUSTED: _("all that Yaoyao can, with every workspace's files and the saved keys."),
}


def _optional_number(label: Any, default: int, advice: Any) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=advice, required=False, min_value=1, widget=forms.NumberInput({"placeholder": default})
    )


def _price(label: Any) -> forms.DecimalField:
    return forms.DecimalField(label=label, required=False, min_value=0, max_digits=10, decimal_places=4)


def _secret(label: Any, **options: Any) -> forms.CharField:
    # Only the value just typed is rendered back, so that a wrong URL does not force the user to retype the key.
    widget = forms.PasswordInput({"autocomplete": "off"}, render_value=True)
    return forms.CharField(label=label, required=False, widget=widget, **options)


def _also_an_agent() -> forms.BooleanField:
    return forms.BooleanField(label=_("Also add it to my agents"), required=False, initial=True)


def _remove_key() -> forms.BooleanField:
    return forms.BooleanField(label=_("Remove the saved key"), required=False)


def _confinement(label: Any, meanings: dict[Profile.Confinement, Any], **options: Any) -> forms.ChoiceField:
    choices = [(one, format_lazy("{}: {}", one.label, meanings[one])) for one in Profile.Confinement]
    return forms.ChoiceField(label=label, choices=choices, widget=forms.RadioSelect, **options)


def _with_confinement_spelt_out(settings: dict[str, Any]) -> dict[str, Any]:
    if confinement := settings.pop("confinement", None):
        settings["is_trusted"] = confinement == Profile.Confinement.TRUSTED
        settings["reaches_network"] = confinement == Profile.Confinement.ONLINE
    return settings


_SAVED_UNTESTED = {
    *("name", "tools", "private_hosts", "sandbox_environment", "input_price", "output_price", "cached_input_price"),
    *("max_running_turns", "first_token_seconds", "chunk_seconds", "turn_seconds"),
}
_KEPT_SAFE = _("Stored encrypted, and never shown again.")


class AnyProfileForm(MergingForm, forms.Form):
    name = forms.CharField(
        label=_("Name"), required=False, help_text=_("What it is called in Yaoyao. You can leave it empty.")
    )
    max_running_turns = _optional_number(
        _("Replies at once"), limits.max_running_turns, _("Use 1 for a model on your own machine. Others then wait.")
    )
    first_token_seconds = _optional_number(
        _("Seconds that it may be silent"), limits.first_token_seconds, _("After this, its reply fails.")
    )
    turn_seconds = _optional_number(
        _("Seconds that one reply may take"),
        limits.turn_seconds,
        _("With all its steps. Waiting for a person does not count."),
    )

    def settings(self) -> dict[str, Any]:
        """Returns the settings to save: for an existing profile, only the changed ones.

        An empty key field keeps the saved key.
        """
        given = self.changes if self.is_for_a_saved_one else dict(self.cleaned_data)
        given = {name: value for name, value in given.items() if value or not name.endswith("_key")}
        given.pop("also_an_agent", None)
        if self.is_for_a_saved_one and not given.get("name"):
            given.pop("name", None)
        return {**given, "api_key": ""} if given.pop("remove_key", False) else given

    @property
    def is_for_a_saved_one(self) -> bool:
        return "name" in self.initial

    def needs_a_test(self) -> bool:
        """Whether to test the connection before saving.

        A change to a permission or a limit must be possible while the model is down. Saving with no changes tests the
        connection again.
        """
        changed = self.settings().keys()
        if not (self.is_for_a_saved_one and changed):
            return True
        return not ("untested" in self.data or self.cleaned_data.get("remove_key") or changed <= _SAVED_UNTESTED)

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
    search_url = forms.CharField(
        label=_("SearXNG URL"), required=False, help_text=_("Your SearXNG server, with its JSON format turned on.")
    )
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
        if given.get("search", Search.SEARXNG) != Search.SEARXNG:
            given["search_url"] = ""
        if chosen := {tool: given.pop(tool) for tool in self.governed if tool in given}:
            tools = {**self.initial.get("tools", {}), **chosen}
            given["tools"] = {tool: one for tool, one in tools.items() if one and one != default_permission(tool)}
        return given

    def permissions(self) -> list[forms.BoundField]:
        """Returns the permission fields, except the one for reading the web, which the page shows first."""
        return [self[tool] for tool in self.governed if tool != "fetch_url"]


class ProfileForm(LocalProfileForm):
    governed = [tool for tool in GOVERNED if tool != OWN_TOOL]

    provider = forms.ChoiceField(label=_("Provider"), choices=providers.choices, widget=forms.RadioSelect)
    model = forms.CharField(label=_("Model"), help_text=_("The provider's name for it. It must be able to call tools."))
    api_key = _secret(_("API key"), help_text=_KEPT_SAFE)
    base_url = forms.CharField(
        label=_("Base URL"), required=False, help_text=_("Leave it empty for the provider's usual address.")
    )
    first_token_seconds = _optional_number(
        _("Seconds to wait for the first word"),
        limits.first_token_seconds,
        _("Raise it for a slow model that thinks at length."),
    )
    chunk_seconds = _optional_number(
        _("Seconds to wait for the next word"),
        limits.chunk_seconds,
        _("A reply that stalls for longer is tried again."),
    )
    cached_input_price = _price(_("US dollars per million cached input tokens"))
    context_window = forms.IntegerField(
        label=_("Context window, in tokens"),
        required=False,
        min_value=2000,
        help_text=_("Well-known models need none. Any other is taken to have 32,000, which holds a larger one back."),
    )
    max_output_tokens = forms.IntegerField(
        label=_("Most tokens in one reply"),
        required=False,
        min_value=1,
        help_text=_("A token is about three quarters of a word."),
    )
    reasoning_effort = forms.ChoiceField(
        label=_("Reasoning effort"),
        choices=Profile.Effort.choices,
        required=False,
        help_text=_("More is slower and costs more."),
    )
    takes_images = forms.BooleanField(
        label=_("The model takes images"),
        required=False,
        help_text=_("Agents can then look at pictures and scanned pages."),
    )
    remove_key = _remove_key()

    def settings(self) -> dict[str, Any]:
        given = super().settings()
        # Otherwise a new model would use its own default for `takes_images`, whatever the page showed.
        return {**given, "takes_images": self.cleaned_data["takes_images"]} if "model" in given else given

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
    confinement = _confinement(_("What it may reach"), MEANINGS)
    environment = SecretsField(
        "=", label=_("Environment variables, as NAME=value, one a line"), required=False, help_text=_KEPT_SAFE
    )
    search = forms.ChoiceField(
        label=_("Search with"), choices=[one for one in Search.choices if one[0] != Search.PROVIDER], required=False
    )
    also_an_agent = _also_an_agent()

    def settings(self) -> dict[str, Any]:
        return _with_confinement_spelt_out(super().settings())


class RemoteForm(AnyProfileForm):
    base_url = forms.CharField(
        label=_("URL"),
        help_text=_("Where its agent card is served, or the card's own address."),
        widget=forms.TextInput({"placeholder": "https://agent.example.com", "inputmode": "url"}),
    )
    api_key = _secret(_("API key, if it needs one"), help_text=_KEPT_SAFE)
    remove_key = _remove_key()
    also_an_agent = _also_an_agent()


class ToolServerForm(MergingForm, forms.Form):
    name = forms.CharField(
        label=_("Name"),
        help_text=_("Lower-case letters, digits and hyphens. Its tools are named like wiki__search."),
    )
    address = forms.CharField(
        label=_("URL or command"),
        help_text=_("Such as https://tools.example.com/mcp, or uvx mcp-server-time."),
        widget=forms.TextInput({"spellcheck": "false", "autocapitalize": "off"}),
    )
    secrets = SecretsField(
        "=:",
        label=_("Headers or environment variables, one a line"),
        required=False,
        help_text=_("“Authorization: Bearer …” for a URL, and “NAME=value” for a command. Stored encrypted."),
    )
    confinement = _confinement(
        _("What a command may reach"),
        {**MEANINGS, Profile.Confinement.CONFINED: _("its own installation and an empty folder. No network.")},
        initial=Profile.Confinement.CONFINED,
        required=False,
    )
    for_everyone = forms.BooleanField(
        label=_("Let every workspace that has this model use it"),
        help_text=_("Their agents then act with its secrets. To choose single workspaces, use Admin."),
        required=False,
    )

    def __init__(self, server: ToolServer | None, data: Any) -> None:
        super().__init__(data)
        if server:
            self.initial = {
                "name": server.name,
                "address": server.url or server.command,
                "secrets": server.secret_names,
                "confinement": server.confinement or Profile.Confinement.CONFINED,
                "for_everyone": server.for_everyone,
                self.SEALED: {"secrets": server.sealed_secrets},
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
        """Returns the settings to save: for an existing tool server, only the changed ones."""
        given = self.changes if self.initial else dict(self.cleaned_data)
        chosen = {tool["name"]: given.pop(tool["called_as"]) for tool in self.listing if tool["called_as"] in given}
        if "name" in given:
            given["name"] = given["name"].lower()
        if address := given.pop("address", None):
            is_url = re.match(r"\S*://|[\w.-]+:\d+(/|$)|[\w-]+(\.[\w-]+)+/", address)
            given |= {"url": address if is_url else "", "command": "" if is_url else address}
        return {**_with_confinement_spelt_out(given), "permissions": chosen}


class ReviewerForm(MergingForm, forms.Form):
    profile = forms.ModelChoiceField(
        Profile.objects.none(), label=_("Reviewer model"), required=False, empty_label=_("The same as each team's lead")
    )

    def __init__(self, candidates: QuerySet[Profile], chosen: Profile | None, data: Any) -> None:
        super().__init__(data, initial={"profile": chosen})
        field: Any = self.fields["profile"]
        field.queryset = candidates.order_by("name")
        field.label_from_instance = lambda one: one.name if one.name == one.model else f"{one.name} · {one.model}"


class AgentForm(MergingForm, forms.Form):
    name = forms.CharField(label=_("Name"), max_length=60, help_text=_("People and agents mention it by this name."))
    instructions = forms.CharField(
        label=_("Instructions"),
        required=False,
        help_text=_("What it is good at, and how it should work."),
        widget=forms.Textarea({"rows": 6}),
    )
    profile = forms.ModelChoiceField(Profile.objects.none(), label=_("Model"), empty_label=None)
    parallel_topics = forms.IntegerField(
        label=_("Topics at once"),
        help_text=_("With more than 1, colleagues need not wait for each other. A program always works in one."),
        initial=1,
        min_value=1,
        max_value=MAX_PARALLEL_TOPICS,
        required=False,
    )
    skills = forms.MultipleChoiceField(
        label=_("Skills"),
        required=False,
        help_text=_("It opens a skill when a job calls for it. Add your own under Knowledge."),
        widget=forms.CheckboxSelectMultiple,
    )
    can_manage_team = forms.BooleanField(
        label=_("May form teams and lead goals"),
        required=False,
        help_text=_(
            "It can then create agents and teams when you ask, and take on deliveries. "
            "Agents that it creates never get this. Turning it off stops its work."
        ),
    )

    def __init__(self, actor: Actor, *args: Any, skills: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.taken_names = Agent.objects.visible_to(actor).filter(archived=False).values_list("name", flat=True)
        field: Any = self.fields["skills"]
        field.choices = [(name, name) for name in skills]
        field = self.fields["profile"]
        granted = Profile.objects.granted_to(actor.workspace_id)
        # The agent's current profile is listed even if it was revoked, or saving would switch the agent to another.
        listed = Q(id__in=granted) | Q(id=self.initial.get("profile"))
        field.queryset = Profile._base_manager.filter(listed).order_by("name")
        field.label_from_instance = partial(_profile_label, set(granted))
        field.initial = granted.default()

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if fold(name) != fold(self.initial.get("name", "")) and fold(name) in map(fold, self.taken_names):
            raise forms.ValidationError(
                _("Another agent has this name, so a mention would reach both. Choose another.")
            )
        return name

    def clean_parallel_topics(self) -> int:
        return int(self.cleaned_data["parallel_topics"] or self.initial.get("parallel_topics", 1))


def _profile_label(granted: set[Profile], profile: Profile) -> str:
    if profile.id == NO_PROFILE:
        return str(_("No model"))
    return f"{profile.name} ({profile.summary if profile in granted else _('no longer granted')})"
