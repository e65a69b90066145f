"""The tools that every agent has."""

from pathlib import PurePosixPath
from typing import Annotated

from django.core.files.base import ContentFile
from pydantic import Field

from artifacts import paths
from artifacts.actions import current_version
from artifacts.documents import Document
from artifacts.formats.text import BINARY_SUFFIXES, NotText
from artifacts.models import Artifact
from artifacts.storage import Blob, store
from runtimes.tools.base import AwaitingPerson, Call, Text, Title, Tool
from teams.actions import files, questions
from teams.models import Approval
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.shapes import ListOf
from yaoyao.core.text import count_words, storable
from yaoyao.events.receipts import Result

MAX_FILES_LISTED = 200


class EditMismatch(Invalid):
    code = "edit_mismatch"


class WriteFile(Tool):
    """Create or replace a text file. Text in the chat is not a file."""

    tool_name = "write_file"

    path: str
    content: str

    def run(self, call: Call) -> Result:
        path = paths.normalise(self.path)
        if (suffix := PurePosixPath(path).suffix.lower()) in BINARY_SUFFIXES:
            raise NotText(f"write_file writes text, which would not open as {suffix}. Use .md, .csv or the like.")
        blob = _stored(self.content)
        return call.commit(lambda turn: _written(files.write_file(turn, path, blob), self.content))


class EditFile(Tool):
    """Replace the one occurrence of `old` in a file with `new`."""

    tool_name = "edit_file"

    path: str
    old: Annotated[str, Field(min_length=1)]
    new: str

    def run(self, call: Call) -> Result:
        artifact, text = _open_text(call, self.path)
        if (count := text.count(self.old)) != 1:
            raise EditMismatch(f"`old` occurs {count} times in {artifact.path}. Read it, and copy a unique passage.")
        edited = text.replace(self.old, self.new)
        blob = _stored(edited)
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
        artifact, text = _open_text(call, self.path)
        files.note_seen(call.turn.actor, artifact)
        end = self.offset + limits.max_read_chars
        result = {"path": artifact.path, "version": artifact.version, "content": text[self.offset : end]}
        if end < len(text):
            result["cut"] = f"Cut at {end} of {len(text)} characters. Read on with offset {end}."
        return result


class ListFiles(Tool):
    """List this topic's files."""

    tool_name = "list_files"
    changes_data = False

    glob: str = "**"

    def run(self, call: Call) -> Result:
        glob = "**" if self.glob.strip() in {"", ".", "/", "*"} else paths.normalise(self.glob.rstrip("/"))
        newest = call.turn.topic.tree.artifacts.newest()
        found = [one for one in newest if paths.matches(one.path, glob) or one.path.startswith(f"{glob}/")]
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
        approval = questions.ask(call.turn.actor, call.request_id, self.question, self.options)
        if approval.status != Approval.Status.ANSWERED:
            raise AwaitingPerson
        return {"answer": approval.answer, "from": approval.answered_by}


def _open_text(call: Call, path: str) -> tuple[Artifact, str]:
    artifact = current_version(call.turn.topic.tree, paths.normalise(path))
    text = Document(artifact).text
    if text is None:
        raise NotText(f"{artifact.path} is not a text file, so it cannot be read here. Tell the person.")
    return artifact, text


def _stored(text: str) -> Blob:
    return store(ContentFile(storable(text).encode()))


def _written(artifact: Artifact, text: str) -> Result:
    return {"path": artifact.path, "version": artifact.version, "words": count_words(text)}
