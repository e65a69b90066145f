"""A goal's sources, and a tracer that knows them and all that the server has worked out from them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from operator import attrgetter

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from artifacts.arithmetic import BadExpression
from artifacts.documents import Document
from artifacts.formats import CANNOT_READ
from artifacts.formats.text import WORKBOOK_SUFFIXES
from artifacts.models import Artifact
from artifacts.search.ranking import most_relevant
from artifacts.storage import open_blob
from artifacts.tracing import checking, files, sentences, typed_cells
from artifacts.tracing.claims import Claim
from artifacts.tracing.sources import Source
from artifacts.tracing.tracer import Tracer
from teams.goals.models import Goal
from teams.knowledge.scope import TOPIC_SCHEME, Scope, sources_read_in
from teams.models import Approval, Derivation, Fetch, Message
from teams.turns.actions.derivations import Result
from yaoyao.accounts.models import Workspace
from yaoyao.core.db import reread
from yaoyao.core.limits import limits
from yaoyao.process import heartbeat

MAX_BYTES_OF_CODE = 500_000
MOST_UPLOADS_THAT_ARE_NO_REPOSITORY = 20
MAX_DERIVATIONS = 1000
MAX_MEMORIES = 50


class Sources:
    """A goal's sources. Use this as a context manager: a large table's own database stays open until the block ends."""

    def __init__(self, goal: Goal) -> None:
        self.goal, self.stack, self.known = goal, ExitStack(), typed_cells.KnownCells()

    def __enter__(self) -> "Sources":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stack.close()

    @cached_property
    def exist(self) -> bool:
        """Whether the goal has any source. A length in a request, such as “200 words”, is not a source for a figure."""
        has_files = self.uploads or self.read_elsewhere or self.fetches
        return bool(has_files) or any(sentences.states_figures(text) for _name, text in self.said)

    @cached_property
    def uploads(self) -> list[Artifact]:
        """The uploads that serve as sources. For a repository, these are its documents and its smallest other files."""
        everything, room = list(self.goal.uploads()), MAX_BYTES_OF_CODE
        if len(everything) <= MOST_UPLOADS_THAT_ARE_NO_REPOSITORY:
            return everything
        chosen = [file for file in everything if file.suffix in files.DOCUMENTS]
        for file in sorted((one for one in everything if one.suffix in files.CODE), key=lambda one: one.size_bytes):
            chosen += [file] * ((room := room - file.size_bytes) >= 0)
        return chosen

    @cached_property
    def read_elsewhere(self) -> list[Artifact]:
        return sources_read_in(self.goal.topic_id)

    @cached_property
    def is_run_without_news(self) -> bool:
        """A routine's run that has read nothing but earlier topics' uploads, and so would report the old data again."""
        is_all_old = all(file.path.startswith(TOPIC_SCHEME) for file in self.read_elsewhere)
        return bool(self.goal.topic.follows_id) and is_all_old and not (self.uploads or self.fetches)

    @cached_property
    def known_beforehand(self) -> list[tuple[str, str]]:
        """The figures that people gave in instructions, standards and memories. These alone start no tracing."""
        scope = Scope(reread(Workspace, self.goal.workspace_id), self.goal.topic)
        memories = [one for one in scope.memories() if sentences.states_figures(one.text)]
        if len(memories) > MAX_MEMORIES:
            # Among many notes, almost any number occurs by chance.
            memories = most_relevant(memories, attrgetter("text"), self.goal.request)[:MAX_MEMORIES]
        # What an agent wrote is never a source, but the message that it came from is.
        origins = Message.objects.filter(id__in=[one.origin_id for one in memories if not one.confirmed_by])
        standards = [one.text for one in self.goal.criteria if one.standard_id and one.needs_reading]
        return [
            *((_("A person"), text) for text in [scope.workspace.instructions, *standards] if text),
            *((one.confirmed_by, one.text) for one in memories if one.confirmed_by),
            *origins.order_by("created_at").values_list("author_name", "text"),
        ]

    @cached_property
    def fetches(self) -> list[Fetch]:
        """The pages that the server opened, or tried to open because they are cited."""
        fetches = Fetch.objects.filter(turn__topic=self.goal.topic_id).filter(~Q(sha256="") | Q(is_for_tracing=True))
        return list({(one.urls[0], one.sha256): one for one in fetches.order_by("created_at")}.values())

    @cached_property
    def said(self) -> list[tuple[str, str]]:
        """Each person's name and words. The request of a task that an agent started is the agent's."""
        goal, by_people = self.goal, Message.objects.filter(author_kind="person").exclude(text="")
        said = list(by_people.filter(topic=goal.topic_id).values_list("author_name", "text"))
        if goal.origin:
            asking = by_people.filter(topic=goal.origin, created_at__lte=goal.generation_began_at).order_by("-number")
            # The rest of a direct chat is not for this team to see.
            said += asking.values_list("author_name", "text")[: 1 if goal.origin.team.is_direct else None]
        said += (
            Approval.objects.filter(turn__topic=goal.topic_id).exclude(answer="").values_list("answered_by", "answer")
        )
        written = {text for _name, text in said}
        theirs = (one.text for one in goal.criteria if one.author == "person" and one.needs_reading)
        return [*said, *((_("A person"), text) for text in theirs if text not in written)]

    @cached_property
    def derivations(self) -> list[Derivation]:
        return list(derivations_of(self.goal).reverse()[:MAX_DERIVATIONS])[::-1]

    @cached_property
    def all(self) -> list[Source]:
        pages = [_page(fetch) for fetch in self.fetches if fetch.sha256]
        opened = {address for page in pages for address in page.addresses}
        failed = [one for one in self.fetches if not (one.sha256 or one.urls[0] in opened)]
        unopened = [Source(one.urls[0], "", "page", addresses=one.urls, problem=one.problem) for one in failed]
        said = (Source(name, text, "message") for name, text in [*self.said, *self.known_beforehand])
        return [*self._files.values(), *pages, *unopened, *said]

    @cached_property
    def tracer(self) -> Tracer:
        tracer = Tracer(self.all)
        for derivation in self.derivations:
            heartbeat.beat()
            self.add(derivation, tracer)
        return tracer

    def add(self, derivation: Derivation, tracer: Tracer) -> None:
        if derivation.kind == Derivation.Kind.CALCULATION:
            with suppress(BadExpression):
                tracer.evidence.add_calculation(derivation.method)
        elif derivation.sha256 and derivation.kind == Derivation.Kind.COMMAND:
            result = Result.of(derivation)
            read = [source for source in self._files.values() if source.name in result.uploads]
            if tracer.evidence.add_command(result.script, result.typed, read, result.printed):
                self.known.add_rows(result.rows, without=set(result.typed))
        elif derivation.sha256 and (read := self._read_by(derivation)):
            result = Result.of(derivation)
            self.known.add_rows(tracer.evidence.add_query(derivation.method, read, result.columns, result.rows))

    def trace(self, documents: Sequence[Document]) -> dict[str, list[Claim]]:
        """Trace each document. Workbooks go first, since other documents may take figures from their formulas."""
        found = {}
        for document in sorted(documents, key=lambda one: not one.is_table):
            tracer = self.tracer
            try:
                self.known.add_sheets(self._sheets_it_came_from(document))
                found[document.path] = checking.trace_file(tracer, document, self.known).claims
            except CANNOT_READ as refusal:
                place = {"text": document.path, "start": 0, "end": 0, "sentence": document.path}
                found[document.path] = [
                    Claim(kind="figure", status="untraced", problem="not_checked", about=str(refusal), **place)
                ]
        return found

    @cached_property
    def _files(self) -> dict[str, Source]:
        """The source for each upload, and each file that was read elsewhere, keyed by its hash."""
        found, room = {}, 4 * limits.max_traced_chars
        uploaded = {file.sha256 for file in self.uploads}
        for place, file in enumerate(
            [*self.uploads, *(one for one in self.read_elsewhere if one.sha256 not in uploaded)]
        ):
            if self.is_run_without_news:
                problem = _("This run got no new file, so {name} from an earlier run is no source").format(
                    name=file.name
                )
                found[file.sha256] = Source(file.path, "", problem=problem)
            elif place < limits.max_traced_sources and room > 0:
                source = found[file.sha256] = files.source_of(Document(file), self.stack)
                room -= len(source.text)
                if file.sha256 not in uploaded:
                    source.file, source.version = str(file.id), file.version
            else:
                found[file.sha256] = Source(
                    file.path, "", problem=_("{path} is one source too many").format(path=file.path)
                )
        return found

    def _read_by(self, query: Derivation) -> list[Source]:
        """The sources that a query read.

        Empty if the query read a table that an agent wrote, unless every number in that table is from an earlier
        result.
        """
        read = []
        for path, sha256 in query.files:
            if sha256 in self._files:
                read.append(self._files[sha256])
            elif self._is_the_servers_table(Document(Artifact(path=path, sha256=sha256))):
                read += self._files.values()
            else:
                return []
        return read

    def _is_the_servers_table(self, table: Document) -> bool:
        if Artifact.objects.filter(tree=self.goal.topic_id, sha256=table.artifact.sha256).uploads().exists():
            return False  # The person has replaced it since.
        try:
            return self.known.has_all_numbers_of(typed_cells.sheets_of(table)[1])
        except CANNOT_READ:
            return False

    def _sheets_it_came_from(self, document: Document) -> Iterator[typed_cells.Sheet]:
        """The sheets of the upload that the document replaces, or of an uploaded workbook that it was copied from."""
        names = {table.sheet for table in document.tables()} if document.artifact.suffix in WORKBOOK_SUFFIXES else set()
        for upload in map(Document, self.uploads if document.is_table else []):
            with suppress(*CANNOT_READ):
                is_a_copy = names and upload.is_table and names >= {table.sheet for table in upload.tables()}
                if upload.path == document.path or is_a_copy:
                    yield from typed_cells.sheets_of(upload)[1]


def derivations_of(goal: Goal) -> QuerySet[Derivation]:
    return Derivation.objects.filter(turn__topic=goal.topic_id)


def is_traced(document: Document, goal: Goal, *, is_code: bool) -> bool:
    """Whether to trace a document. Among code, tables and plain text are program data unless the request names them."""
    is_code = is_code and document.artifact.name not in goal.request
    suffix = document.artifact.suffix
    if is_code and (
        suffix in {".csv", ".tsv", ".txt", *files.WEB_PAGES} or re.search(r"(^|/)(tests?|fixtures)/", document.path)
    ):
        return False
    return suffix in files.DOCUMENTS


def _page(fetch: Fetch) -> Source:
    with open_blob(fetch.sha256) as file:
        return files.page_source(fetch.urls, file.read().decode())
