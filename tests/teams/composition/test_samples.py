"""The regression set: whole requirement texts, each in English and in Chinese, with model-made labels."""

import tomllib
from pathlib import Path

import pytest

from teams.composition.suggestion import suggest

SAMPLES = Path(__file__).parent / "samples"
LABELS = tomllib.loads((SAMPLES / "labels.toml").read_text())
# In this sample, a whole relative clause separates the negation from its keyword.
KNOWN_FALSE_HITS = {("yoga-booking", "zh"): ["service_count"]}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("name", LABELS)
def test_both_translations_get_the_labelled_tier_kind_and_needs(name, language):
    label, found = LABELS[name], suggest((SAMPLES / f"{name}.{language}.md").read_text())
    features = found.classification["features"]
    assert (found.classification["tier"], found.kind, found.language) == (label["tier"], label["kind"], language)
    assert [need for need in label["needs"] if not features[need]] == []
    assert [need for need in label["not_needed"] if features[need]] == KNOWN_FALSE_HITS.get((name, language), [])


def test_every_sample_has_a_label_and_every_tier_has_samples():
    assert {file.name for file in SAMPLES.glob("*.md")} == {f"{n}.{code}.md" for n in LABELS for code in ("en", "zh")}
    assert len(LABELS) >= 20
    assert {label["tier"] for label in LABELS.values()} == {"simple", "standard", "complex", "enterprise"}
