"""The checks that the server runs on files."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from typing import Annotated, Any, Protocol, Self

from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasGenerator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel

from artifacts import citations, paths, schemas
from artifacts.documents import CANNOT_READ, Document
from yaoyao.core.errors import Refusal
from yaoyao.core.isolation import isolated
from yaoyao.core.joining import clauses, headed, quoted, unstopped
from yaoyao.core.markdown import parser
from yaoyao.core.shapes import ListOf, Shape, decoded
from yaoyao.core.text import count_words, fold, one_line

MAX_FAILURES_SHOWN = 8
MAX_SCHEMA_CHARS = 20_000
_NUMBERING = re.compile(r"^(?:\d+(?:\.\d+)*[.)、]\s*|\d+(?:\.\d+)+\s+|\(?[一二三四五六七八九十]+[)、.]\s*)")


def _inside_tree(path: str) -> str:
    try:
        return paths.normalise(path)
    except paths.BadPath as refusal:
        raise ValueError(refusal.message) from None


Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Phrases = Annotated[ListOf[Phrase], Field(max_length=20)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class Check(Shape):
    # Agents write their other arguments in camelCase, so a check takes that spelling too.
    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(name, to_camel(name)))
    )

    path: Annotated[str, AfterValidator(_inside_tree)] | None = Field(None, description="File path or glob")
    min_count: Count | None = None
    min_words: Annotated[int, Field(ge=0, le=10**9)] | None = None
    max_words: Count | None = None
    contains: Phrases = []
    not_contains: Phrases = []
    headings: Phrases = []
    columns: Phrases = []
    min_rows: Count | None = None
    json_schema: Annotated[dict[str, Any], BeforeValidator(decoded)] | None = None
    sources_fetched: bool = False
    command: Command | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise ValueError(_("min_words is above max_words"))
        if not self.path and self.as_json().keys() != {"command"}:
            raise ValueError(_("a check needs a path, unless it has only a command"))
        if self.json_schema and len(json.dumps(self.json_schema)) > MAX_SCHEMA_CHARS:
            raise ValueError(_("json_schema is over {n:,} characters").format(n=MAX_SCHEMA_CHARS))
        return self

    def describe(self) -> str:
        wishes = {
            _("at least {} files"): self.min_count,
            _("at least {} words"): self.min_words,
            _("at most {} words"): self.max_words,
            _("contains {}"): quoted(self.contains),
            _("does not contain {}"): quoted(self.not_contains),
            _("has the headings {}"): quoted(self.headings),
            _("has the columns {}"): quoted(self.columns),
            _("at least {} rows"): self.min_rows,
            _("fits the schema {}"): self.json_schema
            and one_line(json.dumps(self.json_schema, ensure_ascii=False), 1000),
            _("cites only pages that were fetched, and at least one"): self.sources_fetched,
        }
        wanted = clauses(wish.format(value) for wish, value in wishes.items() if value)
        of_files = self.path and headed(self.path, wanted or _("exists"))
        return clauses(filter(None, [of_files, self.command and _("`{}` exits with 0").format(self.command)]))


class Outcome(Shape):
    passed: bool
    detail: str
    paths: list[str]
    """The valid files that the check looked at."""
    could_start: bool = True
    """If not, it says nothing about the work."""


class Surroundings(Protocol):
    """What a check may need beyond the files that it looks at."""

    @property
    def fetched(self) -> Container[str]:
        """The canonical addresses of the pages that were opened for the goal."""

    def run(self, command: str) -> Outcome: ...


def run(check: Check, documents: Iterable[Document], surroundings: Surroundings) -> Outcome:
    outcome = _on_files(check, check.path, documents, surroundings) if check.path else None
    if check.command and (outcome is None or outcome.passed):
        return surroundings.run(check.command).model_copy(update={"paths": outcome.paths if outcome else []})
    assert outcome
    return outcome


def _on_files(check: Check, glob: str, documents: Iterable[Document], surroundings: Surroundings) -> Outcome:
    matching = [document for document in documents if paths.matches(document.path, glob)]
    valid = [document for document in matching if not document.problem]
    failures = [failure for document in valid for failure in _failures(check, document)]
    if check.columns or check.min_rows:
        failures += [failure for document in valid for failure in _table_failures(check, document)]
    if check.sources_fetched:
        failures += [failure for document in valid for failure in _source_failures(document, surroundings.fetched)]
    if check.json_schema and valid:
        failures += _schema_failures(check.json_schema, valid)
    failures += [document.problem for document in matching if document.problem]
    wanted = check.min_count or 1
    if wanted > 1 and len(valid) < wanted:
        message = _("{path}: {found} of {wanted} files are there")
        failures.insert(0, message.format(path=check.path, found=len(valid), wanted=wanted))
    elif not matching:
        failures.append(_("{path} is missing").format(path=check.path))
    if (hidden := len(failures) - MAX_FAILURES_SHOWN) > 0:
        failures[MAX_FAILURES_SHOWN:] = [_("and {count} more").format(count=hidden)]
    return Outcome(passed=not failures, detail=clauses(failures), paths=[document.path for document in valid])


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
        yield _("{path} does not contain {phrases}").format(path=path, phrases=quoted(absent))
    if present := [phrase for phrase in check.not_contains if fold(phrase) in folded]:
        yield _("{path} must not contain {phrases}").format(path=path, phrases=quoted(present))

    if check.headings:
        sections = _sections(text)
        if missing := [heading for heading in check.headings if _title(heading) not in sections]:
            yield _("{path} lacks the headings {headings}").format(path=path, headings=quoted(missing))
        if empty := [heading for heading in check.headings if sections.get(_title(heading)) is False]:
            yield _("{path} has nothing under {headings}").format(path=path, headings=quoted(empty))


def _table_failures(check: Check, document: Document) -> list[str]:
    """In a workbook one sheet must do. The failures are those of the nearest."""
    try:
        sheets = [(table.columns, sum(1 for _row in table.rows())) for table in document.tables()]
    except CANNOT_READ as refusal:
        return [str(refusal)]

    def failures(columns: list[str], rows: int) -> Iterator[str]:
        present = [fold(column).split() for column in columns]
        if missing := [column for column in check.columns if fold(column).split() not in present]:
            message = _("{path} lacks the columns {missing} (it has {columns})")
            yield message.format(path=document.path, missing=quoted(missing), columns=one_line(quoted(columns), 300))
        if rows < (check.min_rows or 0):
            message = _("{path} has {rows} rows of data, and needs at least {n}")
            yield message.format(path=document.path, rows=rows, n=check.min_rows)

    return min((list(failures(*sheet)) for sheet in sheets or [([], 0)]), key=len)


def _source_failures(document: Document, fetched: Container[str]) -> Iterator[str]:
    cited = citations.cited(document.text or "")
    if not cited:
        yield _("{path} cites no web address").format(path=document.path)
    if unopened := [url for url in cited if not citations.was_fetched(url, fetched)]:
        message = _("{path} cites pages that no one fetched for this goal: {urls}")
        yield message.format(path=document.path, urls=one_line(" ".join(unopened), 600))


def _schema_failures(schema: dict[str, Any], documents: list[Document]) -> list[str]:
    try:
        return isolated(schemas.violations, schema, {document.path: document.text or "" for document in documents})
    except Refusal as excess:
        return [_("the schema check was cut off. {why}").format(why=unstopped(excess))]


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
