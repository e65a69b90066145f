"""Making criteria, and who may change them."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, Any, Self
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field, StringConstraints, TypeAdapter, ValidationError, model_validator

from artifacts.checks import Check
from teams.reviews import drawing
from teams.reviews.drawing.text import Drawn
from teams.reviews.models import Criterion
from yaoyao.core.errors import Invalid, describe
from yaoyao.core.limits import limits
from yaoyao.core.strict_models import StrictModel, decoded
from yaoyao.core.text import same_words

Author = Criterion.Author
Kind = Criterion.Kind

_SOUNDS_LIKE_A_SIGN_OFF = re.compile(r"sign|approv|confirm|签|批准|确认|审批", re.IGNORECASE)


class Draft(StrictModel):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    check: Check | None = Field(None, description="What the server verifies")

    @model_validator(mode="before")
    @classmethod
    def _a_sentence_alone_will_do(cls, data: Any) -> Any:
        data = decoded(data)
        return {"text": data} if isinstance(data, str) else data

    def as_an_agents(self) -> Self:
        """Only a standard's check may be optional. An agent's must apply, and is held to the rules for commands."""
        return self.model_copy(update={"check": self.check and self.check.model_copy(update={"if_present": False})})

    def is_worded_like(self, criterion: Criterion) -> bool:
        return same_words(self.text, criterion.text)

    def says_the_same_as(self, criterion: Criterion) -> bool:
        return self.is_worded_like(criterion) and self.check == criterion.rule


class PersonsDraft(Draft):
    """A person may also name the criterion that they change, leave the sentence to the check, or ask for a sign-off."""

    id: UUID | None = Field(None, description="Of the criterion that this one changes")
    text: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    sign_off: bool | None = Field(None, description="Only a person's approval meets it")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text or self.check):
            raise ValueError(_("a criterion needs a text or a check"))
        if self.sign_off and self.check:
            raise ValueError(_("a sign-off cannot have a check"))
        return self


_DRAFTS = TypeAdapter(list[PersonsDraft])


def parse(raw: object) -> list[PersonsDraft]:
    try:
        return _DRAFTS.validate_python(raw)
    except ValidationError as error:
        raise Invalid(_("The criteria are not valid: {why}.").format(why=describe(error)), field="criteria") from None


def written(drafts: Iterable[Draft], author: Author) -> list[Criterion]:
    return [Criterion(author=author, **_fields_of(draft)) for draft in drafts]


def as_draft(criterion: Criterion) -> PersonsDraft:
    text = "" if criterion.restates_rule or criterion.author == Author.REQUEST else criterion.text
    return PersonsDraft(id=criterion.id, text=text, check=criterion.rule)


def only_a_check(check: Check, author: Author, text: str = "", source: str = "") -> Criterion:
    text = text or check.describe()
    return Criterion(kind=Kind.CHECK, author=author, text=text, stored_check=check.as_json(), source=source)


def with_request(
    current: Sequence[Criterion], request: str, uploads: Collection[str], *, command: Drawn | None = None
) -> list[Criterion]:
    """The criteria, followed by a request and the checks drawn from it.

    Earlier checks that it withdraws are removed.
    """
    requests = [one for one in current if one.kind == Kind.REQUEST]
    sentence = [Criterion(kind=Kind.REQUEST, author=Author.PERSON, text=request.strip())]
    if any(one.needs_reading and one.text == request.strip() for one in current if not one.standard_id):
        sentence = []
    elif len(requests) >= limits.max_criteria:
        # A goal can have any number of follow-ups, so at the limit the last requests share one criterion.
        sentence[0].text = f"{requests[-1].text}\n{sentence[0].text}"[-limits.max_message_chars :]
        current = [one for one in current if one != requests[-1]]
    return with_drawn([*current, *sentence], request, uploads, command=command)


def with_drawn(
    current: Sequence[Criterion], request: str, uploads: Collection[str], *, command: Drawn | None = None
) -> list[Criterion]:
    earlier = {one: one.rule for one in current if one.author == Author.REQUEST and one.rule}
    drawn = [*drawing.draw(request, uploads, list(earlier.values())), *([command] if command else [])]
    again = [one.check for one in drawn]
    remains = {
        one: check if check in again else drawing.still_asked(check, request, drawn) for one, check in earlier.items()
    }
    kept = [one for one in current if remains.get(one, one.rule) == one.rule]
    loosened = [Drawn(check, one.source) for one, check in remains.items() if check and check != one.rule]
    new = [one for one in [*loosened, *drawn] if all(one.check != other.rule for other in kept)]
    return [*kept, *(only_a_check(one.check, Author.REQUEST, source=one.words) for one in new)]


def within_limits(criteria: Sequence[Criterion]) -> list[Criterion]:
    """Requests, the checks that are drawn from them, and standards have limits of their own."""
    counted = [one for one in criteria if one.kind != Kind.REQUEST and one.author in {Author.PERSON, Author.LEAD}]
    limits.enforce("max_criteria", len(counted), _("Too many criteria"))
    for criterion in criteria:
        limits.enforce("max_message_chars", len(criterion.text), _("Too many characters in a criterion"))
    return list(criteria)


def revised_by_person(current: Sequence[Criterion], drafts: Sequence[PersonsDraft]) -> list[Criterion]:
    """A person may change anything but a standard. What they leave as it was keeps its author and its evidence."""
    standards, own = [one for one in current if one.standard_id], [one for one in current if not one.standard_id]
    if any(draft.id == one.id and not _is_unchanged(one, draft) for draft in drafts for one in standards):
        raise Invalid(_("A standard cannot be edited in a goal. Waive it, and add a criterion."), field="criteria")

    def repeats_a_standard(draft: PersonsDraft) -> bool:
        is_own = draft.id is None and any(_is_unchanged(one, draft) for one in own)
        return not is_own and any(draft.id in {None, one.id} and _is_unchanged(one, draft) for one in standards)

    revised = _revised(own, [draft for draft in drafts if not repeats_a_standard(draft)])
    return [*revised, *standards] if differ(revised, own) else list(current)


def _revised(current: Sequence[Criterion], drafts: Sequence[PersonsDraft]) -> list[Criterion]:
    if not drafts:
        raise Invalid(_("A goal needs at least one criterion."), field="criteria")
    revised = []
    for draft, old in zip(drafts, _counterparts(current, drafts), strict=True):
        has_old_label = old and old.kind == Kind.CHECK and draft.check and draft.is_worded_like(old)
        fields = _fields_of(draft.model_copy(update={"text": ""}) if has_old_label else draft)
        if old and fields["kind"] == Kind.SENTENCE and not draft.check and draft.sign_off is None:
            fields["kind"] = old.kind if old.kind != Kind.CHECK else Kind.SENTENCE
        elif old and old.kind == Kind.REQUEST and not (draft.check or draft.sign_off):
            fields["kind"] = Kind.REQUEST
        if old and _is_unchanged(old, draft):
            revised.append(old)
        else:
            same_row = {"id": old.id, "created_at": old.created_at} if old else {}
            revised.append(Criterion(author=Author.PERSON, written_at=timezone.now(), **same_row, **fields))
    return within_limits(revised)


def revised_by_lead(current: Sequence[Criterion], drafts: Sequence[Draft]) -> list[Criterion]:
    """The drafts replace the lead's own criteria. All others stay, whether or not the lead repeats them."""
    theirs = [one for one in current if one.author != Author.LEAD]
    mine: list[Criterion] = []
    for draft in drafts:
        is_theirs = any(draft.is_worded_like(one) and draft.check in (None, one.rule) for one in theirs)
        if not is_theirs and not _same(mine, draft):
            mine.append(_same(current, draft) or written([draft], Author.LEAD)[0])
    # The criteria that stay keep their order.
    return within_limits(
        [*(one for one in current if one in theirs or one in mine), *(one for one in mine if one not in current)]
    )


def need_a_reviewer(criteria: Iterable[Criterion]) -> bool:
    """Whether there is a sentence with no check, or a standard's sentence, of which a check covers only a part."""
    return any(one.needs_reading and (one.standard_id or not one.rule) for one in criteria)


def differ(first: Sequence[Criterion], second: Sequence[Criterion]) -> bool:
    return [(one.id, one.written_at) for one in first] != [(one.id, one.written_at) for one in second]


def _fields_of(draft: Draft) -> dict[str, Any]:
    described = draft.check.describe() if draft.check else ""
    kind = Kind.SENTENCE if draft.text not in {"", described} else Kind.CHECK
    if isinstance(draft, PersonsDraft) and draft.sign_off:
        kind = Kind.SIGN_OFF
    return {"kind": kind, "text": draft.text or described, "stored_check": draft.check and draft.check.as_json()}


def _is_unchanged(old: Criterion, draft: PersonsDraft) -> bool:
    has_same_words = draft.is_worded_like(old) or (not draft.text and old.kind == Kind.CHECK)
    return has_same_words and draft.check == old.rule and draft.sign_off in (None, old.is_sign_off)


def _counterparts(current: Sequence[Criterion], drafts: Sequence[PersonsDraft]) -> list[Criterion | None]:
    """For each draft, the existing criterion that it keeps or changes, or None."""
    free = {one.id: one for one in current}
    found: list[Criterion | None] = []
    for draft in drafts:
        if draft.id and draft.id not in free:
            message = _("This goal has no criterion {id}, or it is given twice.")
            raise Invalid(message.format(id=draft.id), field="criteria")
        found.append(free.pop(draft.id) if draft.id else None)
    has_ids = any(found)
    for place, draft in enumerate(drafts):
        if not found[place] and (same := next((one for one in free.values() if _is_unchanged(one, draft)), None)):
            found[place] = free.pop(same.id)
    # Without ids, rewording a sign-off must not turn it into something that the reviewer can meet.
    for sign_off in [one for one in free.values() if one.is_sign_off and not has_ids]:
        places = [place for place, draft in enumerate(drafts) if not (found[place] or draft.check)]
        likely = [place for place in places if _SOUNDS_LIKE_A_SIGN_OFF.search(drafts[place].text)]
        for place in (likely or [place for place in places if place == sign_off.position])[:1]:
            found[place] = sign_off
    return found


def _same(criteria: Iterable[Criterion], draft: Draft) -> Criterion | None:
    return next((criterion for criterion in criteria if draft.says_the_same_as(criterion)), None)
