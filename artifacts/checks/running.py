"""Running a check on files."""

import math
from collections.abc import Container, Iterable, Iterator
from typing import Any, Protocol

from django.utils.translation import gettext as _

from artifacts import citations, paths
from artifacts.checks import Check, Outcome, pages, prose, schemas
from artifacts.documents import Document
from artifacts.formats import CANNOT_READ, patches
from yaoyao.core.errors import Refusal
from yaoyao.core.punctuation import clauses, quoted, without_full_stop
from yaoyao.core.text import fold, one_line
from yaoyao.process.isolation import isolated

MAX_FAILURES_SHOWN = 8
SCRAP_WORDS = 30


class Surroundings(Protocol):
    """What a check may need beyond the files that it looks at."""

    @property
    def fetched(self) -> Container[str]:
        """The canonical addresses of the pages that were opened for the goal."""

    def run(self, command: str) -> Outcome: ...


def run(check: Check, documents: Iterable[Document], surroundings: Surroundings) -> Outcome:
    if check.if_present and check.path:
        return _if_present(check, check.path, documents, surroundings)
    outcome = _on_files(check, check.path, documents, surroundings) if check.path else None
    if check.command and (outcome is None or outcome.passed):
        return surroundings.run(check.command).model_copy(update={"paths": outcome.paths if outcome else []})
    assert outcome
    return outcome


def _if_present(check: Check, glob: str, documents: Iterable[Document], surroundings: Surroundings) -> Outcome:
    def is_subject(document: Document) -> bool:
        # The server's patch repeats the other files, and also holds the lines that they no longer have.
        if document.path == paths.PATCH_PATH != glob or not paths.matches(document.path, glob):
            return False
        has_text = not check.reads_text or document.text is not None
        return has_text and (not check.reads_table or document.is_table) and not document.problem

    documents = list(documents)
    if not (subjects := list(filter(is_subject, documents))):
        detail = _("It does not apply, since no delivered file matches {path}").format(path=glob)
        return Outcome(passed=True, applies=False, detail=detail, paths=[])
    changes: dict[str, Any] = {"if_present": False}
    if check.not_contains and (patch := next((one.text for one in documents if one.path == paths.PATCH_PATH), None)):
        # A change to code does not answer for the words that its files had before.
        touched = patches.touched(patch)
        new = "\n".join([patches.added(patch), *(one.text or "" for one in subjects if one.path not in touched)])
        found = prose.phrases_in(new, ".md", check.not_contains, whole_words=check.whole_words)
        changes["not_contains"] = [phrase for phrase in check.not_contains if phrase in found]
    # With no paths, the outcome makes no file a deliverable.
    return run(check.model_copy(update=changes), subjects, surroundings).model_copy(update={"paths": []})


def _on_files(check: Check, glob: str, documents: Iterable[Document], surroundings: Surroundings) -> Outcome:
    matching = [document for document in documents if paths.matches(document.path, glob)]
    valid = [document for document in matching if not document.problem]
    failures = [document.problem for document in matching if document.problem]
    wanted = check.min_count or 1
    if check.any_file:
        valid = _without_short_files(check, valid)
        failures_of = [_failures(check, [document], surroundings) for document in valid]
        valid = [document for document, own in zip(valid, failures_of, strict=True) if not own]
        failures = [] if len(valid) >= wanted else [*(one for own in failures_of for one in own), *failures]
    else:
        failures = [*_failures(check, valid, surroundings), *failures]
    if wanted > 1 and len(valid) < wanted:
        message = _("{path}: {found} of {wanted} files are there")
        failures.insert(
            0, message.format(path=check.subject if check.any_file else glob, found=len(valid), wanted=wanted)
        )
    elif not matching:
        failures.append(_("{path} is missing").format(path=check.subject if check.any_file else glob))
    if (hidden := len(failures) - MAX_FAILURES_SHOWN) > 0:
        failures[MAX_FAILURES_SHOWN:] = [_("and {count} more").format(count=hidden)]
    detail = clauses(failures or _caveats(check, valid))
    return Outcome(passed=not failures, detail=detail, paths=[document.path for document in valid])


def _without_short_files(check: Check, documents: list[Document]) -> list[Document]:
    """Drops very short files, so that a scratch note beside the real work cannot satisfy an upper bound on length."""
    if not (check.max_words or check.max_pages):
        return documents
    fewest = min(SCRAP_WORDS, check.min_words or (check.max_words or math.inf) / 4)
    return [document for document in documents if document.word_count >= fewest] or documents


def _failures(check: Check, documents: list[Document], surroundings: Surroundings) -> list[str]:
    failures = [failure for document in documents for failure in _text_failures(check, document)]
    if check.min_pages or check.max_pages:
        failures += [failure for document in documents for failure in _page_failures(check, document)]
    if check.reads_table:
        failures += [failure for document in documents for failure in _table_failures(check, document)]
    if check.sources_fetched:
        failures += [failure for document in documents for failure in _source_failures(document, surroundings.fetched)]
    if check.json_schema and documents:
        failures += _schema_failures(check.json_schema, documents)
    return failures


def _caveats(check: Check, documents: list[Document]) -> Iterator[str]:
    for document in documents[:MAX_FAILURES_SHOWN] if check.min_pages or check.max_pages else []:
        if (count := pages.count(document)) and count.is_estimate:
            message = _("{path} has no fixed pages; its length suggests about {n}")
            yield message.format(path=document.path, n=count.likely)


def _text_failures(check: Check, document: Document) -> Iterator[str]:
    path, text = document.path, document.text
    if text is None:
        if check.reads_text:
            yield _("{path} holds no text to check").format(path=path)
        return

    if check.min_words or check.max_words:
        words = document.word_count
        if check.min_words and words < check.min_words:
            yield _("{path} has {words} words, and needs at least {n}").format(
                path=path, words=words, n=check.min_words
            )
        if check.max_words and words > check.max_words:
            yield _("{path} has {words} words, and may have {n}").format(path=path, words=words, n=check.max_words)

    if check.contains or check.not_contains:
        phrases = [*check.contains, *check.not_contains]
        found = prose.phrases_in(text, document.artifact.suffix, phrases, whole_words=check.whole_words)
        if absent := [phrase for phrase in check.contains if phrase not in found]:
            yield _("{path} does not contain {phrases}").format(path=path, phrases=quoted(absent))
        if present := [phrase for phrase in check.not_contains if phrase in found]:
            yield _("{path} must not contain {phrases}").format(path=path, phrases=quoted(present))

    if check.headings:
        sections = prose.sections(prose.with_headings_marked(text, document.artifact.suffix, check.headings))
        if missing := [heading for heading in check.headings if prose.title(heading) not in sections]:
            lacks = _("{path} lacks the headings {headings}").format(path=path, headings=quoted(missing))
            # The title may be present in bold or with more words, so its author needs a hint about what is missing.
            is_near = document.artifact.suffix == ".md" and missing[0] in text
            yield _("{lacks} (write it as “## {title}”)").format(lacks=lacks, title=missing[0]) if is_near else lacks
        if empty := [heading for heading in check.headings if sections.get(prose.title(heading)) is False]:
            yield _("{path} has nothing under {headings}").format(path=path, headings=quoted(empty))


def _page_failures(check: Check, document: Document) -> Iterator[str]:
    count = pages.count(document)
    if count is None:
        yield _("{path} has no pages to count").format(path=document.path)
        return
    amount = _("about {}").format(count.likely) if count.is_estimate else count.likely
    if check.min_pages and count.most < check.min_pages:
        message = _("{path} is too short: its page count is {pages}, and must be at least {n}")
        yield message.format(path=document.path, pages=amount, n=check.min_pages)
    if check.max_pages and count.fewest > check.max_pages:
        message = _("{path} is too long: its page count is {pages}, and may be {n}")
        yield message.format(path=document.path, pages=amount, n=check.max_pages)


def _table_failures(check: Check, document: Document) -> list[str]:
    """Returns a table's failures. In a workbook one passing sheet is enough, and otherwise the closest is reported."""
    try:
        sheets = [(table.column_names, table.row_count) for table in document.tables() if not table.is_hidden]
    except CANNOT_READ as refusal:
        return [str(refusal)]

    def failures(columns: list[str], rows: int) -> Iterator[str]:
        present = [fold(column).split() for column in columns]
        if missing := [column for column in check.columns if fold(column).split() not in present]:
            message = _("{path} lacks the columns {missing} (it has {columns})")
            yield message.format(path=document.path, missing=quoted(missing), columns=one_line(quoted(columns), 300))
        if rows < (check.min_rows or 0):
            message = _("{path} has {rows} rows of data, and needs at least {n}")
            yield message.format(path=document.path, rows=rows, n=check.min_rows)
        if check.max_rows and rows > check.max_rows:
            message = _("{path} has {rows} rows of data, and may have {n}")
            yield message.format(path=document.path, rows=rows, n=check.max_rows)

    return min((list(failures(*sheet)) for sheet in sheets or [([], 0)]), key=len)


def _source_failures(document: Document, fetched: Container[str]) -> Iterator[str]:
    cited = citations.cited(document.text or "")
    if not cited:
        yield _("{path} cites no web address").format(path=document.path)
    if unopened := [url for url in cited if not citations.among(url, fetched)]:
        message = _("{path} cites pages that no one fetched for this goal: {urls}")
        yield message.format(path=document.path, urls=one_line(" ".join(unopened), 600))


def _schema_failures(schema: dict[str, Any], documents: list[Document]) -> list[str]:
    try:
        return isolated(schemas.violations, schema, {document.path: document.text or "" for document in documents})
    except Refusal as excess:
        return [_("the schema check was cut off. {why}").format(why=without_full_stop(excess))]
