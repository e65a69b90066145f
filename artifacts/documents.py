"""What is in a stored file: its text, its tables, and whether it can count as delivered."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO
from xml.etree.ElementTree import ParseError

from django.utils.translation import gettext as _

from artifacts.formats import NoTextLayer, Unreadable, opening, openings, patches, zips
from artifacts.formats import text as formats
from artifacts.formats.text import IMAGE_SUFFIXES, NotText
from artifacts.models import Artifact
from artifacts.placeholders import holds_only_placeholders
from artifacts.storage import open_blob
from artifacts.tables import reading
from artifacts.tables.layout import Table
from yaoyao.core.joining import unstopped
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.text import count_words

# fmt: off
SOURCE_SUFFIXES = frozenset({
    ".c", ".cc", ".cpp", ".cs", ".css", ".dart", ".diff", ".ex", ".go", ".h", ".hpp", ".hs", ".html", ".java", ".js",
    ".jsx", ".kt", ".lua", ".m", ".mjs", ".patch", ".php", ".pl", ".ps1", ".py", ".r", ".rb", ".rs", ".scala", ".sh",
    ".sql", ".svelte", ".swift", ".tf", ".ts", ".tsx", ".vue", ".zig",
})
# fmt: on
CANNOT_READ = (Unreadable, LimitExceeded)

_MUST_BE_TEXT = {".csv", ".json", ".md", ".svg", ".tsv", ".txt", *SOURCE_SUFFIXES} - patches.SUFFIXES


@dataclass
class Document:
    """An artifact, opened."""

    artifact: Artifact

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
        """None for a file that holds no text."""
        try:
            return "".join(self.pieces())
        except CANNOT_READ:
            return None

    @cached_property
    def word_count(self) -> int:
        return count_words(self.text or "")

    @cached_property
    def problem(self) -> str:
        """Why this is no valid deliverable, or "" if it is one."""
        if not self.artifact.size_bytes or (self.text is not None and not self.text.strip("\u200b \t\r\n\u3000\xa0")):
            return _("{path} is blank").format(path=self.path)
        if self.text and holds_only_placeholders(self.text, has_headings=self.artifact.suffix not in SOURCE_SUFFIXES):
            return _("{path} holds only a placeholder").format(path=self.path)
        try:
            self._open_as_its_type()
        except CANNOT_READ as refusal:
            return unstopped(refusal)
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

    def pieces(self) -> Iterator[str]:
        with self.open() as file:
            yield from formats.read(self.path, file)

    def opening_text(self, length: int) -> str:
        """At least this much, if there is so much."""
        with self.open() as file:
            return formats.read_opening(self.path, file, length)

    def isolated_opening_text(self, length: int) -> str:
        """At most this much. A large file is read in a child process, which costs a moment but holds up no one."""
        with self.open() as file:
            return openings.opening_text(self.path, file, self.artifact.size_bytes, length)

    def tables(self) -> Iterator[Table]:
        with self.open() as file:
            yield from reading.tables_in(self.path, file)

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
            sum(1 for table in self.tables() for _row in table.rows())
        elif suffix in patches.SUFFIXES:
            patches.verify(self.path, self.content().decode("latin-1"))
        elif suffix in {".pptx", ".zip"}:
            with self.open() as file, opening(self.path, suffix):
                archive = zips.open_zip(self.path, file)
                if suffix == ".pptx":
                    archive.read("ppt/presentation.xml")
        elif suffix == ".svg":
            from defusedxml import ElementTree

            with opening(self.path, "SVG"):
                if not ElementTree.fromstring(self.text).tag.endswith("svg"):
                    raise ParseError(_("its root is not <svg>"))
        elif suffix == ".json":
            try:
                json.loads(self.text or "", parse_constant=int)
            except (ValueError, RecursionError) as error:
                message = _("{path} is not valid JSON ({error})")
                raise Unreadable(message.format(path=self.path, error=error)) from None

    def _expect_a_reason_for_no_text(self) -> None:
        try:
            list(self.pieces())
        except (NotText, NoTextLayer):
            if self.artifact.suffix in _MUST_BE_TEXT:
                raise
