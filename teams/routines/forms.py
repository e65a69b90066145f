from decimal import Decimal
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _

from teams.goals.models import Goal
from teams.models import Team
from teams.routines import schedules
from teams.routines.schedules import Schedule
from yaoyao.core.actors import Actor
from yaoyao.core.zones import zone_choices, zone_named
from yaoyao.web.forms import MergingForm
from yaoyao.web.pages import refusals_on

_DAYS = [*((str(day), str(day)) for day in range(1, 29)), (schedules.LAST_DAY, _("The last day"))]


class ScheduleForm(forms.Form):
    frequency = forms.ChoiceField(label=_("How often"), choices=schedules.FREQUENCIES)
    weekday = forms.TypedChoiceField(label=_("Day"), choices=WEEKDAYS, coerce=int)
    day = forms.ChoiceField(label=_("Day of the month"), choices=_DAYS)
    at = forms.TimeField(label=_("Time"), widget=forms.TimeInput({"type": "time"}, format="%H:%M"))
    cron = forms.CharField(
        label=_("Cron expression"), required=False, max_length=200, widget=forms.TextInput({"placeholder": "0 9 * * 1"})
    )
    time_zone = forms.ChoiceField(label=_("Time zone"))

    def __init__(self, data: Any, cron: str, time_zone: str) -> None:
        super().__init__(data, initial={**vars(Schedule.of(cron)), "time_zone": time_zone})
        zones = dict(zone_choices())
        # A browser or a program may use a name that the list leaves out.
        zones |= {
            one: one for one in (time_zone, data and data.get("time_zone")) if zone_named(one) and one not in zones
        }
        self.fields["time_zone"].choices = zones  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return {}
        picked = dict(self.cleaned_data)
        time_zone, schedule = picked.pop("time_zone"), Schedule(**picked)
        if schedule.frequency == "cron" and not schedule.cron:
            self.add_error("cron", self.fields["cron"].error_messages["required"])
        with refusals_on(self):
            return {"cron": schedules.checked(schedule.as_cron(), time_zone, timezone.now()), "time_zone": time_zone}
        return {}


class RoutineForm(MergingForm, forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)
    team = forms.ModelChoiceField(Team.objects.none(), label=_("Team"), empty_label=None)
    request = forms.CharField(
        label=_("Request"),
        widget=forms.Textarea({"rows": 3}),
        help_text=_(
            "Each run gets a new topic. It can read the library, the last delivery, and files that a program sends."
        ),
    )
    mode = forms.ChoiceField(label=_("Mode"), choices=Goal.Mode.choices, initial=Goal.Mode.TEAM)
    tokens = forms.IntegerField(label=_("Tokens, at most"), required=False, min_value=1, max_value=10**15)
    cost_usd = forms.DecimalField(
        label=_("US dollars, at most"), required=False, min_value=Decimal("0.0001"), max_digits=12, decimal_places=4
    )

    def __init__(self, actor: Actor, data: Any, terms: dict[str, Any], *, is_new: bool) -> None:
        super().__init__(data, initial={**terms, **terms.get("budget", {})})
        if is_new:
            teams = Team.objects.visible_to(actor).filter(archived=False).order_by("created_at")
            self.fields["team"].queryset = teams  # type: ignore[attr-defined]
        else:
            del self.fields["team"]

    def terms(self) -> dict[str, Any]:
        terms = dict(self.cleaned_data)
        terms["request"] = terms["request"].replace("\r\n", "\n")
        terms["budget"] = {name: terms.pop(name) for name in ("tokens", "cost_usd")}
        return terms
