"""The checks that the server runs on files."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, AliasChoices, AliasGenerator, ConfigDict, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_camel

from artifacts import paths
from artifacts.documents import Document
from yaoyao.core.markdown import parser
from yaoyao.core.shapes import ListOf, Shape
from yaoyao.core.text import count_words, fold

MAX_FAILURES_SHOWN = 8
_NUMBERING = re.compile(r"^(?:\d+(?:\.\d+)*[.)、]\s*|\d+(?:\.\d+)+\s+|\(?[一二三四五六七八九十]+[)、.]\s*)")


def _inside_tree(path: str) -> str:
    try:
        return paths.normalise(path)
    except paths.BadPath as refusal:
        raise ValueError(refusal.message) from None


Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Phrases = Annotated[ListOf[Phrase], Field(max_length=20)]
Count = Annotated[int, Field(ge=1, le=10**9)]


class Check(Shape):
    # Agents write their other arguments in camelCase, so a check takes that spelling too.
    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(name, to_camel(name)))
    )

    path: Annotated[str, AfterValidator(_inside_tree)] = Field(description="File path or glob")
    min_count: Count | None = None
    min_words: Annotated[int, Field(ge=0, le=10**9)] | None = None
    max_words: Count | None = None
    contains: Phrases = []
    not_contains: Phrases = []
    headings: Phrases = []

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise ValueError("min_words is above max_words")
        return self

    def describe(self) -> str:
        wishes = {
            _("at least {} files"): self.min_count,
            _("at least {} words"): self.min_words,
            _("at most {} words"): self.max_words,
            _("contains {}"): _quoted(self.contains),
            _("does not contain {}"): _quoted(self.not_contains),
            _("has the headings {}"): _quoted(self.headings),
        }
        wanted = "; ".join(wish.format(value) for wish, value in wishes.items() if value)
        return f"{self.path}: {wanted or _('exists')}"


class Outcome(Shape):
    passed: bool
    detail: str
    paths: list[str]
    """The valid files that the check looked at."""


def run(check: Check, documents: Iterable[Document]) -> Outcome:
    matching = [document for document in documents if paths.matches(document.path, check.path)]
    valid = [document for document in matching if not document.problem]
    failures = [failure for document in valid for failure in _failures(check, document)]
    failures += [document.problem for document in matching if document.problem]
    wanted = check.min_count or 1
    if wanted > 1 and len(valid) < wanted:
        message = _("{path}: {found} of {wanted} files are there")
        failures.insert(0, message.format(path=check.path, found=len(valid), wanted=wanted))
    elif not matching:
        failures.append(_("{path} is missing").format(path=check.path))
    if (hidden := len(failures) - MAX_FAILURES_SHOWN) > 0:
        failures[MAX_FAILURES_SHOWN:] = [_("and {count} more").format(count=hidden)]
    return Outcome(passed=not failures, detail="; ".join(failures), paths=[document.path for document in valid])


def _failures(check: Check, document: Document) -> Iterator[str]:
    path, text = document.path, document.text
    if not (check.min_words or check.max_words or check.contains or check.not_contains or check.headings):
        return
    if text is None:
        yield _("{path} holds no text to check").format(path=path)
        return

    if check.min_words or check.max_words:
        words = count_words(text)
        if check.min_words and words < check.min_words:
            yield _("{path} has {words} words, and needs at least {n}").format(
                path=path, words=words, n=check.min_words
            )
        if check.max_words and words > check.max_words:
            yield _("{path} has {words} words, and may have {n}").format(path=path, words=words, n=check.max_words)

    folded = fold(text)
    if absent := [phrase for phrase in check.contains if fold(phrase) not in folded]:
        yield _("{path} does not contain {phrases}").format(path=path, phrases=_quoted(absent))
    if present := [phrase for phrase in check.not_contains if fold(phrase) in folded]:
        yield _("{path} must not contain {phrases}").format(path=path, phrases=_quoted(present))

    if check.headings:
        sections = _sections(text)
        if missing := [heading for heading in check.headings if _title(heading) not in sections]:
            yield _("{path} lacks the headings {headings}").format(path=path, headings=_quoted(missing))
        if empty := [heading for heading in check.headings if sections.get(_title(heading)) is False]:
            yield _("{path} has nothing under {headings}").format(path=path, headings=_quoted(empty))


def _sections(markdown: str) -> dict[str, bool]:
    """Each heading, and whether any content stands under it or under its subheadings."""
    filled: dict[str, bool] = {}
    enclosing: list[tuple[str, str]] = []
    level = ""
    for token in parser.parse(markdown):
        if token.type == "heading_open":
            level = token.tag
        elif level:
            title = _title("".join(child.content for child in token.children or []))
            enclosing = [*((outer, name) for outer, name in enclosing if outer < level), (level, title)]
            filled.setdefault(title, False)
            level = ""
        elif token.content.strip():
            filled.update((name, True) for _level, name in enclosing)
    return filled


def _title(heading: str) -> str:
    return " ".join(_NUMBERING.sub("", fold(heading).lstrip("# ")).rstrip(": ").split())


def _quoted(phrases: list[str]) -> str:
    return ", ".join(f"“{phrase}”" for phrase in phrases)
