import re
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.translation import gettext as _


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class LinesField(forms.CharField):
    """A list, typed one item a line."""

    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class SecretsField(LinesField):
    """Names with secret values, one a line. It shows the saved names, and a name with no value keeps its secret."""

    widget = forms.Textarea({"rows": 2, "spellcheck": "false", "autocomplete": "off"})

    def __init__(self, separators: str, **options: Any) -> None:
        super().__init__(**options)
        self.line = re.compile(rf"(?:export\s+)?([^\s{separators}]+)\s*(?:[{separators}]\s*(['\"]?)(.*)\2)?")

    def clean(self, value: Any) -> dict[str, str | None]:  # type: ignore[override]
        found = [self.line.fullmatch(line) for line in super().clean(value)]
        if None in found:
            raise forms.ValidationError(_("Line {n} is not a name and its value.").format(n=found.index(None) + 1))
        return {line[1]: line[3] for line in found if line}
