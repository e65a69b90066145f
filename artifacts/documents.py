"""What is in a stored file: its text, its tables, and whether it can count as delivered."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from django.utils.translation import gettext as _

from artifacts import parse_cache, parsed, parsing, pictures
from artifacts.formats import CANNOT_READ, NoTextLayer, Unfit, Unreadable, opening, patches, zips
from artifacts.formats import text as formats
from artifacts.formats.content import listed
from artifacts.formats.text import IMAGE_SUFFIXES, SOURCE_SUFFIXES, WORKBOOK_SUFFIXES, NotText
from artifacts.models import Artifact
from artifacts.parsing import Outline
from artifacts.placeholders import holds_only_placeholders
from artifacts.storage import open_blob
from artifacts.tables import reading
from artifacts.tables.loading import LoadedTable
from artifacts.tables.queries import Source
from yaoyao.core.punctuation import headed, without_full_stop
from yaoyao.core.text import count_words

_MUST_BE_TEXT = {".csv", ".json", ".md", ".svg", ".tsv", ".txt", *SOURCE_SUFFIXES} - patches.SUFFIXES


@dataclass
class Document:
    """Gives access to the content of an artifact."""

    artifact: Artifact
    encoding: str = ""
    """For a plain text, the encoding that its reader chose."""

    @property
    def path(self) -> str:
        return self.artifact.path

    @property
    def is_table(self) -> bool:
        return self.artifact.suffix in reading.SUFFIXES

    @property
    def is_image(self) -> bool:
        return self.artifact.suffix in IMAGE_SUFFIXES

    @cached_property
    def text(self) -> str | None:
        """The file's text, or None if it has none."""
        try:
            return self.read()
        except CANNOT_READ:
            return None

    @cached_property
    def word_count(self) -> int:
        counted = self.outline.words if self.text and self.artifact.suffix in formats.READERS else None
        return count_words(self.text or "") if counted is None else counted

    @cached_property
    def problem(self) -> str:
        """The reason why this file is not a valid deliverable, or "" if it is valid."""
        if not self.artifact.size_bytes or (self.text is not None and not self.text.strip("\u200b \t\r\n\u3000\xa0")):
            return _("{path} is blank").format(path=self.path)
        if self.text and holds_only_placeholders(self.text, has_headings=self.artifact.suffix not in SOURCE_SUFFIXES):
            return _("{path} holds only a placeholder").format(path=self.path)
        try:
            self._open_as_its_type()
        except CANNOT_READ as refusal:
            return without_full_stop(refusal)
        return ""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            file = open_blob(self.artifact.sha256)
        except FileNotFoundError:
            raise Unreadable(_("{path} is missing from the server's storage").format(path=self.path)) from None
        with closing(file):
            yield file

    def content(self) -> bytes:
        with self.open() as file:
            return file.read()

    def read(self, length: int | None = None) -> str:
        """Returns the file's text, up to `length` characters. Raises one of CANNOT_READ."""
        if self.artifact.suffix in formats.READERS:
            with self._parsed() as found:
                return found.text(length)
        with self.open() as file:
            if length is None:
                return formats.read(self.path, file, self.encoding).text
            return formats.read_opening(self.path, file, length, self.encoding).text

    @cached_property
    def outline(self) -> Outline:
        """Everything known about the file apart from its text and rows. Raises one of CANNOT_READ."""
        if parsing.needs_parsing(self.path):
            with self._parsed() as found:
                return found.outline()
        with self.open() as file:
            return Outline(formats.read(self.path, file, self.encoding).notes)

    @cached_property
    def notes(self) -> list[str]:
        """Notes for a reader of the extracted text, about what is hidden, guessed or left out."""
        try:
            return [str(note) for note in self.outline.notes]
        except CANNOT_READ:
            return []

    def how_it_was_read(self) -> list[str]:
        """Returns notes for a person, about what is hidden in the file and what was left out or guessed."""
        try:
            tables = self.outline.tables
        except CANNOT_READ:
            return []
        of_tables = (headed(one.sheet, note) if len(tables) > 1 else note for one in tables for note in one.in_short())
        return [*self.notes, *of_tables]

    def tables(self) -> list[LoadedTable]:
        if not self.is_table:
            raise Unreadable(_("{path} is not a CSV, a TSV or a workbook").format(path=self.path))
        return self.outline.tables

    @contextmanager
    def as_source(self) -> Iterator[Source]:
        """Opens the file's tables as a source for a query."""
        tables = self.tables()
        with self._parsed() as found:
            yield Source(self.path, found.location, tables, self.outline.notes)

    def page_picture(self, number: int) -> bytes:
        """Renders a PDF's page, an SVG, or one of the pictures and charts in an Office file."""
        inside = self.outline.pictures if self.artifact.suffix in formats.READERS else []
        with self.open() as file, parse_cache.on_disk(file) as location:
            return pictures.rendered(self.path, location, number, inside)

    @contextmanager
    def _parsed(self) -> Iterator[parsed.Parsed]:
        with self.open() as file, parse_cache.of_blob(self.path, self.artifact.sha256, file, self.encoding) as found:
            yield found

    def picture(self) -> tuple[bytes, str]:
        from artifacts.formats import images

        with self.open() as file:
            return images.scaled(self.path, file)

    def _open_as_its_type(self) -> None:
        suffix = self.artifact.suffix
        if self.text is None:
            self._expect_a_reason_for_no_text()
        if self.is_image:
            self.picture()
        elif suffix in {".csv", ".tsv"}:
            self.tables()
        elif suffix in WORKBOOK_SUFFIXES and (errors := self._own_formula_errors()):
            raise Unreadable(_("{path} has formula errors: {errors}").format(path=self.path, errors=listed(errors)))
        elif suffix in patches.SUFFIXES:
            patches.verify(self.path, self.content().decode("latin-1"))
        elif suffix == ".zip":
            with self.open() as file, opening(self.path, suffix):
                zips.open_zip(self.path, file)
        elif suffix == ".svg":
            from defusedxml import ElementTree

            with opening(self.path, "SVG"):
                if not ElementTree.fromstring(self.text).tag.endswith("svg"):
                    raise Unfit(_("its root is not <svg>"))
        elif suffix == ".json":
            try:
                json.loads(self.text or "", parse_constant=int)
            except (ValueError, RecursionError) as error:
                message = _("{path} is not valid JSON ({error})")
                raise Unreadable(message.format(path=self.path, error=error)) from None

    def _own_formula_errors(self) -> list[str]:
        """Returns the formula errors, except those that the user's uploaded workbooks already had."""
        errors = dict.fromkeys(self.outline.formula_errors)
        for upload in Artifact.objects.filter(tree=self.artifact.tree_id).uploads().newest() if errors else []:
            with suppress(*CANNOT_READ):
                for error in Document(upload).outline.formula_errors if upload.suffix in WORKBOOK_SUFFIXES else []:
                    errors.pop(error, None)
        return list(errors)

    def _expect_a_reason_for_no_text(self) -> None:
        try:
            self.read()
        except (NotText, NoTextLayer):
            if self.artifact.suffix in _MUST_BE_TEXT:
                raise
