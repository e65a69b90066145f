from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from teams.goals.criteria import Criterion, Draft
from yaoyao.core.errors import describe

PHRASE_FIELDS = ("headings", "contains", "not_contains")


class LinesField(forms.CharField):
    widget = forms.Textarea({"rows": 2})

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class CriterionForm(forms.Form):
    """One criterion. With no text it is left out."""

    text = forms.CharField(label=_("Criterion"), required=False, widget=forms.Textarea({"rows": 2}))
    path = forms.CharField(
        label=_("File or glob"), required=False, widget=forms.TextInput({"placeholder": "report.md"})
    )
    min_count = forms.IntegerField(label=_("Files, at least"), required=False, min_value=1)
    min_words = forms.IntegerField(label=_("Words, at least"), required=False, min_value=0)
    max_words = forms.IntegerField(label=_("Words, at most"), required=False, min_value=1)
    headings = LinesField(label=_("Headings, one a line"), required=False)
    contains = LinesField(label=_("Contains, one a line"), required=False)
    not_contains = LinesField(label=_("Must not contain, one a line"), required=False)

    @staticmethod
    def initial_for(criterion: Criterion) -> dict[str, Any]:
        check = criterion.check.as_json() if criterion.check else {}
        return {"text": criterion.text, **check, **{name: "\n".join(check.get(name, [])) for name in PHRASE_FIELDS}}

    def check_fields(self) -> list[forms.BoundField]:
        return list(self)[1:]

    def has_check(self) -> bool:
        return any(field.value() for field in self.check_fields())

    def clean(self) -> dict[str, Any]:
        check = {name: value for name, value in self.cleaned_data.items() if value not in (None, "", [])}
        text = check.pop("text", "").replace("\r\n", "\n")
        if not text:
            return {}
        if check and "path" not in check:
            self.add_error("path", _("Say which file to check."))
            return {}
        try:
            return {"draft": Draft.model_validate({"text": text, "check": check or None})}
        except ValidationError as error:
            raise forms.ValidationError(describe(error)) from None


CriteriaFormSet = forms.formset_factory(CriterionForm, extra=0, max_num=50, absolute_max=50)
