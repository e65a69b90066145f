"""Tracing a goal's documents, and sending back the claims that no source supports."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from django.conf import settings
from django.utils import translation
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from artifacts.documents import Document
from artifacts.formats import CANNOT_READ
from artifacts.library.models import SCHEME as LIBRARY
from artifacts.models import Artifact
from artifacts.tracing import checking, cited, files, sentences
from artifacts.tracing.claims import Claim
from teams.chat.actions import messages
from teams.goals.actions import repeating
from teams.goals.judge import described
from teams.goals.models import Goal
from teams.goals.sources import Sources, is_traced
from teams.knowledge.actions import readings
from teams.knowledge.scope import Scope, address_of, sources_read_in
from teams.reviews.claims import FileClaim
from teams.reviews.inspections import digest_of
from teams.reviews.models import Tracing
from yaoyao.accounts.models import Workspace
from yaoyao.core.db import reread
from yaoyao.core.limits import limits

MAX_UNREAD_NAMED = 10
MAX_RETURNED = 20
MAX_SENTENCES_LOOKED_UP = 20
ADVICE = (
    "Correct each, work it out with query_table or calculate, cite the source that has it, or remove it. "
    "One that is your own proposal or estimate may stay, if the text says so."
)


@dataclass(frozen=True)
class Traces:
    has_claims: bool = False
    tracing: str | None = None
    notes: list[str] = field(default_factory=list)


class Overview(NamedTuple):
    has_claims: bool
    cited_urls: list[str]


def open_pages(goal: Goal, urls: Sequence[str]) -> None:
    """Open cited pages with the team's permissions. Each page that is tried gets a row, whether it opens or not."""
    if urls:
        import_string(settings.CITED_PAGE_OPENER)(goal, list(dict.fromkeys(urls)))


def trace_goal(goal: Goal, documents: Sequence[Document], *, is_code: bool) -> Traces:
    """Trace the claims in a goal's documents. Never call this inside a transaction.

    Only the Manager's goal is traced, not a runtime's own copy of it.
    """
    if not goal.strategy.gives_the_verdict:
        return Traces()
    documents = [one for one in documents if is_traced(one, goal, is_code=is_code) and not one.problem]
    claiming = {one.path: found for one in documents if not one.is_table and (found := overview_of(one)).has_claims}
    if not (documents := [one for one in documents if one.is_table or one.path in claiming]):
        return Traces()
    open_pages(goal, [url for found in claiming.values() for url in found.cited_urls])
    _open_cited_library_files(goal, [one for one in documents if one.path in claiming])
    with Sources(goal) as sources:
        if not sources.exist:
            note = _("There were no sources to trace, so the figures come from the model's memory.")
            return Traces(has_claims=bool(claiming), notes=[note] * bool(claiming))
        tracing = goal.tracings.defer("documents").filter(key=(key := _key(sources, documents))).first()
        tracing = tracing or _trace(sources, documents, key)
    return Traces(has_claims=True, tracing=str(tracing.id), notes=tracing.notes)


def untraced_in(goal: Goal, document: Document) -> list[Claim]:
    """The untraced claims in a file that is still being written, to show to its author. This opens no web page."""
    is_code = goal.expects == Goal.Expects.CODE or any(one.suffix in files.CODE for one in goal.uploads().only("path"))
    if not is_traced(document, goal, is_code=is_code):
        return []
    with Sources(goal) as sources:
        if not sources.exist:
            return []
        found = _open(sources.trace([document])[document.path])
        workbooks = goal.topic.tree.artifacts.newest().exclude(turn=None).filter(path__iregex=r"\.xls[xm]$")
        if found and not document.is_table and workbooks:
            found = _open(sources.trace([*map(Document, workbooks), document])[document.path])
        return found


def overview_of(document: Document) -> Overview:
    try:
        return _overview(document.path, document.artifact.sha256)
    except CANNOT_READ:
        return Overview(False, [])


@lru_cache(maxsize=128)
def _overview(path: str, sha256: str) -> Overview:
    """Whether a document has claims, and what it cites. This is needed on writing it, and again at each inspection."""
    text = files.text_of(Document(Artifact(path=path, sha256=sha256)))
    found = sentences.in_prose(text[: limits.max_traced_chars])
    return Overview(bool(found), [url for sentence in found for url in sentence.cited.unread])


def send_back(goal: Goal, claims: Sequence[FileClaim]) -> None:
    """Return untraced claims to their authors. The caller holds the lock, and advances the goal."""
    goal.returned_claims = described(claims, MAX_RETURNED)
    notice = _("The server sent the work back.")
    messages.notify(goal.topic, f"{notice} {described(claims)}", outcome="sent_back")
    goal.return_to_its_authors()


def _open_cited_library_files(goal: Goal, documents: Sequence[Document]) -> None:
    """A sentence that names a library file, or is about one, is held to it even if no agent has read that file."""
    scope = Scope(reread(Workspace, goal.workspace_id), goal.topic)
    if not (documents and (paths := list(scope.library().filter(version=1).values_list("path", flat=True)))):
        return
    taken = {file.name.lower() for file in [*goal.topic.tree.artifacts.only("path"), *sources_read_in(goal.topic_id)]}
    text = "\n".join(document.text or "" for document in documents)
    read = {file.path for file in sources_read_in(goal.topic_id)}
    named = [
        path
        for path in cited.paths_named(text, paths)
        # A bare name may mean one of the topic's own files, but a path or an address cannot.
        if PurePosixPath(path).name.lower() not in taken or (path if "/" in path else LIBRARY + path) in text
        if LIBRARY + path not in read
    ]
    found = list(filter(None, map(scope.library_file, named[: limits.max_cited_pages])))
    if not (found or Sources(goal).exist):
        # An agent that skips the library must not get its own figure past a document that has the right one.
        claiming = (one.text for one in sentences.in_prose(text[: limits.max_traced_chars]))
        found = scope.library_files_about(list(islice(claiming, MAX_SENTENCES_LOOKED_UP)))
    readings.note_read(goal.topic, None, {address_of(file, is_in_a_library=True): file for file in found})


def _open(claims: list[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim.status == "untraced"]


def _key(sources: Sources, documents: Sequence[Document]) -> str:
    state = [
        digest_of(document.artifact for document in documents),
        digest_of(sources.uploads),
        [str(file.id) for file in sources.read_elsewhere],
        [*sources.said, *sources.known_beforehand],
        [str(row.id) for row in [*sources.fetches, *sources.derivations]],
        translation.get_language(),
    ]
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()


def _trace(sources: Sources, documents: Sequence[Document], key: str) -> Tracing:
    repeating.repeat_queries(sources.goal, sources.derivations)
    found = sources.trace(documents)
    # A command can take minutes, so a runtime's commands are run again only if a figure may need them.
    if any(map(_open, found.values())) and repeating.repeat_commands(sources.goal, sources.derivations):
        del sources.tracer
        found = sources.trace(documents)
    stored = {
        one.path: {"sha256": one.artifact.sha256, "claims": [claim.as_json() for claim in found[one.path]]}
        for one in documents
    }
    notes = checking.unread(sources.all)[:MAX_UNREAD_NAMED]
    return sources.goal.tracings.get_or_create(key=key, defaults={"documents": stored, "notes": notes})[0]
