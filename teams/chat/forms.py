from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import with_ids
from yaoyao.web.forms import MergingForm


class TeamForm(MergingForm, forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)
    members = forms.ModelMultipleChoiceField(
        Agent.objects.none(), label=_("Members"), widget=forms.CheckboxSelectMultiple
    )
    lead = forms.ModelChoiceField(
        Agent.objects.none(),
        label=_("Lead"),
        empty_label=None,
        help_text=_("Joins the team, answers messages that mention no one, and runs deliveries."),
    )
    rules = forms.CharField(
        label=_("Rules"),
        required=False,
        help_text=_("Every member reads these in every turn."),
        widget=forms.Textarea({"rows": 4}),
    )

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # An archived member is listed too, or saving would drop it.
        listed = Q(archived=False) | Q(id__in=[agent.id for agent in self.initial.get("members", [])])
        for name in ("members", "lead"):
            field: Any = self.fields[name]
            field.queryset = Agent.objects.visible_to(actor).filter(listed)
            field.label_from_instance = _label

    def arguments(self) -> dict[str, Any]:
        """The arguments for the action. The lead is always included among the members."""
        given = with_ids(self.cleaned_data)
        members = list(dict.fromkeys([given["lead"], *given["members"]]))
        changes = with_ids(self.changes) if self.initial else given
        return {**changes, "members": members} if changes.keys() & {"members", "lead"} else changes


def _label(agent: Agent) -> str:
    return _("{name} (archived)").format(name=agent.name) if agent.archived else agent.name


class TopicForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=120, widget=forms.TextInput({"autofocus": True}))
