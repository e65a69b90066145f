"""The tools that change files, and the one that asks a person."""

import codecs
import re
from functools import partial
from itertools import islice
from typing import Annotated, Self

from django.core.files.base import ContentFile
from pydantic import Field, model_validator

from artifacts import conversions, paths, templates
from artifacts.documents import Document
from artifacts.formats.text import BINARY_SUFFIXES, EDITABLE_WORKBOOKS, SOURCE_SUFFIXES, NotText, suffix_of
from artifacts.models import Artifact
from artifacts.storage import Blob, store
from runtimes.tools import untraced
from runtimes.tools.base import AwaitingPerson, Call, Encoding, Text, Title, Tool
from teams.goals.models import Assignment
from teams.models import Approval
from teams.turns.actions import files, questions
from yaoyao.core.encodings import encoding_of
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.strict_models import ListOf, StrictModel
from yaoyao.core.text import count_words, storable
from yaoyao.events.receipts import Result

MAX_PLACES_NAMED = 10


class EditMismatch(Invalid):
    code = "edit_mismatch"


class CancelledVersion(Conflict):
    code = "cancelled_version"


class WriteFile(Tool):
    """Create or replace a file. Give Markdown for .docx, .pdf or .pptx, CSV for .xlsx. Chat text is not a file."""

    tool_name = "write_file"
    is_one_commit = True
    may_end_turn = True

    path: str
    content: str

    def run(self, call: Call) -> Result:
        path = paths.normalise(self.path)
        template = templates.content_for(call.turn.workspace_id, suffix_of(path))
        blob = store(ContentFile(conversions.from_text(path, self.content, partial(_picture, call, path), template)))
        found = {**_pages_of(path, blob), **untraced.in_file(call, path, blob)}
        return call.commit(lambda turn: {**_written(files.write_file(turn, path, blob), self.content), **found})


class Edit(StrictModel):
    old: Annotated[str, Field(min_length=1)]
    new: str
    all: bool = False


class EditFile(Tool):
    """Replace the one occurrence of `old` in a file with `new`. Or make several `edits` in order: all, or none."""

    tool_name = "edit_file"
    is_one_commit = True
    may_end_turn = True

    path: str
    old: str = ""
    new: str | None = None
    edits: Annotated[ListOf[Edit], Field(max_length=200)] = []
    encoding: Encoding = ""

    @model_validator(mode="after")
    def _has_an_edit(self) -> Self:
        if not (self.new is not None if self.old else self.edits and not self.new):
            raise ValueError("give old and new, or edits")
        return self

    def run(self, call: Call) -> Result:
        document = call.open(self.path, self.encoding)
        artifact = document.artifact
        if artifact.suffix in BINARY_SUFFIXES:
            way = "Use edit_workbook" if artifact.suffix in EDITABLE_WORKBOOKS else "Read it, and write it again whole"
            raise NotText(f"{artifact.path} cannot be edited as text. {way}.")
        expect_it_counts(artifact)
        edited = text = document.read()
        edits = [*([Edit(old=self.old, new=self.new or "")] if self.old else []), *self.edits]
        for number, edit in enumerate(edits, 1):
            count = edited.count(edit.old)
            if count == 0 or (count > 1 and not edit.all):
                which = f"Edit {number} fails, so none was made. " if len(edits) > 1 else ""
                raise EditMismatch(f"{which}`old` occurs {count} times in {artifact.path}. {_advice(edited, edit.old)}")
            edited = edited.replace(edit.old, edit.new)
        edited = conversions.without_formulas(artifact.path, edited, before=text)
        blob = _saved_like(document.content(), edited, self.encoding)
        # The edit keeps the rest of this version, so the version counts as seen. It must not overwrite a newer version.
        seen, found = [str(artifact.id)], untraced.in_file(call, artifact.path, blob)
        return call.commit(
            lambda turn: _written(files.write_file(turn, artifact.path, blob, seen=seen), edited) | found
        )


class DeleteFile(Tool):
    """Delete a file."""

    tool_name = "delete_file"
    is_one_commit = True

    path: str

    def run(self, call: Call) -> Result:
        path = paths.normalise(self.path)
        return call.commit(lambda turn: {"deleted": files.write_file(turn, path, None).path})


class AskUser(Tool):
    """Ask the person and wait for the answer. Use it only when you cannot go on without."""

    tool_name = "ask_user"
    changes_data = False

    question: Text
    options: Annotated[ListOf[Title], Field(max_length=6)] = []

    def run(self, call: Call) -> Result:
        approval = questions.ask(call.turn.actor, call.request_id, self.question, options=self.options)
        if approval.status != Approval.Status.ANSWERED:
            raise AwaitingPerson
        return {"answer": approval.answer, "from": approval.answered_by}


def _picture(call: Call, document: str, reference: str) -> bytes:
    """Load a picture, by a path from the topic's root or the document's folder.

    The suffix #picture-2 selects a picture inside an Office file.
    """
    if "://" in reference:
        raise Invalid(f"{reference[:80]} is not among the topic's files, and only those can be pictures.")
    path, _mark, number = reference.partition("#picture-")
    beside = paths.beside(document, path) if path else document
    source = call.open(beside if any(one.path == beside for one in call.files()) else path or document)
    return source.picture()[0] if source.is_image else source.page_picture(int(number) if number.isdecimal() else 1)


def _pages_of(path: str, blob: Blob) -> Result:
    """The file's number of pages or slides, so that its author learns if text has overflowed onto an extra one."""
    name = {".pdf": "pages", ".pptx": "slides"}.get(suffix_of(path))
    return {name: len(Document(Artifact(path=path, sha256=blob.sha256)).outline.page_starts)} if name else {}


def _advice(text: str, old: str) -> str:
    """A hint that says where the passage, or a close match, is in the text."""
    if old in text:
        lines = [
            text.count("\n", 0, found.start()) + 1
            for found in islice(re.finditer(re.escape(old), text), MAX_PLACES_NAMED)
        ]
        return f"It is in the lines {lines}. Add what tells one from the others, or set `all` in `edits`."
    first_line, stripped = old.strip().partition("\n")[0].strip(), [line.strip() for line in text.split("\n")]
    if first_line and first_line in stripped:
        number = stripped.index(first_line) + 1
        return f"Its first line is like line {number}. Read from there, and copy it exactly, with its indentation."
    return "Read it, and copy a unique passage exactly, without line numbers."


def expect_it_counts(artifact: Artifact) -> None:
    """Refuse to edit a version from cancelled work.

    An edit keeps the rest of the file, which would then be delivered.
    """
    cancelled = Assignment.objects.filter(turns__artifacts=artifact, status=Assignment.Status.CANCELLED)
    if work := cancelled.first():
        raise CancelledVersion(
            f"This version of {artifact.path} is from “{work.title}”, which was cancelled, so it does not count. "
            "Read it, and write the file whole with only what you mean to keep."
        )


def _saved_like(original: bytes, text: str, named: str) -> Blob:
    """Store the text with the original's encoding and line endings, so that a patch shows only the edit."""
    if original.replace(b"\0", b"").count(b"\r\n") * 2 > original.count(b"\n"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    encoding = "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else named or encoding_of(original)
    if "\ufffd" in text and "\ufffd" not in original.decode(encoding, errors="ignore"):
        raise Invalid(
            f"The file has bytes that are not {encoding}, which an edit would destroy. "
            "Name its `encoding`, or write it again whole."
        )
    try:
        return store(ContentFile(storable(text).encode(encoding)))
    except UnicodeEncodeError as error:
        letters = error.object[error.start : error.end][:10]
        raise Invalid(f"The file is in {encoding}, which has no “{letters}”. Write it again whole, as UTF-8.") from None


def _written(artifact: Artifact, text: str) -> Result:
    length = (
        {"lines": len(text.splitlines())}
        if artifact.suffix in SOURCE_SUFFIXES - {".html"}
        else {"words": count_words(text)}
    )
    return {"path": artifact.path, "version": artifact.version, **length}
