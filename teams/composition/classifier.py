"""How complex a project is, from the keywords in its requirements."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from teams.composition import matching
from teams.composition.matching import Hit
from teams.composition.vocabulary import DIMENSIONS, ENTERPRISE, Vocabulary, builtin

logger = logging.getLogger(__name__)

TEAM_SIZES = {"simple": 3, "standard": 6, "complex": 8, "enterprise": 12}
BOUNDARIES = (5.5, 15.5, 25.5)
OVERRIDE_VARIABLE = "LOKI_COMPLEXITY"


class PRDClassifier:
    def __init__(self, vocabulary: Vocabulary | None = None) -> None:
        self.vocabulary = vocabulary or builtin()

    def extract_features(self, prd_text: str) -> dict[str, int]:
        """How many different keywords the text has in each dimension."""
        return _features(matching.find(prd_text, self.vocabulary))

    def classify(self, prd_text: str) -> dict[str, Any]:
        hits = matching.find(prd_text, self.vocabulary)
        features = _features(hits)
        counted = [hit for hit in hits if not hit.skipped]
        scored = tier_of(features, has_enterprise_requirement=any(hit.keyword.group in ENTERPRISE for hit in counted))
        if forced := forced_tier():
            logger.warning("%s forces the tier %s on a text that scores as %s.", OVERRIDE_VARIABLE, forced, scored)
        return {
            "tier": forced or scored,
            "confidence": 1.0 if forced else confidence_of(features),
            "features": features,
            "agent_count": TEAM_SIZES[forced or scored],
            "override": bool(forced),
            "scored_tier": scored,
            "hits": [_shown(hit, prd_text) for hit in counted],
            "skipped": [{**_shown(hit, prd_text), "why": hit.skipped} for hit in hits if hit.skipped],
        }


def tier_of(features: Mapping[str, int], *, has_enterprise_requirement: bool = False) -> str:
    hits, dimensions = _totals(features)
    if has_enterprise_requirement or hits > 25:
        return "enterprise"
    if hits >= 16 or (hits >= 12 and dimensions >= 4):
        return "complex"
    return "standard" if hits >= 6 or dimensions >= 3 else "simple"


def confidence_of(features: Mapping[str, int]) -> float:
    hits, dimensions = _totals(features)
    distance = min(abs(hits - boundary) for boundary in BOUNDARIES)
    confidence = 0.5 + 0.05 * distance + (0.05 if dimensions >= 5 else 0)
    return round(min(confidence, 0.7 if hits <= 2 else 0.95), 3)


def forced_tier() -> str | None:
    value = os.environ.get(OVERRIDE_VARIABLE, "").strip().lower()
    if value and value not in TEAM_SIZES:
        logger.warning("%s=%r is ignored: it must be one of %s.", OVERRIDE_VARIABLE, value, ", ".join(TEAM_SIZES))
    return value if value in TEAM_SIZES else None


def _totals(features: Mapping[str, int]) -> tuple[int, int]:
    return sum(features.values()), sum(count > 0 for count in features.values())


def _features(hits: Iterable[Hit]) -> dict[str, int]:
    counts = Counter(hit.keyword.group for hit in hits if not hit.skipped)
    return {dimension: counts[dimension] for dimension in DIMENSIONS}


def _shown(hit: Hit, text: str) -> dict[str, Any]:
    group, name = hit.keyword
    return {"dimension": group, "keyword": name, "start": hit.start, "end": hit.end, "text": text[hit.start : hit.end]}
