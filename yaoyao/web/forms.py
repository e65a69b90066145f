import hashlib
import json
import re
from functools import cached_property
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.translation import gettext as _

from yaoyao.core.strict_models import decoded
from yaoyao.core.text import one_line


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class MergingForm(forms.BaseForm):
    """An edit form that saves only what the user changed, and never silently undoes a newer change.

    The page carries the values that it showed. The submitted values are merged with the current ones before validation:
    an untouched field takes its current value, and a list takes only the checkboxes that changed.
    """

    SHOWN = "shown_values"
    SEALED = "sealed_secrets"
    """The key in `initial` of the saved secrets, still encrypted, by field. The page shows only a hash of each."""
    _warning = ""

    def shown_values(self) -> str:
        """Renders the hidden input that records which values the page showed."""
        shown = {**self._present, **self._secret_hashes, "warning": self._warning}
        return forms.HiddenInput().render(self.SHOWN, json.dumps(shown, ensure_ascii=False))

    def warning(self) -> str:
        """Describes what saving these valid changes would destroy.

        The warning is shown once, and saving again confirms.
        """
        return ""

    @property
    def changed_data(self) -> list[str]:
        return [name for name in self.fields if _as_typed(self.fields[name], self[name].data) != self._present[name]]

    @property
    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}

    def full_clean(self) -> None:
        conflicts = self._merge() if self.is_bound else []
        super().full_clean()
        for name in conflicts:
            message = _("Someone else has just changed “{field}”. Save again to replace their version: “{value}”")
            self.add_error(None, message.format(field=self[name].label, value=self._described(name)))
        for name in self._replaced_secrets():
            message = _("Someone else has just replaced “{field}”. Save again to replace theirs.")
            self.add_error(None, message.format(field=self[name].label))
        self._warning = self.warning() if self.is_valid() else ""
        if self._warning and self._warning != self._shown.get("warning"):
            self.add_error(None, self._warning)

    @cached_property
    def _shown(self) -> dict[str, Any]:
        shown = decoded(self.data.get(self.SHOWN) or "{}")
        return shown if isinstance(shown, dict) else {}

    @cached_property
    def _secret_hashes(self) -> dict[str, str]:
        sealed = self.initial.get(self.SEALED, {})
        return {f"hash of {name}": hashlib.sha256(str(value).encode()).hexdigest() for name, value in sealed.items()}

    def _replaced_secrets(self) -> list[str]:
        """The secret fields that both this person and someone else have changed."""
        newer = {key for key, now in self._secret_hashes.items() if self._shown.get(key, now) != now}
        return [name for name in self.changed_data if f"hash of {name}" in newer] if newer else []

    @cached_property
    def _present(self) -> dict[str, Any]:
        return {name: _as_typed(field, self[name].initial) for name, field in self.fields.items()}

    def _merge(self) -> list[str]:
        """Merges newer changes into the submitted data. Returns the fields that both this user and another changed."""
        self.data, conflicts = self.data.copy(), []  # type: ignore[attr-defined]
        for name, now in self._present.items():
            then = self._shown.get(name, now)
            if then == now or type(then) is not type(now):
                continue
            sent: Any = _as_typed(self.fields[name], self[name].data)
            if isinstance(now, list):
                removed, added = set(map(str, then)) - set(sent), set(sent) - set(map(str, then))
                self.data.setlist(name, sorted(set(now) - removed | added))
            elif sent == then:
                self.data[name] = {True: "on", False: ""}.get(now, now)
            elif sent != now:
                conflicts.append(name)
        return conflicts

    def _described(self, name: str) -> str:
        labels = {str(value): str(label) for value, label in getattr(self.fields[name], "choices", [])}
        return one_line(labels.get(self._present[name], self._present[name]), 200)


def _as_typed(field: forms.Field, value: Any) -> bool | str | list[str]:
    """Normalises a value, so that a stored value equals what a browser sends back for it."""
    if isinstance(field, forms.BooleanField):
        return bool(value)
    value = field.prepare_value(value)
    if isinstance(field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
        return sorted(map(str, value or []))
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


class LinesField(forms.CharField):
    """A list that is entered with one item per line."""

    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class SecretsField(LinesField):
    """Names with secret values, one per line. The saved names are shown, and a name with no value keeps its secret."""

    widget = forms.Textarea({"rows": 2, "spellcheck": "false", "autocomplete": "off"})

    def __init__(self, separators: str, **options: Any) -> None:
        super().__init__(**options)
        self.line = re.compile(rf"(?:export\s+)?([^\s{separators}]+)\s*(?:[{separators}]\s*(['\"]?)(.*)\2)?")

    def clean(self, value: Any) -> dict[str, str | None]:  # type: ignore[override]
        found = [self.line.fullmatch(line) for line in super().clean(value)]
        if None in found:
            raise forms.ValidationError(_("Line {n} is not a name and its value.").format(n=found.index(None) + 1))
        return {line[1]: line[3] for line in found if line}
