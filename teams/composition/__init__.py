"""From a requirements text to a team, by rules. Plain Python: no Django, no model call."""

from teams.composition.classifier import PRDClassifier
from teams.composition.composer import CompositionError, SwarmComposer

__all__ = ["CompositionError", "PRDClassifier", "SwarmComposer"]
