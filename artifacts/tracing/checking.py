"""Tracing one document against sources that are handed in with it. Nothing is stored."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from django.utils.translation import gettext as _

from artifacts import parsed
from artifacts.formats import text as formats
from artifacts.parsing import Outline
from artifacts.tables import queries
from artifacts.tables.reading import SUFFIXES as TABLE_SUFFIXES
from artifacts.tracing import files, typed_cells
from artifacts.tracing.claims import Claim
from artifacts.tracing.sources import Source
from artifacts.tracing.tracer import Tracer
from yaoyao.core.limits import limits
from yaoyao.process.isolation import isolated, start_clock

MAX_BYTES_IN_PROCESS = 100_000
Named = tuple[str, IO[bytes]]
OnDisk = tuple[str, Path]


@dataclass
class LooseFile:
    """A file that is not stored. Its parsed content is available until `stack` is closed."""

    path: str
    file: IO[bytes]
    stack: ExitStack

    @cached_property
    def _parsed(self) -> parsed.Parsed:
        self.file.seek(0)
        return self.stack.enter_context(parsed.of_file(self.path, self.file))

    @cached_property
    def outline(self) -> Outline:
        return self._parsed.outline()

    def read(self, length: int | None = None) -> str:
        if formats.suffix_of(self.path) in formats.READERS:
            return self._parsed.text(length)
        self.file.seek(0)
        return formats.read(self.path, self.file).text[:length]

    def content(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    @contextmanager
    def as_source(self) -> Iterator[queries.Source]:
        yield queries.Source(self.path, self._parsed.location, self.outline.tables, self.outline.notes)


@dataclass(frozen=True)
class Traced:
    """A document with its claims."""

    path: str
    text: str
    claims: list[Claim]
    notes: list[str] = field(default_factory=list)


def check_files(document: Named | str, sources: Sequence[Named], calculations: Sequence[str] = ()) -> Traced:
    """Traces uploaded files on a server.

    Large files are traced in a child process, so that they do not block other threads.
    """
    limits.enforce("max_traced_sources", len(sources), _("Too many sources"))
    with ExitStack() as stack:
        given = [*sources, *([] if isinstance(document, str) else [document])]
        on_disk = [(name, Path(stack.enter_context(parsed.copied(file)))) for name, file in given]
        size = sum(location.stat().st_size for _name, location in on_disk) + len(document) + len("".join(calculations))
        job = (document if isinstance(document, str) else on_disk.pop(), on_disk, calculations)
        return check_on_disk(*job) if size <= MAX_BYTES_IN_PROCESS else isolated(_check_in_time, *job)


def _check_in_time(document: OnDisk | str, sources: Sequence[OnDisk], calculations: Sequence[str]) -> Traced:
    start_clock(times=24)
    return check_on_disk(document, sources, calculations)


def check_on_disk(
    document: OnDisk | str, sources: Sequence[OnDisk], calculations: Sequence[str] = (), pages: Sequence[Source] = ()
) -> Traced:
    with ExitStack() as stack:

        def opened(name: str, location: Path) -> LooseFile:
            return LooseFile(name, stack.enter_context(location.open("rb")), stack)

        read = [*(files.source_of(opened(*source), stack) for source in sources), *pages]
        found = check(document if isinstance(document, str) else opened(*document), read, calculations)
        return replace(found, notes=unread(read))


def check(document: files.File | str, sources: Sequence[Source], calculations: Sequence[str] = ()) -> Traced:
    """Traces a document, which is read as Markdown if it is a string.

    Raises a Refusal for an unreadable document or a bad expression.
    """
    tracer = Tracer(sources)
    # Rejected calculations are tried again, because one may use the result of a later one.
    for expression in [one for one in calculations if not tracer.evidence.add_calculation(one)]:
        tracer.evidence.add_calculation(expression)
    if isinstance(document, str):
        return Traced("", document, tracer.trace(document))
    return trace_file(tracer, document, typed_cells.KnownCells())


def trace_file(tracer: Tracer, file: files.File, known: typed_cells.KnownCells) -> Traced:
    if formats.suffix_of(file.path) in TABLE_SUFFIXES:
        text, sheets = typed_cells.sheets_of(file)
        return Traced(file.path, text, typed_cells.trace(tracer, file.path, text, sheets, known))
    return Traced(file.path, text := files.text_of(file), tracer.trace(text))


def unread(sources: Sequence[Source]) -> list[str]:
    return [_("A source could not be read: {why}.").format(why=one.problem) for one in sources if one.problem]
