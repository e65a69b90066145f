"""Looking a figure up in a table that is too large to hold in memory, by the row that its sentence names."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from artifacts.tables.loading import LoadedTable, quoted
from artifacts.tables.reading import as_csv
from artifacts.tracing import numbers
from yaoyao.core.text import CJK
from yaoyao.process import heartbeat

MAX_ROWS_NAMED = 3
"""Labels that match more rows than this identify a group, and not a row."""
MAX_ROWS_OF_A_LABEL = 2000
MAX_ROWS_FETCHED = 100_000
MAX_TOKENS_IN_A_LABEL = 10
_TOKEN = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
Row = tuple[Any, ...]


def labels_in(text: str) -> set[str]:
    """Returns each run of consecutive words in the text that could be a cell's label."""
    text = text.lower()
    spans = [token.span() for token in _TOKEN.finditer(text)]
    runs = (
        (start, end) for at, (start, _end) in enumerate(spans) for _start, end in spans[at : at + MAX_TOKENS_IN_A_LABEL]
    )
    return {text[start : end + (text[end : end + 1] in {".", ")"} and more)] for start, end in runs for more in (0, 1)}


@dataclass(eq=False)
class LargeTable:
    database: str
    table: LoadedTable
    _rows: dict[str, list[Row]] = field(default_factory=dict)
    _columns: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For each label that the document has, the columns that have it too."""

    @cached_property
    def scales(self) -> frozenset[float]:
        return numbers.stated_scales(" ".join(cell for row in self.table.shown[:3] for cell in row))

    def look_up(self, labels: Collection[str]) -> None:
        """Read the rows that a whole document may name, with two passes over each column of labels."""
        self._rows, room = defaultdict(list), MAX_ROWS_FETCHED
        with self._connect() as database:
            database.execute("CREATE TEMP TABLE wanted (label TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID")
            database.executemany("INSERT OR IGNORE INTO wanted VALUES (?)", ([label] for label in labels))
            for place, column in self._label_columns(database):
                heartbeat.beat()
                chosen = f"FROM {self.table.name} WHERE CAST({column} AS TEXT) COLLATE NOCASE IN wanted"
                rare = []
                for count, label in database.execute(
                    f"SELECT count(*), {column} {chosen} GROUP BY 2 ORDER BY 1"
                ).fetchall():
                    self._columns[str(label).lower()].add(place)
                    if count <= min(MAX_ROWS_OF_A_LABEL, room):
                        rare.append([label])
                        room -= count
                if rare:
                    database.executescript("DROP TABLE IF EXISTS temp.rare; CREATE TEMP TABLE rare (label PRIMARY KEY)")
                    database.executemany("INSERT INTO rare VALUES (?)", rare)
                    for row in database.execute(f"SELECT * FROM {self.table.name} WHERE {column} IN rare"):
                        self._rows[str(row[place]).lower()].append(row)

    def named_by(self, labels: set[str]) -> str:
        """Returns as CSV the header and the rows that a sentence with these labels names, or "" if it names none."""
        known = sorted(labels & self._rows.keys(), key=lambda label: (len(self._rows[label]), label))
        columns = sorted({place for label in labels & self._columns.keys() for place in self._columns[label]})
        named: list[Row] = []
        for label in known[:MAX_TOKENS_IN_A_LABEL]:
            rows = self._rows[label]
            for place in columns:
                rows = [row for row in rows if str(row[place]).lower() in labels] or rows
            named += rows if len(rows) <= MAX_ROWS_NAMED else []
        return self._as_text(list(dict.fromkeys(named))) if named else ""

    def totals(self) -> str:
        """The rows that the file itself gives as totals, as CSV."""
        with self._connect() as database:
            return self._as_text(database.execute(f"SELECT * FROM {self.table.name}_totals LIMIT 1000").fetchall())

    def _as_text(self, rows: Sequence[Row]) -> str:
        units = ["%" * (column.unit == "%") for column in self.table.columns]
        cells = (
            [f"{one}{unit}" if one is not None else "" for one, unit in zip(row, units, strict=True)] for row in rows
        )
        return as_csv([self.table.column_names, *cells])

    def _label_columns(self, database: sqlite3.Connection) -> Iterator[tuple[int, str]]:
        """Yields the columns that can label a row: text columns, and integer columns of ids or years."""
        for place, name, kind, *_rest in database.execute(f"PRAGMA table_info({self.table.name})").fetchall():
            if kind == "TEXT" or (kind == "INTEGER" and (not place or re.search(r"year|id$|no$|年|号", name.lower()))):
                yield place, quoted(name)

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{Path(self.database).as_uri()}?immutable=1", uri=True))
