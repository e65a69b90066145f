"""Querying a table that is too large to read, and making files from the answer."""

import json
from itertools import islice
from typing import Annotated

from django.core.files.base import ContentFile
from pydantic import Field

from artifacts import arithmetic, conversions, paths
from artifacts.formats.text import suffix_of
from artifacts.storage import store
from artifacts.tables import charts, queries
from artifacts.tables.layout import Table
from artifacts.tables.queries import Answer
from runtimes.tools.base import Call, Text, Title, Tool
from teams.actions import files
from yaoyao.agents.windows import Window
from yaoyao.core.errors import Invalid
from yaoyao.core.isolation import isolated
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, size_of
from yaoyao.events.receipts import Result

MAX_ROWS_SHOWN = 200
SAMPLE_ROWS = 5
MAX_COLUMNS_SAMPLED = 40


class QueryTable(Tool):
    """Run a SQLite SELECT over all rows of a CSV or xlsx file. Its table is t; further sheets go by their names.
    Dates are YYYY-MM-DD."""

    tool_name = "query_table"
    changes_data = False

    path: str
    sql: Text

    def run(self, call: Call) -> Result:
        return _shown(isolated(queries.run, *_source(call, self.path), self.sql, MAX_ROWS_SHOWN), call.window)


class Calculate(Tool):
    """Work out an arithmetic expression, such as (1200 - 950) / 950 * 100."""

    tool_name = "calculate"
    changes_data = False

    expression: Text

    def run(self, call: Call) -> Result:
        return {"value": str(arithmetic.evaluate(self.expression))}


class FromQuery(Tool):
    may_end_turn = True

    path: str
    source: Annotated[str, Field(description="The table's file")]
    sql: Text

    def target(self, *suffixes: str) -> str:
        path = paths.normalise(self.path)
        if suffix_of(path) not in suffixes:
            raise Invalid(f"`path` is the file to write, and must end in {' or '.join(suffixes)}.")
        return path

    def save(self, call: Call, path: str, content: bytes, answer: Answer) -> Result:
        blob = store(ContentFile(content))
        facts = {"path": path, "rows": len(answer.rows), **({"notes": answer.notes} if answer.notes else {})}
        return call.commit(lambda turn: {**facts, "version": files.write_file(turn, path, blob).version})


class WriteTable(FromQuery):
    """Save a query's whole result as .xlsx or .csv. Prefer this to copying figures."""

    tool_name = "write_table"

    def run(self, call: Call) -> Result:
        path = self.target(".xlsx", ".csv")
        answer = isolated(queries.run, *_source(call, self.source), self.sql, limits.max_query_rows)
        if answer.is_cut:
            raise limits.exceeded("max_query_rows", "Too many rows in the result")
        return self.save(call, path, conversions.from_rows(path, [answer.columns, *answer.rows]), answer)


class WriteChart(FromQuery):
    """Draw a query's result as .png or .svg. Its first column gives the labels, and each other a series."""

    tool_name = "write_chart"

    kind: charts.Kind = "bar"
    title: Title | None = None

    def run(self, call: Call) -> Result:
        path = self.target(*charts.SUFFIXES)
        drawn = isolated(charts.draw, path, *_source(call, self.source), self.sql, self.kind, self.title or "")
        return self.save(call, path, *drawn)


def outline(table: Table) -> Result:
    rows = table.rows()
    sample = [[one_line(cell, 60) for cell in row[:MAX_COLUMNS_SAMPLED]] for row in islice(rows, SAMPLE_ROWS)]
    return {
        **({"sheet": table.sheet} if table.sheet else {}),
        "columns": [one_line(column, 100) for column in table.columns[: 5 * MAX_COLUMNS_SAMPLED]],
        "rows": len(sample) + sum(1 for _row in rows),
        "sample": sample,
        **({"notes": table.notes} if table.notes else {}),
    }


def _source(call: Call, path: str) -> tuple[str, bytes]:
    document = call.open(path)
    return document.path, document.content()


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
