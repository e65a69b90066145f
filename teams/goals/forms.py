from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from teams.goals import json_fields
from teams.goals.criteria import Criterion, Draft
from yaoyao.core.errors import describe
from yaoyao.web.forms import LinesField
from yaoyao.web.pages import refusals_on

GROUPS = {
    _("Text"): ["min_words", "max_words", "headings", "contains", "not_contains", "sources_fetched"],
    _("Table"): ["columns", "min_rows"],
    _("JSON"): ["json_fields", "json_is_list", "json_schema"],
    _("Command"): ["command"],
}


class SchemaField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        # Django would write "null" into the empty field.
        return super().prepare_value(value) if value else ""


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
    not_contains = LinesField(label=_("Avoids, one a line"), required=False)
    sources_fetched = forms.BooleanField(label=_("Cites web pages, and only ones that the team read"), required=False)
    columns = LinesField(label=_("Columns, one a line"), required=False)
    min_rows = forms.IntegerField(label=_("Rows, at least"), required=False, min_value=1)
    json_fields = LinesField(
        label=_("Fields, one a line"),
        required=False,
        help_text=_("After a colon, optionally: text, number, whole number, yes/no, list or object."),
        widget=forms.Textarea({"rows": 2, "placeholder": "name: text\nprice: number"}),
    )
    json_is_list = forms.BooleanField(label=_("The file is a list of such records"), required=False)
    json_schema = SchemaField(label=_("Or a JSON Schema"), required=False, widget=forms.Textarea({"rows": 1}))
    command = forms.CharField(
        label=_("Must succeed in the sandbox"),
        required=False,
        widget=forms.Textarea({"rows": 1, "placeholder": "python3 -m pytest", "spellcheck": "false"}),
    )

    @staticmethod
    def initial_for(criterion: Criterion) -> dict[str, Any]:
        check = criterion.check.as_json() if criterion.check else {}
        if simple := json_fields.from_schema(check.get("json_schema", {})):
            check.update(json_schema=None, json_fields=simple[0], json_is_list=simple[1])
        return {"text": criterion.text, **check}

    def groups(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Each with whether it is in use."""
        bound = {str(label): [self[name] for name in names] for label, names in GROUPS.items()}
        return [(label, fields, any(one.value() or one.errors for one in fields)) for label, fields in bound.items()]

    def has_check(self) -> bool:
        return any(field.value() for field in list(self)[1:])

    def clean(self) -> dict[str, Any]:
        check: dict[str, Any] = {
            name: value.replace("\r\n", "\n") if isinstance(value, str) else value
            for name, value in self.cleaned_data.items()
            if value
        }
        text, lines, is_list = (check.pop(name, None) for name in ("text", "json_fields", "json_is_list"))
        if not text:
            return {}
        if lines and "json_schema" in check:
            self.add_error("json_schema", _("Give fields or a schema, not both."))
        elif lines:
            with refusals_on(self):
                check["json_schema"] = json_fields.to_schema(lines, is_list=bool(is_list))
        if check.keys() - {"command"} and "path" not in check:
            self.add_error("path", _("Say which file to check."))
        if self.errors:
            return {}
        try:
            return {"draft": Draft.model_validate({"text": text, "check": check or None})}
        except ValidationError as error:
            raise forms.ValidationError(describe(error)) from None


CriteriaFormSet = forms.formset_factory(CriterionForm, extra=0, max_num=50, absolute_max=50)
