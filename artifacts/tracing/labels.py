"""Uses a table's labels to distinguish a figure from another number that happens to equal it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from artifacts.tracing.large_tables import MAX_ROWS_NAMED
from artifacts.tracing.passages import Table
from artifacts.tracing.sources import Value, Words
from artifacts.tracing.vocabulary import words_of

MAX_ROWS_COMPARED = 200
RowKey = tuple[Table, int]


class Rows:
    """The rows of the sources' tables, by the words of their labels."""

    def __init__(self, values: Iterable[Value] = ()) -> None:
        self.cells: defaultdict[RowKey, list[Value]] = defaultdict(list)
        self.by_word: defaultdict[str, list[RowKey]] = defaultdict(list)
        self.add(values)

    def add(self, values: Iterable[Value]) -> None:
        for value in values:
            table, row = value.passage.table, value.passage.row
            if table and value.is_cell and row >= table.header_rows:
                if (table, row) not in self.cells:
                    for word in table.row_words(row):
                        self.by_word[word].append((table, row))
                self.cells[table, row].append(value)

    def named_by(self, words: Words) -> list[RowKey]:
        """The rows whose whole label is among these words. “Net income” does not name the row “Income” too."""
        labels = {key: label for key in self._sharing_a_word(words) if (label := key[0].row_words(key[1])) <= words}
        distinct = set(labels.values())
        return [key for key, label in labels.items() if not any(label < other for other in distinct)]

    def picked_out_by(self, words: Words) -> list[RowKey]:
        """Returns the rows that these words distinguish, by a whole cell, from nearly all other rows of their table."""
        groups: defaultdict[tuple[Table, Words], list[int]] = defaultdict(list)
        for table, row in self._sharing_a_word(words):
            groups[table, table.row_words(row) & words].append(row)

        def rivals(table: Table, shared: Words) -> int:
            return sum(len(rows) for (other, theirs), rows in groups.items() if other is table and shared <= theirs)

        return [
            (table, row)
            for (table, shared), rows in groups.items()
            if len(rows) <= MAX_ROWS_NAMED and rivals(table, shared) <= MAX_ROWS_NAMED
            for row in rows
            if any(own and own <= shared for own in map(words_of, table.cells(row)))
        ]

    def _sharing_a_word(self, words: Words) -> list[RowKey]:
        rare = (rows for word in sorted(words) if len(rows := self.by_word.get(word, [])) <= MAX_ROWS_COMPARED)
        return list(dict.fromkeys(key for rows in rare for key in rows))

    def has_a_better_column(self, value: Value, clause: Words, sentence: Words) -> bool:
        """Whether the clause names another column of the cell's row.

        The sentence must also have no word that is specific to the cell's own column.
        """
        table = value.passage.table
        assert table
        own = table.column_words[value.passage.column]
        others = {table.column_words[one.passage.column] for one in self.cells[table, value.passage.row]} - {own}
        return any(
            (own - other)
            and (other - own) & clause
            and not (own - other) & sentence
            and len(other & clause) * 2 >= len(other)
            for other in others
        )

    def values_in(self, rows: Iterable[RowKey], words: Words) -> Iterator[Value]:
        """Yields the cells of these rows whose columns match the words best."""
        for key in rows:
            best = max(column_fit(value, words) for value in self.cells[key])
            yield from (value for value in self.cells[key] if column_fit(value, words) == best)


def row_of(value: Value) -> RowKey | None:
    return (value.passage.table, value.passage.row) if value.passage.table else None


def column_fit(value: Value, words: Words) -> int:
    return len(value.passage.table.column_words[value.passage.column] & words) if value.passage.table else 0
