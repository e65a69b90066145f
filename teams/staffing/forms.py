from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.utils.translation import gettext_lazy as _

from artifacts.formats.text import tidy
from teams.composition.suggestion import KINDS
from teams.staffing import requirements
from teams.staffing.models import Pattern
from teams.staffing.proposals import Proposal, Seat
from yaoyao.agents.models import Agent
from yaoyao.web.forms import MergingForm
from yaoyao.web.pages import refusals_on


class RequirementsForm(forms.Form):
    text = forms.CharField(
        label=_("Paste the requirements"),
        required=False,
        widget=forms.Textarea({"rows": 10, "placeholder": _("In English or Chinese. One sentence will do.")}),
    )
    file = forms.FileField(
        label=_("Or upload a document"),
        required=False,
        help_text=_("Markdown, text, Word (.docx) or PDF. It is read together with anything that you pasted."),
        widget=forms.FileInput({"accept": ".md,.markdown,.txt,.docx,.pdf"}),
    )
    kind = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS], required=False)

    def clean(self) -> None:
        pasted, file = tidy(self.cleaned_data.get("text", "")), self.cleaned_data.get("file")
        with refusals_on(self):
            text = "\n\n".join(filter(None, [file and requirements.read(file.name, file).strip(), pasted]))
            self.cleaned_data["text"] = requirements.checked(text)
            if not (text or self.errors):
                self.add_error("text", _("Paste some requirements, or upload a document that holds some."))


@dataclass(frozen=True)
class Row:
    seat: Seat
    joins: forms.BoundField
    agent: forms.BoundField


class StaffingForm(forms.Form):
    """A checkbox and a choice of agent for every role."""

    name = forms.CharField(label=_("Team name"), max_length=100)
    lead_may_manage = forms.BooleanField(
        label=_("The lead may form teams and lead goals"),
        required=False,
        initial=True,
        help_text=_("The first member leads, and needs this to deliver."),
    )

    def __init__(self, proposal: Proposal, agents: list[Agent], data: Any) -> None:
        super().__init__(data, initial={"name": proposal.team_name})
        choices = [("", _("New agent")), *((agent.id, _("Reuse {name}").format(name=agent.name)) for agent in agents)]

        def row(seat: Seat) -> Row:
            joins, agent = f"joins-{seat.role.type}", f"agent-{seat.role.type}"
            self.fields[joins] = forms.BooleanField(required=False, initial=seat in proposal.members)
            self.fields[agent] = forms.TypedChoiceField(
                choices=choices,
                coerce=UUID,
                empty_value=None,
                required=False,
                initial=seat.agent and seat.agent.id,
                widget=forms.Select({"aria-label": _("Agent for {name}").format(name=seat.name)}),
            )
            return Row(seat, self[joins], self[agent])

        self.members, self.left_out, self.others = (
            [row(seat) for seat in seats] for seats in (proposal.members, proposal.left_out, proposal.others)
        )

    def chosen(self) -> dict[str, Any]:
        given, rows = self.cleaned_data, [*self.members, *self.left_out, *self.others]
        members = {row.seat.role.type: given[row.agent.name] for row in rows if given[row.joins.name]}
        return {"name": given["name"], "lead_may_manage": given["lead_may_manage"], "members": members}

    def has_ticked_others(self) -> bool:
        return any(row.joins.value() for row in self.others)


class PatternForm(MergingForm, forms.ModelForm):
    class Meta:
        model = Pattern
        fields = Pattern.FIELDS
        widgets = {
            "name": forms.TextInput({"placeholder": _("Mobile stack")}),
            "pattern": forms.Textarea({"rows": 2, "placeholder": _("We build every app with Flutter")}),
            "description": forms.Textarea({"rows": 2}),
        }
