"""The definition of a check, and its outcome."""

import json
import re
from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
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
from pydantic.json_schema import SkipJsonSchema

from artifacts import paths
from yaoyao.core.punctuation import clauses, headed, quoted
from yaoyao.core.strict_models import ListOf, StrictModel, decoded
from yaoyao.core.text import one_line

MAX_SCHEMA_CHARS = 20_000
EVERY_FILE = "**"


def _inside_tree(path: str) -> str:
    try:
        return paths.normalise(path)
    except paths.BadPath as refusal:
        raise ValueError(refusal.message) from None


Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Phrases = Annotated[ListOf[Phrase], Field(max_length=20)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class Check(StrictModel):
    # Agents write their other arguments in camelCase, so a check takes that spelling too.
    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(name, to_camel(name)))
    )

    path: Annotated[str, AfterValidator(_inside_tree)] | None = Field(None, description="File path or glob")
    any_file: bool = False
    """One matching file that meets the check is enough."""
    if_present: SkipJsonSchema[bool] = False
    """The check looks only at the delivered files, and does not apply if none matches. A standard's check has this."""
    min_count: Count | None = None
    min_words: Annotated[int, Field(ge=0, le=10**9)] | None = None
    max_words: Count | None = None
    min_pages: Count | None = None
    max_pages: Count | None = None
    contains: Phrases = []
    not_contains: Phrases = []
    whole_words: SkipJsonSchema[bool] = False
    """“AI” is then not found in “said”."""
    headings: Phrases = []
    columns: Phrases = []
    min_rows: Count | None = None
    max_rows: Count | None = None
    json_schema: Annotated[dict[str, Any], BeforeValidator(decoded)] | None = None
    sources_fetched: bool = False
    command: Command | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for unit in ("words", "pages", "rows"):
            least, most = getattr(self, f"min_{unit}"), getattr(self, f"max_{unit}")
            if least and most and least > most:
                raise ValueError(_("min_{unit} is above max_{unit}").format(unit=unit))
        if not self.path and self.as_json().keys() != {"command"}:
            raise ValueError(_("a check needs a path, unless it has only a command"))
        if self.json_schema and len(json.dumps(self.json_schema)) > MAX_SCHEMA_CHARS:
            raise ValueError(_("json_schema is over {n:,} characters").format(n=MAX_SCHEMA_CHARS))
        return self

    @property
    def reads_text(self) -> bool:
        return bool(self.min_words or self.max_words or self.contains or self.headings)

    @property
    def reads_table(self) -> bool:
        return bool(self.columns or self.min_rows or self.max_rows)

    def describe(self) -> str:
        schema = self.json_schema and one_line(json.dumps(self.json_schema, ensure_ascii=False), 1000)
        pages = self.max_pages or self.min_pages or 0
        wishes = [
            (_("at least {} files"), self.min_count),
            (_("{} words"), _span(self.min_words, self.max_words)),
            (ngettext("{} page", "{} pages", pages), _span(self.min_pages, self.max_pages)),
            (_("contains {}"), quoted(self.contains)),
            (_("does not contain {}"), quoted(self.not_contains)),
            (_("has the headings {}"), quoted(self.headings)),
            (_("has the columns {}"), quoted(self.columns)),
            (_("{} rows"), _span(self.min_rows, self.max_rows)),
            (_("fits the schema {}"), schema),
            (_("cites only pages that were fetched, and at least one"), self.sources_fetched),
        ]
        wanted = clauses(wish.format(value) for wish, value in wishes if value)
        of_files = self.path and headed(self.subject, wanted or _("exists"))
        return clauses(filter(None, [of_files, self.command and _("`{}` exits with 0").format(self.command)]))

    @property
    def subject(self) -> str:
        """Describes the files that the check applies to, in words that need no knowledge of globs."""
        path = self.path or ""
        if path == EVERY_FILE:
            return _("A file") if self.any_file else _("Every file")
        if re.fullmatch(r"\*\*/\*\.[^/*]+", path):
            wording = _("A {suffix} file") if self.any_file else _("Every {suffix} file")
            return wording.format(suffix=path.removeprefix("**/*"))
        return path.removeprefix("**/") if self.any_file else path


class Outcome(StrictModel):
    passed: bool
    detail: str
    """Why the check failed or, after a pass, what it did and did not establish."""
    paths: list[str]
    """The valid files that the check looked at."""
    could_start: bool = True
    """False if the check could not start. The outcome then says nothing about the work."""
    applies: bool = True
    """False if the check is `if_present`, and no file matched."""
    test_changes: list[str] = []
    """The command passes only with the changes to these tests or runner files, which a person must approve."""

    @property
    def found_a_fault(self) -> bool:
        """Whether the check ran and failed."""
        return self.could_start and not self.passed


def _span(least: int | None, most: int | None) -> str:
    if least and most:
        return str(least) if least == most else _("{least} to {most}").format(least=least, most=most)
    if least:
        return _("at least {}").format(least)
    return _("at most {}").format(most) if most else ""
