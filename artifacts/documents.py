"""What is in a stored file: its text, and whether it can count as delivered."""

import json
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from artifacts.formats.text import BINARY_SUFFIXES
from artifacts.models import Artifact
from artifacts.storage import open_blob
from yaoyao.core.text import decode, storable

# fmt: off
SOURCE_SUFFIXES = frozenset({
    ".c", ".cc", ".cpp", ".cs", ".css", ".dart", ".diff", ".ex", ".go", ".h", ".hpp", ".hs", ".html", ".java", ".js",
    ".jsx", ".kt", ".lua", ".m", ".mjs", ".patch", ".php", ".pl", ".ps1", ".py", ".r", ".rb", ".rs", ".scala", ".sh",
    ".sql", ".svelte", ".swift", ".tf", ".ts", ".tsx", ".vue", ".zig",
})
# fmt: on


@dataclass
class Document:
    """An artifact, opened. It reads the bytes at most once."""

    artifact: Artifact
    is_lost: bool = False

    @property
    def path(self) -> str:
        return self.artifact.path

    @cached_property
    def text(self) -> str | None:
        """None for a file that holds no text."""
        if self.artifact.suffix in BINARY_SUFFIXES:
            return None
        try:
            with open_blob(self.artifact.sha256) as file:
                data = file.read()
        except FileNotFoundError:
            self.is_lost = True
            return None
        # Agents write UTF-8. Only a person's file has an encoding to find.
        text = decode(data) if self.artifact.is_upload else data.decode()
        return None if text is None else storable(text).removeprefix("\ufeff").replace("\r\n", "\n")

    @cached_property
    def problem(self) -> str:
        """Why this is no valid deliverable, or "" if it is one."""
        if not self.artifact.size_bytes or (self.text is not None and not self.text.strip("\u200b \t\r\n\u3000\xa0")):
            return _("{path} is blank").format(path=self.path)
        if self.is_lost:
            return _("{path} is missing from the server's storage").format(path=self.path)
        if self.artifact.suffix == ".json":
            try:
                json.loads(self.text or "")
            except (ValueError, RecursionError) as error:
                return _("{path} is not valid JSON ({error})").format(path=self.path, error=error)
        return ""
