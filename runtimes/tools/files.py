"""The tools that every agent has."""

import codecs
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from django.core.files.base import ContentFile
from pydantic import Field

from artifacts import conversions, paths
from artifacts.documents import CANNOT_READ, Document
from artifacts.formats.text import BINARY_SUFFIXES, NotText
from artifacts.models import Artifact
from artifacts.storage import Blob, store
from runtimes.tools.base import AwaitingPerson, Call, Text, Title, Tool, page_of
from runtimes.tools.tables import outline
from teams.actions import files, questions
from teams.goals.models import Assignment
from teams.models import Approval
from yaoyao.core import pulse
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.limits import limits
from yaoyao.core.shapes import ListOf
from yaoyao.core.text import count_words, encoding_of, fold, storable
from yaoyao.events.receipts import Result

MAX_FILES_LISTED = 200
MAX_MATCHES = 40
MAX_SHEETS = 12


class EditMismatch(Invalid):
    code = "edit_mismatch"


class CancelledVersion(Conflict):
    code = "cancelled_version"


class WriteFile(Tool):
    """Create or replace a file. Give Markdown for .docx, CSV for .xlsx. Text in the chat is not a file."""

    tool_name = "write_file"

    path: str
    content: str

    def run(self, call: Call) -> Result:
        path = paths.normalise(self.path)
        blob = store(ContentFile(conversions.from_text(path, self.content, lambda at: call.open(at).picture()[0])))
        return call.commit(lambda turn: _written(files.write_file(turn, path, blob), self.content))


class EditFile(Tool):
    """Replace the one occurrence of `old` in a file with `new`."""

    tool_name = "edit_file"

    path: str
    old: Annotated[str, Field(min_length=1)]
    new: str

    def run(self, call: Call) -> Result:
        document = call.open(self.path)
        artifact = document.artifact
        if artifact.suffix in BINARY_SUFFIXES:
            raise NotText(f"{artifact.path} cannot be edited in place. Read it, and write it again whole.")
        _expect_it_counts(artifact)
        text = "".join(document.pieces())
        if (count := text.count(self.old)) != 1:
            raise EditMismatch(f"`old` occurs {count} times in {artifact.path}. Read it, and copy a unique passage.")
        edited = conversions.without_formulas(artifact.path, text.replace(self.old, self.new), before=text)
        blob = _saved_like(document.content(), edited)
        # The edit was made on this version, so it keeps all of it, but it must not land on a newer one.
        seen = [str(artifact.id)]
        return call.commit(lambda turn: _written(files.write_file(turn, artifact.path, blob, seen=seen), edited))


class DeleteFile(Tool):
    """Delete a file."""

    tool_name = "delete_file"

    path: str

    def run(self, call: Call) -> Result:
        path = paths.normalise(self.path)
        return call.commit(lambda turn: {"deleted": files.write_file(turn, path, None).path})


class ReadFile(Tool):
    """Read a file, from a character offset."""

    tool_name = "read_file"
    changes_data = False

    path: str
    offset: Annotated[int, Field(ge=0)] = 0

    def run(self, call: Call) -> Result:
        document = call.open(self.path)
        # Even a file that cannot be read has now been looked at, and may be replaced.
        files.note_seen(call.turn.actor, document.artifact)
        return {"path": document.path, "version": document.artifact.version, **self._contents(call, document)}

    def _contents(self, call: Call, document: Document) -> Result:
        if document.is_image:
            if not call.profile.takes_images:
                raise NotText(
                    f"{document.path} is an image, and your model is not set to take images. Tell the person."
                )
            document.picture()
            return {"image": document.artifact.sha256}
        page = page_of(document.opening_text(self.offset + limits.max_read_chars + 1), self.offset)
        if document.is_table and "cut" in page and not self.offset:
            try:
                tables = [outline(table) for table in islice(document.tables(), MAX_SHEETS)]
            except CANNOT_READ as refusal:
                return {**page, "problem": str(refusal)}
            return {"tables": tables, "next": "It is too large to read. Use query_table, which sees every row."}
        return page


class SearchFiles(Tool):
    """Find the lines that hold a text, in all files. It ignores case."""

    tool_name = "search_files"
    changes_data = False

    text: Title
    glob: str = "**"

    def run(self, call: Call) -> Result:
        matches: list[str] = []
        unread = []
        for artifact in _matching(call, self.glob):
            pulse.beat()
            try:
                matches += islice(self._lines_in(Document(artifact)), MAX_MATCHES + 1 - len(matches))
            except CANNOT_READ:
                unread.append(artifact.path)
            if len(matches) > MAX_MATCHES:
                return {"matches": matches[:-1], "cut": "There are more. Use a longer text, or a glob."}
        return {"matches": matches, **({"notSearched": unread[:10]} if unread else {})}

    def _lines_in(self, document: Document) -> Iterator[str]:
        text, wanted, offset = "".join(document.pieces()), fold(self.text), 0
        for number, line in enumerate(text.split("\n") if wanted in fold(text) else [], 1):
            if (at := fold(line).find(wanted)) >= 0:
                start = max(0, at - 80)
                yield f"{document.path}:{number} (offset {offset + start}): {line[start : start + 200].strip()}"
            offset += len(line) + 1


class ListFiles(Tool):
    """List this topic's files."""

    tool_name = "list_files"
    changes_data = False

    glob: str = "**"

    def run(self, call: Call) -> Result:
        found = _matching(call, self.glob)
        listed = [{"path": one.path, "bytes": one.size_bytes, "by": one.author_name} for one in found]
        result: Result = {"files": listed[:MAX_FILES_LISTED]}
        if len(listed) > MAX_FILES_LISTED:
            result["cut"] = f"These are {MAX_FILES_LISTED} of {len(listed)} files. Narrow the glob."
        return result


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


def _expect_it_counts(artifact: Artifact) -> None:
    """An edit keeps the rest of the file, and would make the text of cancelled work count without anyone meaning to."""
    cancelled = Assignment.objects.filter(turns__artifacts=artifact, status=Assignment.Status.CANCELLED)
    if work := cancelled.first():
        raise CancelledVersion(
            f"This version of {artifact.path} is from “{work.title}”, which was cancelled, so it does not count. "
            "Read it, and write the file whole with only what you mean to keep."
        )


def _matching(call: Call, glob: str) -> list[Artifact]:
    glob = "**" if glob.strip() in {"", ".", "/", "*"} else paths.normalise(glob.rstrip("/"))
    return [one for one in call.files() if paths.matches(one.path, glob) or one.path.startswith(f"{glob}/")]


def _saved_like(original: bytes, text: str) -> Blob:
    """With the original's encoding and line ends, so that a patch shows only the edit."""
    if original.replace(b"\0", b"").count(b"\r\n") * 2 > original.count(b"\n"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    encoding = "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else encoding_of(original)
    try:
        return store(ContentFile(storable(text).encode(encoding)))
    except UnicodeEncodeError as error:
        letters = error.object[error.start : error.end][:10]
        raise Invalid(f"The file is in {encoding}, which has no “{letters}”. Write it again whole, as UTF-8.") from None


def _written(artifact: Artifact, text: str) -> Result:
    return {"path": artifact.path, "version": artifact.version, "words": count_words(text)}
