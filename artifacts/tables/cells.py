"""A table's cells, held in little memory between the passes over them."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator

from artifacts.tables.layout import Batch

_BETWEEN = "\0"
"""The separator between cells. No file that is read as text contains a NUL."""


class Cells:
    """Stores each batch of a column as one string, which takes a tenth of the memory. Row indexes start at 0."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.row_numbers: list[int] = []
        self._starts: list[int] = []
        self._batches: list[list[str]] = []
        self._opened: tuple[int, list[list[str]]] = (-1, [])
        for numbers, columns in batches:
            if numbers:
                self._starts.append(len(self))
                self.row_numbers += numbers
                self._batches.append([_BETWEEN.join(column) for column in columns])

    def __len__(self) -> int:
        return len(self.row_numbers)

    def drop_first_column_if_empty(self) -> bool:
        if is_empty := not any(batch[0].strip(_BETWEEN) for batch in self._batches):
            self._batches = [batch[1:] for batch in self._batches]
        return is_empty

    def row(self, index: int) -> list[str]:
        """Returns a row's cells. This is fast when rows are read in order."""
        if (place := bisect_right(self._starts, index) - 1) != self._opened[0]:
            self._opened = place, [text.split(_BETWEEN) for text in self._batches[place]]
        return [column[index - self._starts[place]] for column in self._opened[1]]

    def column(self, place: int) -> Iterator[list[str]]:
        return (batch[place].split(_BETWEEN) for batch in self._batches)

    def batches(self, without: Collection[int]) -> Iterator[list[list[str]]]:
        for start, batch in zip(self._starts, self._batches, strict=True):
            columns = [text.split(_BETWEEN) for text in batch]
            for index in sorted(set(range(start, start + len(columns[0]))).intersection(without), reverse=True):
                for column in columns:
                    del column[index - start]
            yield columns

    def holding(self, words: Collection[str]) -> Iterator[tuple[int, str]]:
        """The cells that have one of these words, in any case, each with its row's index."""
        for start, batch in zip(self._starts, self._batches, strict=True):
            for text in batch:
                if (lower := text.lower()).upper() != lower or not text.isascii():
                    found = [word for word in words if word in lower]
                    cells = enumerate(text.split(_BETWEEN), start) if found else ()
                    yield from ((at, cell) for at, cell in cells if any(word in cell.lower() for word in found))

    def with_gaps(self, place: int) -> Iterator[int]:
        """Yields the rows that are empty in this column, although the previous row is not."""
        for start, cells in zip(self._starts, self.column(place), strict=True):
            if not all(cells):
                yield from (start + at for at, cell in enumerate(cells) if not cell and (not at or cells[at - 1]))
