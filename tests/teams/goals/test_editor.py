"""The criteria editor's form."""

import pytest

from teams.goals.criteria import Criterion
from teams.goals.forms import CriterionForm
from tests.support.model import checked

FIELDS = {"type": "object", "required": ["名称", "price"], "properties": {"名称": {}, "price": {"type": "number"}}}


def test_a_schema_is_made_from_plain_lines():
    form = CriterionForm(
        {"text": "Prices", "path": "a.json", "json_fields": "名称\r\nprice： Number", "json_is_list": "on"}
    )
    assert form.is_valid()
    assert form.cleaned_data["draft"].check.json_schema == {"type": "array", "minItems": 1, "items": FIELDS}
    assert "whole number" in str(CriterionForm({"text": "P", "path": "a.json", "json_fields": "price: money"}).errors)


@pytest.mark.parametrize(
    "check",
    [
        {"command": "make test\nmake lint"},
        {"path": "a.xlsx", "columns": ["姓名", "金额"], "min_rows": 5},
        {"path": "a.md", "sources_fetched": True, "headings": ["Costs"]},
        {"path": "a.json", "json_schema": FIELDS},
        {"path": "a.json", "json_schema": {**FIELDS, "additionalProperties": False}},
    ],
)
def test_saving_a_criterion_unchanged_keeps_its_check(check):
    criterion = Criterion(text="It holds", check=check, author="lead")
    shown = CriterionForm(initial=CriterionForm.initial_for(criterion))
    form = CriterionForm({field.name: field.value() for field in shown if field.value()})
    assert form.is_valid(), form.errors
    assert form.cleaned_data["draft"].says_the_same_as(criterion)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "https://example.com/a.json"}, "only to its own parts"),
        ({"type": 5}, "not a valid"),
        ({"type": "object", "$ref": "#/type"}, "where it has no schema"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_when_written(office, schema, cause):
    criteria = [checked("a.json", json_schema=schema)]
    assert cause in office.refused("POST", f"topics/{office.topic}/goal", request="Go", criteria=criteria)["message"]
