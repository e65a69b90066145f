from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor


class TeamForm(forms.Form):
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
        for name in ("members", "lead"):
            self.fields[name].queryset = Agent.objects.visible_to(actor).filter(archived=False)  # type: ignore[attr-defined]


class TopicForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=120, widget=forms.TextInput({"autofocus": True}))


class BudgetForm(forms.Form):
    tokens = forms.IntegerField(label=_("Tokens a month"), required=False, min_value=1, max_value=10**15)
    cost_usd = forms.DecimalField(
        label=_("US dollars a month"), required=False, min_value=Decimal("0.0001"), max_digits=12, decimal_places=4
    )
