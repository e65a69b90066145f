"""The tools that only look: at files, at changes, and at the chat's earlier messages."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from django.db.models import Q
from pydantic import Field

from artifacts import paths
from artifacts.documents import Document
from artifacts.formats import CANNOT_READ, NoTextLayer
from artifacts.formats.text import SOURCE_SUFFIXES, NotText, suffix_of
from artifacts.matching import Search
from artifacts.models import Artifact
from runtimes.tools import elsewhere, outputs
from runtimes.tools.base import Call, Encoding, Offset, Tool, page_of
from runtimes.tools.tables import outline
from teams.chat.transcripts import Speakers, with_all_for_a_line
from teams.goals.actions import patch
from teams.knowledge.actions import memories
from teams.models import Message
from teams.turns.actions import files
from yaoyao.agents.windows import Window
from yaoyao.core import search_terms
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import MB, LimitExceeded, limits
from yaoyao.core.text import clipped, size_of
from yaoyao.events.receipts import Result
from yaoyao.process import heartbeat

MAX_FILES_LISTED = 200
MAX_MATCHES = 100
MAX_MESSAGES = 20
MAX_SHEETS = 12
MAX_SCANS_SHOWN = 4
SEARCHED_AT_ONCE = 20 * MB

LineNumber = Annotated[int, Field(ge=0, le=10**9)]


class ReadFile(Tool):
    """Read a file from a character offset, or a range of its lines with their numbers."""

    tool_name = "read_file"
    changes_data = False

    path: str
    offset: Offset = 0
    start_line: LineNumber | None = None
    end_line: LineNumber | None = None
    encoding: Encoding = ""

    def run(self, call: Call) -> Result:
        if self.path.startswith(outputs.PREFIX):
            return {"path": self.path, **self._part_of(outputs.text_of(call, self.path), call.window)}
        document = call.open(self.path, self.encoding)
        # Even a file that cannot be read has now been looked at, and may be replaced.
        files.note_seen(call.turn.actor, document.artifact)
        return {"path": document.path, "version": document.artifact.version, **self._contents(call, document)}

    def _contents(self, call: Call, document: Document) -> Result:
        if document.is_image:
            _expect_it_takes_images(call, document)
            document.picture()
            return {"image": document.artifact.sha256}
        try:
            found = self._text(call, document)
        except NoTextLayer:
            if not call.profile.takes_images:
                raise
            found = {}
        if self.offset or self.start_line:
            return found
        return {**found, **({"notes": document.notes} if document.notes else {}), **_scans(call, document)}

    def _text(self, call: Call, document: Document) -> Result:
        if self.start_line or self.end_line:
            return self._part_of(document.read(), call.window)
        is_source = document.artifact.suffix in SOURCE_SUFFIXES
        text = document.read(None if is_source else self.offset + call.window.read_bytes + 1)
        if document.is_table and not self.offset:
            try:
                tables = document.tables()[:MAX_SHEETS]
            except CANNOT_READ as refusal:
                return {**self._part_of(text, call.window), "problem": str(refusal)}
            if size_of(text) > call.window.command_output_bytes:
                advice = "It is large. Use query_table, which sees every row. To read it all the same, give startLine."
                return {"tables": list(map(outline, tables)), "next": advice}
            if hidden := [str(note) for table in tables for note in table.notes if not note.values.get("row")]:
                return {**self._part_of(text, call.window), "sheetNotes": hidden}
        page = self._part_of(text, call.window)
        return {**page, "totalLines": len(_lines_of(text))} if is_source and "cut" in page else page

    def _part_of(self, text: str, window: Window) -> Result:
        if not (self.start_line or self.end_line):
            return page_of(text, self.offset, window)
        lines, first = _lines_of(text), self.start_line or 1
        if not first <= (last := min(self.end_line or len(lines), len(lines))):
            raise Invalid(f"The file has the lines 1 to {len(lines)}, and endLine cannot come before startLine.")
        numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines[first - 1 : last], first))
        shown = clipped(numbered, window.read_bytes)
        if shown == numbered:
            return {"content": shown, "totalLines": len(lines)}
        if "\n" not in shown:
            offset = sum(len(line) + 1 for line in lines[: first - 1]) + len(shown.partition("\t")[2])
            return {"content": shown, "totalLines": len(lines), "cut": f"This line goes on at offset {offset}."}
        following = first + shown.count("\n")
        cut = f"Read on with startLine {following}."
        return {"content": shown.rpartition("\n")[0], "totalLines": len(lines), "cut": cut}


class ViewFile(Tool):
    """See a PDF's page or a chart as an image. In a docx, pptx or xlsx, `page` is the N of a #picture-N."""

    tool_name = "view_file"
    changes_data = False

    path: str
    page: Annotated[int, Field(ge=1, le=10**6)] = 1

    def run(self, call: Call) -> Result:
        document = call.open(self.path)
        _expect_it_takes_images(call, document)
        picture = document.picture()[0] if document.is_image else document.page_picture(self.page)
        pages = {"pages": len(document.outline.page_starts)} if document.artifact.suffix == ".pdf" else {}
        return {"path": document.path, "image": outputs.keep(call, picture), **pages}


class SearchFiles(Tool):
    """Find the lines that hold a text, in any case. With `regex`, it is a case-sensitive Python regex."""

    tool_name = "search_files"
    changes_data = False

    text: Annotated[str, Field(min_length=1, max_length=1000)]
    glob: Annotated[str, Field(description="A file, a folder, or such as *.py or src/**/*.js")] = "**"
    regex: bool = False
    context: Annotated[int, Field(ge=0, le=100, description="Lines to show around each match")] = 0

    def run(self, call: Call) -> Result:
        search, matches, unread = Search(self.text, self.regex, self.context), list[str](), list[str]()
        for texts in self._batches(call, unread):
            try:
                matches += search.matches(texts, MAX_MATCHES + 1 - len(matches))
            except LimitExceeded:
                message = f"The pattern ran for over {limits.query_seconds} seconds, and was stopped. Make it simpler."
                raise Invalid(message) from None
            if len(matches) > MAX_MATCHES:
                break
        shown = list(as_many_as_fit(matches[:MAX_MATCHES], call.window.read_bytes))
        if len(shown) < len(matches):
            return {"matches": shown, "cut": "There are more. Use a longer text, less context, or a glob."}
        return {"matches": shown, **({"notSearched": unread[:10]} if unread else {})}

    def _batches(self, call: Call, unread: list[str]) -> Iterator[list[tuple[str, str]]]:
        if self.glob.startswith(outputs.PREFIX):
            yield [(self.glob, outputs.text_of(call, self.glob))]
            return
        if paths.READ_ONLY.match(self.glob) and (paths.is_glob(self.glob) or not suffix_of(self.glob)):
            raise Invalid("Outside this topic, give one file, or use search_library or search_topics.")
        chosen = [call.open(self.glob).artifact] if paths.READ_ONLY.match(self.glob) else _matching(call, self.glob)
        if not chosen and call.files():
            raise Invalid(f"No file matches the glob “{self.glob[:80]}”.")
        batch, size = [], 0
        for document in map(Document, chosen):
            heartbeat.beat()
            if document.text is None:
                unread += [] if document.is_image or document.artifact.is_unpacked else [document.path]
                continue
            batch.append((document.path, document.text))
            # Only a regular expression needs a child process, so only then is it worth batching files.
            if (size := size + len(document.text)) > SEARCHED_AT_ONCE or not self.regex:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


class ListFiles(Tool):
    """List this topic's files."""

    tool_name = "list_files"
    changes_data = False

    glob: str = "**"

    def run(self, call: Call) -> Result:
        found = _matching(call, self.glob)
        if len(found) <= MAX_FILES_LISTED:
            return {"files": [{"path": one.path, "bytes": one.size_bytes, "by": one.author_name} for one in found]}
        # In a repository, the first files in path order would all be in one or two folders.
        shallow = sorted(found, key=lambda one: one.path.count("/"))[: MAX_FILES_LISTED // 4]
        folders = Counter("/".join(one.path.split("/")[:-1][:3]) for one in found if "/" in one.path)
        return {
            "files": [{"path": one.path, "bytes": one.size_bytes} for one in shallow],
            "filesByFolder": dict(sorted(folders.most_common(MAX_FILES_LISTED // 2))),
            "cut": f"These are {len(shallow)} of {len(found)} files. Narrow the glob.",
        }


class ShowDiff(Tool):
    """Show how the files differ from those that the person uploaded, as a patch."""

    tool_name = "show_diff"
    changes_data = False

    glob: str = "**"
    offset: Offset = 0

    def run(self, call: Call) -> Result:
        versions = call.turn.topic.tree.artifacts
        changes = patch.changes_between(versions.uploads().working_copy(), versions.working_copy())
        changes = {path: change for path, change in changes.items() if _is_match(path, _as_glob(self.glob))}
        diffs = (patch.diff_of(path, change).decode(errors="replace") for path, change in changes.items())
        readable = "".join(re.sub(r"(?ms)^GIT binary patch\n.*", "Binary files differ\n", diff) for diff in diffs)
        return {"changedFiles": list(changes)[:MAX_FILES_LISTED], **page_of(readable, self.offset, call.window)}


class SearchMessages(Tool):
    """Find this chat's earlier messages that hold all of some words, newest first. Or read on from a `number`."""

    tool_name = "search_messages"
    changes_data = False

    text: str = ""
    number: Annotated[int, Field(ge=0, le=10**9)] | None = None

    def run(self, call: Call) -> Result:
        turn, speakers = call.turn, Speakers(call.turn.workspace_id)
        # Messages written after a turn began belong to the next turn.
        last = turn.window_end or turn.topic.last_number()
        # These cards may show a standard that has been deleted since, or a memory that no person has approved.
        cards = Q(kind=Message.Kind.CRITERIA) | Q(outcome=memories.CARD)
        messages = with_all_for_a_line(turn.topic.messages.filter(number__lte=last).exclude(cards))
        if self.number is not None:
            found = list(messages.filter(number__gte=self.number).order_by("number")[:MAX_MESSAGES])
            lines = [f"[{one.number}] {speakers.line(one)}" for one in found]
        elif search_terms.terms_in(self.text):
            holding = search_terms.holding(self.text, "text", "detail") & ~Q(number__in=turn.triggers)
            found, pattern = (
                list(messages.filter(holding).order_by("-number")[: MAX_MESSAGES + 1]),
                search_terms.pattern_for(self.text),
            )
            lines = [_hit(one.number, speakers.line(one), pattern) for one in found]
        else:
            raise Invalid("Give the text to find, or the number of a message.")
        shown = list(as_many_as_fit(lines[:MAX_MESSAGES], call.window.read_bytes))
        return {"messages": shown, **({"cut": "There are more."} if len(shown) < len(lines) else {})}


def _expect_it_takes_images(call: Call, document: Document) -> None:
    if not call.profile.takes_images:
        raise NotText(f"{document.path} is an image, and your model is not set to take images. Tell the person.")


def _scans(call: Call, document: Document) -> Result:
    """Pictures of the first few pages of a PDF that have no text."""
    scanned = document.outline.scanned_pages if document.artifact.suffix == ".pdf" else []
    if not (scanned and call.profile.takes_images):
        return {}
    shown = scanned[: MAX_SCANS_SHOWN if call.window.is_large else 1]
    more = {"morePages": "Use view_file for the other pages that are pictures."} if shown != scanned else {}
    return {"imagesOfPages": shown, "images": [outputs.keep(call, document.page_picture(one)) for one in shown], **more}


def _hit(number: int, line: str, pattern: re.Pattern[str]) -> str:
    author, _colon, said = line.partition(": ")
    is_short = len(said) <= 2 * search_terms.SNIPPET_CHARS
    return f"[{number}] {author}: {said if is_short else search_terms.snippet(said, pattern)}"


def _lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def as_many_as_fit(items: list[str], room: int) -> Iterator[str]:
    for place, item in enumerate(items):
        if size_of(item) > room:
            yield from [] if place else [f"{clipped(item, room)} [cut]"]
            return
        room -= size_of(item)
        yield item


def _as_glob(given: str) -> str:
    """Turn the input into a glob. As in a .gitignore, a pattern with no folder matches in every folder."""
    if given.strip() in {"", ".", "/", "*", "./"}:
        return "**"
    glob = paths.normalise(given.rstrip("/"))
    return f"**/{glob}" if paths.is_glob(glob) and "/" not in glob else glob


def _is_match(path: str, glob: str) -> bool:
    return paths.matches(path, glob) or path.startswith(f"{glob}/")


def _matching(call: Call, given: str) -> list[Artifact]:
    if (found := paths.READ_ONLY.match(given)) and found[1] == "library" and not call.turn.is_review:
        glob = _as_glob(found[2])
        return [one for one in elsewhere.library_files(call.turn) if _is_match(one.path.partition("://")[2], glob)]
    glob = _as_glob(given)
    return [one for one in call.files() if _is_match(one.path, glob)]
