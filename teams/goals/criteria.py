"""Criteria, and who may change them."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field, StringConstraints, TypeAdapter, ValidationError, model_validator

from artifacts.checks import Check
from yaoyao.core.errors import Forbidden, Invalid, describe
from yaoyao.core.limits import limits
from yaoyao.core.shapes import Shape, decoded
from yaoyao.core.text import fold, one_line


class CriterionProtected(Forbidden):
    code = "criterion_protected"


class Draft(Shape):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    check: Check | None = Field(None, description="What the server verifies")

    @model_validator(mode="before")
    @classmethod
    def _a_sentence_alone_will_do(cls, data: Any) -> Any:
        data = decoded(data)
        return {"text": data} if isinstance(data, str) else data

    def says_the_same_as(self, other: "Draft") -> bool:
        return self.wording == other.wording and self.check == other.check

    @property
    def wording(self) -> str:
        return " ".join(fold(self.text).split())

    @property
    def label(self) -> str:
        return f"“{one_line(self.text, 120)}”"


class Criterion(Draft):
    author: Literal["person", "lead"]
    written_at: datetime = Field(default_factory=timezone.now)
    sign_off: bool = False
    """Only a person's confirmation meets it."""


_DRAFTS = TypeAdapter(list[Draft])


def parse(raw: object) -> list[Draft]:
    try:
        return _DRAFTS.validate_python(raw)
    except ValidationError as error:
        raise Invalid(_("The criteria are not valid: {why}.").format(why=describe(error)), field="criteria") from None


def written(drafts: Iterable[Draft], author: Literal["person", "lead"]) -> list[Criterion]:
    return [Criterion(text=draft.text, check=draft.check, author=author) for draft in drafts]


def within_limits(criteria: Sequence[Criterion]) -> list[Criterion]:
    limits.enforce("max_criteria", len(criteria), _("Too many criteria"))
    for criterion in criteria:
        limits.enforce("max_message_chars", len(criterion.text), _("Too many characters in a criterion"))
    return list(criteria)


def revised_by_person(current: Sequence[Criterion], drafts: Sequence[Draft]) -> list[Criterion]:
    """A person may change anything. What they leave as it was keeps its author."""
    if not drafts:
        raise Invalid(_("A goal needs at least one criterion."), field="criteria")
    return within_limits([_same(current, draft) or written([draft], "person")[0] for draft in drafts])


def revised_by_lead(
    current: Sequence[Criterion], drafts: Sequence[Draft], may_change: Callable[[Criterion], bool]
) -> list[Criterion]:
    """A person's criteria stay, whether or not the lead repeats them. The lead's own go only where `may_change`."""
    theirs = [criterion for criterion in current if criterion.author == "person"]
    mine: list[Criterion] = []
    for draft in drafts:
        repeats_theirs = any(draft.wording == kept.wording and draft.check in (None, kept.check) for kept in theirs)
        if not repeats_theirs and not _same(mine, draft):
            mine.append(_same(current, draft) or written([draft], "lead")[0])
    revised = [*theirs, *mine]

    for dropped in current:
        if dropped not in revised and not may_change(dropped):
            message = _("Work has begun, so {criterion} changes only if a person asks. Keep it as it is, and meet it.")
            raise CriterionProtected(message.format(criterion=dropped.label))
    left_out = [kept for kept in theirs if all(draft.wording != kept.wording for draft in drafts)]
    unchanged = len(revised) == len(current) and all(criterion in current for criterion in revised)
    if left_out and unchanged:
        message = _("A person wrote {criterion}, so only a person can change or remove it.")
        raise CriterionProtected(message.format(criterion=left_out[0].label))
    return list(current) if unchanged else within_limits(revised)


def _same(criteria: Iterable[Criterion], draft: Draft) -> Criterion | None:
    return next((criterion for criterion in criteria if criterion.says_the_same_as(draft)), None)
