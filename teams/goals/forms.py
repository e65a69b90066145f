import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from artifacts.checks import EVERY_FILE, Check
from teams.goals import json_fields
from teams.reviews.criteria import PersonsDraft
from yaoyao.core.errors import describe
from yaoyao.web.forms import LinesField
from yaoyao.web.pages import refusals_on

GROUPS = {
    _("Text"): [
        "min_words",
        "max_words",
        "min_pages",
        "max_pages",
        "headings",
        "contains",
        "not_contains",
        "whole_words",
        "sources_fetched",
    ],
    _("Table"): ["columns", "min_rows", "max_rows"],
    _("JSON"): ["json_fields", "json_is_list", "json_schema"],
    _("Command"): ["command"],
}
USUAL_CHECKS = {
    "file": (_("A file"), []),
    "length": (_("A length"), ["min_words", "max_words", "min_pages", "max_pages"]),
    "section": (_("A section"), ["headings"]),
    "word": (_("A word"), ["contains", "not_contains"]),
}
"""Each has a short form of its own, with these fields and a file's name. It needs no sentence and no pattern."""

_OF_A_TYPE = re.compile(r"(?:\*\*/\*)?(\.\w+)")


class SchemaField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        # Django would write "null" into the empty field.
        return super().prepare_value(value) if value else ""


class CriterionForm(forms.Form):
    """One criterion. With neither a sentence nor a check it is left out."""

    id = forms.UUIDField(required=False, widget=forms.HiddenInput)
    usual = forms.ChoiceField(choices=[(one, one) for one in USUAL_CHECKS], required=False, widget=forms.HiddenInput)
    text = forms.CharField(label=_("In your own words"), required=False, widget=forms.Textarea({"rows": 2}))
    path = forms.CharField(
        label=_("File"),
        required=False,
        help_text=_("A name such as report.md, or a type such as .docx. Leave it empty for any file."),
    )
    any_file = forms.BooleanField(label=_("One matching file is enough"), required=False)
    min_count = forms.IntegerField(label=_("Files, at least"), required=False, min_value=1)
    min_words = forms.IntegerField(label=_("Words, at least"), required=False, min_value=0)
    max_words = forms.IntegerField(label=_("Words, at most"), required=False, min_value=1)
    min_pages = forms.IntegerField(label=_("Pages, at least"), required=False, min_value=1)
    max_pages = forms.IntegerField(label=_("Pages, at most"), required=False, min_value=1)
    headings = LinesField(label=_("Headings, one a line"), required=False)
    contains = LinesField(label=_("Contains, one a line"), required=False)
    not_contains = LinesField(label=_("Avoids, one a line"), required=False)
    whole_words = forms.BooleanField(label=_("Match whole words only"), required=False)
    sources_fetched = forms.BooleanField(label=_("Cites web pages, and only ones that the team read"), required=False)
    columns = LinesField(label=_("Columns, one a line"), required=False)
    min_rows = forms.IntegerField(label=_("Rows, at least"), required=False, min_value=1)
    max_rows = forms.IntegerField(label=_("Rows, at most"), required=False, min_value=1)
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
    def initial_for(draft: PersonsDraft) -> dict[str, Any]:
        check = draft.check.as_json() if draft.check else {}
        if draft.check and not draft.text:
            # Use the short form only if it would produce exactly the same check.
            typed = {**check, "path": _as_typed(draft.check), "any_file": False}
            for name, (_label, fields) in USUAL_CHECKS.items():
                if check.keys() <= {"path", "any_file", *fields} and _checks_from(typed) == [check]:
                    return {"id": draft.id, "usual": name, **typed}
        return {"id": draft.id, "text": draft.text, **CriterionForm.fields_of(draft.check)}

    @staticmethod
    def fields_of(check: Check | None) -> dict[str, Any]:
        fields = check.as_json() if check else {}
        if simple := json_fields.from_schema(fields.get("json_schema", {})):
            fields.update(json_schema=None, json_fields=simple[0], json_is_list=simple[1])
        return fields

    def short_form(self) -> tuple[str, list[forms.BoundField]] | None:
        """The title and the fields of a usual check."""
        if (usual := USUAL_CHECKS.get(self["usual"].value())) is None:
            return None
        if not usual[1]:
            self["path"].help_text = _("A name such as report.md, or a type such as .docx.")
        return str(usual[0]), [self[name] for name in [*usual[1], "path"]]

    def groups(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Each group's label and fields, and whether any of those fields has a value or an error."""
        bound = {str(label): [self[name] for name in names] for label, names in GROUPS.items()}
        return [(label, fields, any(one.value() or one.errors for one in fields)) for label, fields in bound.items()]

    def has_check(self) -> bool:
        return any(field.value() for field in list(self)[3:])

    def clean(self) -> dict[str, Any]:
        check: dict[str, Any] = {
            name: value.replace("\r\n", "\n") if isinstance(value, str) else value
            for name, value in self.cleaned_data.items()
            if value
        }
        pk, text, lines, is_list = (check.pop(name, None) for name in ("id", "text", "json_fields", "json_is_list"))
        check.pop("usual", None)
        if lines and "json_schema" in check:
            self.add_error("json_schema", _("Give fields or a schema, not both."))
        elif lines:
            with refusals_on(self):
                check["json_schema"] = json_fields.to_schema(lines, is_list=bool(is_list))
        if self.errors or not (text or check):
            return {}
        try:
            first, *more = _checks_from(check)
            drafts = [{"id": pk, "text": text, "check": first or None}, *({"check": one} for one in more)]
            return {"drafts": [PersonsDraft.model_validate(draft) for draft in drafts]}
        except ValidationError as error:
            raise forms.ValidationError(describe(error)) from None


def _as_typed(check: Check) -> str:
    of_a_type = _OF_A_TYPE.fullmatch(check.path or "")
    return "" if check.path == EVERY_FILE else of_a_type[1] if of_a_type else check.path or ""


def _checks_from(typed: dict[str, Any]) -> list[dict[str, Any]]:
    """The checks for the typed fields.

    If no file is named, at least one file must have what is required, and no file may have what is forbidden.
    """
    check = {name: value for name, value in typed.items() if value}
    if check.keys() <= {"command"}:
        return [check]
    path = check.get("path", "")
    if path and not (path.startswith(".") and _OF_A_TYPE.fullmatch(path)):
        return [check]
    everywhere: dict[str, Any] = {"path": f"**/*{path}" if path else EVERY_FILE}
    everywhere |= {"whole_words": True} if check.pop("whole_words", False) else {}
    forbidden = [{**everywhere, "not_contains": check.pop("not_contains")}] if "not_contains" in check else []
    required = [{**check, **everywhere, "any_file": True}] if check.keys() - {"path"} or not forbidden else []
    return [*required, *forbidden]


class BaseCriteriaFormSet(forms.BaseFormSet):
    def drafts(self) -> list[PersonsDraft]:
        return [draft for form in self for draft in form.cleaned_data.get("drafts", [])]

    def blank_forms(self) -> list[tuple[str, str, forms.Form]]:
        """A blank form for each button that adds a criterion."""
        kinds = {"": _("In your own words"), **{name: label for name, (label, _fields) in USUAL_CHECKS.items()}}
        options: dict[str, Any] = {"prefix": self.add_prefix("__prefix__"), "use_required_attribute": False}
        return [(name, str(label), CriterionForm(initial={"usual": name}, **options)) for name, label in kinds.items()]


CriteriaFormSet: Any = forms.formset_factory(CriterionForm, BaseCriteriaFormSet, extra=0, max_num=200, absolute_max=200)
