"""The criteria editor's form."""

from uuid import uuid4

import pytest

from teams.goals.forms import CriterionForm
from teams.reviews.criteria import PersonsDraft
from tests.support.model import checked

FIELDS = {"type": "object", "required": ["名称", "price"], "properties": {"名称": {}, "price": {"type": "number"}}}


def test_a_schema_is_made_from_plain_lines():
    form = CriterionForm(
        {"text": "Prices", "path": "a.json", "json_fields": "名称\r\nprice： Number", "json_is_list": "on"}
    )
    assert form.is_valid()
    assert form.cleaned_data["drafts"][0].check.json_schema == {"type": "array", "minItems": 1, "items": FIELDS}
    assert "whole number" in str(CriterionForm({"text": "P", "path": "a.json", "json_fields": "price: money"}).errors)


@pytest.mark.parametrize(
    "check",
    [
        {"command": "make test\nmake lint"},
        {"path": "a.xlsx", "columns": ["姓名", "金额"], "min_rows": 5},
        {"path": "a.md", "sources_fetched": True, "headings": ["Costs"]},
        {"path": "a.json", "json_schema": FIELDS},
        {"path": "**", "any_file": True, "min_words": 5},
        {"path": "**/*.docx", "any_file": True},
        {"path": "**/a.py", "any_file": True},
        {"path": "**", "not_contains": ["Acme"]},
        {"path": "a.json", "json_schema": {**FIELDS, "additionalProperties": False}},
    ],
)
@pytest.mark.parametrize("text", ["It holds", ""])
def test_saving_a_criterion_unchanged_keeps_its_check(check, text):
    draft = PersonsDraft(id=uuid4(), text=text, check=check)
    shown = CriterionForm(initial=CriterionForm.initial_for(draft))
    form = CriterionForm({field.name: field.value() for field in shown if field.value()})
    assert form.is_valid(), form.errors
    assert form.cleaned_data["drafts"] == [draft]


@pytest.mark.parametrize(
    ("typed", "checks"),
    [
        ({"path": ".docx"}, ["A .docx file: exists"]),
        ({"min_words": "100", "max_pages": "2"}, ["A file: at least 100 words; at most 2 pages"]),
        ({"headings": "Costs", "path": "a.md"}, ["a.md: has the headings “Costs”"]),
        (
            {"contains": "Ada", "not_contains": "Acme"},
            ["A file: contains “Ada”", "Every file: does not contain “Acme”"],
        ),
        ({}, []),
    ],
)
def test_a_usual_check_needs_no_sentence_and_no_pattern(typed, checks):
    form = CriterionForm(typed)
    assert form.is_valid(), form.errors
    assert [draft.check.describe() for draft in form.cleaned_data.get("drafts", [])] == checks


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
