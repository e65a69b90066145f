from collections import Counter
from functools import partial
from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import with_ids
from yaoyao.core.text import fold, one_line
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
            field.label_from_instance = partial(_label, Counter(fold(agent.name) for agent in field.queryset))

    def arguments(self) -> dict[str, Any]:
        """The arguments for the action. The lead is always included among the members."""
        given = with_ids(self.cleaned_data)
        members = list(dict.fromkeys([given["lead"], *given["members"]]))
        changes = with_ids(self.changes) if self.initial else given
        return {**changes, "members": members} if changes.keys() & {"members", "lead"} else changes


def _label(names: Counter[str], agent: Agent) -> str:
    name = agent.name
    if names[fold(name)] > 1:
        name = f"{name} ({one_line(agent.instructions, 40) or agent.id.hex[:4]})"
    return _("{name} (archived)").format(name=name) if agent.archived else name
