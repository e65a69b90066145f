"""Cells that look filled in a spreadsheet program, and that openpyxl's streaming reader leaves empty."""

import html
import re
from collections import defaultdict
from typing import IO

from openpyxl.utils import column_index_from_string

from artifacts.tables.values import with_point

_CHUNK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 10_000
_MERGED_DOWNWARDS = re.compile(rb'<mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')
# With t="str", an empty value is a formula's real result.
_NEVER_CALCULATED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>([^<]*)</f>)(?:<v ?/>|<v></v>)?</c>'
)


class Gaps:
    def __init__(self, sheet_xml: IO[bytes]) -> None:
        self.formulas: defaultdict[int, dict[int, str]] = defaultdict(dict)
        self.merges: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self.labels: dict[int, tuple[str, int]] = {}
        text = b""
        while chunk := sheet_xml.read(_CHUNK_BYTES):
            text = text[-_OVERLAP_BYTES:] + chunk
            for column, row, formula in _NEVER_CALCULATED.findall(text) if b"<f" in text else []:
                self.formulas[int(row)][_place(column)] = f"={html.unescape(formula.decode(errors='replace'))}"
            for column, first, last in _MERGED_DOWNWARDS.findall(text):
                self.merges[int(first)][_place(column)] = int(last)

    def filled(self, number: int, row: list[str]) -> list[str]:
        """A merged label holds for each of its rows. A merged number does not, or sums would count it again."""
        self.labels = {place: label for place, label in self.labels.items() if number <= label[1]}
        missing = {place: label for place, (label, _last) in self.labels.items()} | self.formulas.get(number, {})
        for place, text in missing.items():
            row += [""] * (place + 1 - len(row))
            row[place] = row[place] or text
        for place, last in self.merges.get(number, {}).items():
            if place < len(row) and with_point(row[place]) is None:
                self.labels[place] = (row[place], last)
        return row


def _place(column: bytes) -> int:
    return int(column_index_from_string(column.decode())) - 1
