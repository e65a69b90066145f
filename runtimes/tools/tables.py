"""Querying a table that is too large to read, and making files from the answer."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated

from django.core.files.base import ContentFile
from django.utils.translation import gettext as _
from pydantic import Field

from artifacts import arithmetic, conversions, paths
from artifacts.documents import Document
from artifacts.formats.text import suffix_of
from artifacts.storage import store
from artifacts.tables import charts, queries
from artifacts.tables.loading import LoadedTable
from artifacts.tables.queries import Answer
from runtimes.tools.base import Call, Encoding, Text, Title, Tool
from teams.models import Message
from teams.turns.actions import derivations, files
from yaoyao.agents.windows import Window
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import clauses, headed, without_full_stop
from yaoyao.core.strict_models import ListOf
from yaoyao.core.text import one_line, size_of
from yaoyao.events.receipts import Result
from yaoyao.process.isolation import isolated

MAX_ROWS_SHOWN = 200
MAX_COLUMNS_NAMED = 200
MAX_NOTES = 20


Joined = Annotated[
    ListOf[str], Field(max_length=queries.MAX_SOURCES - 1, description="More files, each a table named as its stem")
]


class QueryTable(Tool):
    """Run a SQLite SELECT over all rows of a CSV file or workbook. Its table is t; sheets also go by their names.
    Dates are YYYY-MM-DD."""

    tool_name = "query_table"
    changes_data = False

    path: str
    sql: Text
    join: Joined = []
    encoding: Encoding = ""

    def run(self, call: Call) -> Result:
        answer = _answer(call, [self.path, *self.join], self.sql, self.encoding, MAX_ROWS_SHOWN)
        tell_of_guesses(call, self.path, answer)
        return _shown(answer, call.window)


class Calculate(Tool):
    """Work out an arithmetic expression, such as (1200 - 950) / 950 * 100."""

    tool_name = "calculate"
    changes_data = False

    expression: Text

    def run(self, call: Call) -> Result:
        value = arithmetic.evaluate(self.expression)
        derivations.keep_calculation(call.turn, self.expression)
        return {"value": str(value)}


class FromQuery(Tool):
    may_end_turn = True

    path: str
    source: Annotated[str, Field(description="The table's file")]
    sql: Text
    join: Joined = []
    encoding: Encoding = ""

    def target(self, *suffixes: str) -> str:
        path = paths.normalise(self.path)
        if suffix_of(path) not in suffixes:
            raise Invalid(f"`path` is the file to write, and must end in {' or '.join(suffixes)}.")
        return path

    def save(self, call: Call, path: str, content: bytes, answer: Answer) -> Result:
        blob = store(ContentFile(content))
        tell_of_guesses(call, self.source, answer)
        facts = {"path": path, "rows": len(answer.rows), **({"notes": answer.notes} if answer.notes else {})}
        return call.commit(lambda turn: {**facts, "version": files.write_file(turn, path, blob).version})


class WriteTable(FromQuery):
    """Save a query's whole result as .xlsx or .csv. Prefer this to copying figures."""

    tool_name = "write_table"

    def run(self, call: Call) -> Result:
        path = self.target(".xlsx", ".csv")
        answer = whole_answer(call, [self.source, *self.join], self.sql, self.encoding)
        return self.save(call, path, conversions.from_rows(path, answer.columns, answer.rows, answer.units), answer)


class WriteChart(FromQuery):
    """Draw a query's result as .png or .svg. Its first column gives the labels, and each other a series."""

    tool_name = "write_chart"

    kind: charts.Kind = "bar"
    title: Title | None = None

    def run(self, call: Call) -> Result:
        path = self.target(*charts.SUFFIXES)
        read = _opened(call, [self.source, *self.join], self.encoding)
        with _as_sources(read) as found:
            picture, answer = isolated(charts.draw, path, found, self.sql, self.kind, self.title or "")
        derivations.keep_query(call.turn, self.sql, read, answer)
        return self.save(call, path, picture, answer)


def outline(table: LoadedTable) -> Result:
    return {
        **({"sheet": table.sheet + " (hidden)" * table.is_hidden} if table.sheet else {}),
        "columns": [one_line(column, 100) for column in table.column_names[:MAX_COLUMNS_NAMED]],
        "rows": table.row_count,
        "sample": table.sample,
        **({"notes": list(map(str, table.all_notes[:MAX_NOTES]))} if table.all_notes else {}),
    }


def _opened(call: Call, paths: Sequence[str], encoding: str) -> list[Document]:
    """Open the files. `encoding` applies only to the first file."""
    return [call.open(path, "" if place else encoding) for place, path in enumerate(paths)]


@contextmanager
def _as_sources(documents: list[Document]) -> Iterator[list[queries.Source]]:
    with ExitStack() as stack:
        yield [stack.enter_context(document.as_source()) for document in documents]


def _answer(call: Call, paths: Sequence[str], sql: str, encoding: str, most_rows: int) -> Answer:
    with _as_sources(read := _opened(call, paths, encoding)) as found:
        answer = isolated(queries.run, found, sql, most_rows)
    derivations.keep_query(call.turn, sql, read, answer)
    return answer


def whole_answer(call: Call, paths: Sequence[str], sql: str, encoding: str = "") -> Answer:
    answer = _answer(call, paths, sql, encoding, limits.max_query_rows)
    if answer.is_cut:
        raise limits.exceeded("max_query_rows", "Too many rows in the result")
    return answer


def tell_of_guesses(call: Call, path: str, answer: Answer) -> None:
    """Tell the chat, once, what was guessed when reading a table. A goal shows such guesses with its result instead."""
    if answer.guesses and not call.turn.goal_id:
        notice = headed(
            _("How {path} was read").format(path=path), clauses(map(without_full_stop, answer.guesses[:MAX_NOTES]))
        )
        if not call.turn.topic.messages.filter(kind=Message.Kind.NOTICE, text=notice).exists():
            call.notify(notice, outcome="")


def _shown(answer: Answer, window: Window) -> Result:
    rows, room = [], window.read_bytes
    for row in answer.rows:
        if (room := room - size_of(json.dumps(row, ensure_ascii=False))) < 0:
            break
        rows.append(list(row))
    result: Result = {"columns": answer.columns, "rows": rows, **({"notes": answer.notes} if answer.notes else {})}
    if answer.is_cut or len(rows) < len(answer.rows):
        result["cut"] = f"These are only the first {len(rows)} rows. Aggregate, or use LIMIT and OFFSET."
    return result
