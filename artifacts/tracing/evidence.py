"""Everything that can support a claim: the sources, and what the server has calculated from them."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from artifacts import arithmetic
from artifacts.tables.reading import as_csv
from artifacts.tracing import constants, numbers
from artifacts.tracing.constants import Term
from artifacts.tracing.figures import Figure
from artifacts.tracing.labels import Rows
from artifacts.tracing.sources import Source, Value
from artifacts.tracing.values import Values
from yaoyao.core.text import one_line
from yaoyao.process import heartbeat

MAX_ROWS_THAT_COUNT = 200
"""A query's result with more rows is itself treated as a large table."""
MAX_METHOD_CHARS = 6000
Row = Sequence[Any]


class Evidence:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = [source for source in sources if not source.problem]
        self._values = {source: self._read(source) for source in self.sources}
        everything = [value for values in self._values.values() for value in values]
        self.stated = Values(value for value in everything if not value.needs_its_row)
        self.rows = Rows(value for value in everything if not value.needs_its_row)
        self.rows_of_large_tables = Rows(value for value in everything if value.needs_its_row)
        self.scales = frozenset[float]().union(*(source.scales for source in self.sources))
        self.worked_out = Values()
        self.refused = Values()
        """Results that rest on a constant which no source has. Each is named for that constant."""
        for source in self.sources:
            for count in source.row_counts:
                counted = Source(source.name, f"rows\n{count}\n", "query", ",", method="SELECT count(*) FROM t")
                self._add(replace(counted, rests_on=source.origins, unit=frozenset([1.0]), is_a_count=True))
        self.stated_in = cache(lambda source: Values(one for one in self._values[source] if not one.needs_its_row))

    def add_calculation(self, expression: str) -> bool:
        """Adds a calculation, and returns whether it counts as evidence. Raises BadExpression."""
        result, term = f"{float(abs(arithmetic.evaluate(expression))):.15g}", constants.of_expression(expression)
        if constant := self.untraced_in(term):
            self._refuse(constant, result)
            return False
        found = [values for values in map(self._having, dict.fromkeys(term.literals())) if values]
        found = [values for values in found if not constants.is_free(values[0].number.digits)] or found
        if operands := [values[0] for values in found]:
            origins = frozenset[Source]().union(*(value.source.origins for values in found for value in values))
            inputs = [value.excerpt().model_copy(update={"inputs": []}) for value in operands[:12]]
            scales = [
                {one.number.scale} - {1} or one.stated_scales
                for values in found
                for one in values
                if not one.number.is_percent
            ]
            is_a_ratio = any(
                not constants.is_free(float(one)) for one in re.findall(r"/\s*(\d+(?:\.\d+)?)", expression)
            )
            unit = frozenset[float]().union(*scales) or frozenset([1.0] * is_a_ratio)
            self._add(
                Source(expression, result, "calculation", method=expression, inputs=inputs, rests_on=origins, unit=unit)
            )
        return bool(operands)

    def add_query(self, sql: str, read: Collection[Source], columns: Sequence[str], rows: Sequence[Row]) -> list[Row]:
        """Adds a query's result, and returns its rows with only the cells that count as evidence."""
        if not (found := constants.of_query(sql)):
            return []
        faults = self._faults_of_columns(found, columns)
        limits = {one for one in found.limits if not constants.is_free(one)}

        def counts(place: int, cell: Any) -> bool:
            return not (faults[place] and re.search(r"\d", str(cell))) and cell not in limits

        kept: list[Row] = (
            [[cell if counts(at, cell) else None for at, cell in enumerate(row)] for row in rows]
            if limits or any(faults)
            else list(rows)
        )
        for place, constant in enumerate(faults):
            for row in rows[:MAX_ROWS_THAT_COUNT] if constant else []:
                self._refuse(constant, str(row[place]))
        if len(rows) <= MAX_ROWS_THAT_COUNT:
            origins = frozenset[Source]().union(*(source.origins for source in read))
            result = Source(", ".join(sorted(one.name for one in origins)), as_csv([columns, *kept]), "query", ",")
            self._add(replace(result, method=sql[:MAX_METHOD_CHARS], rests_on=origins, is_returned=True))
        return kept

    def add_formula(self, formula: str, place: str, labelled: Sequence[Row]) -> None:
        """Adds a formula's value as evidence. `labelled` has the headings, and then the row's label with that value."""
        origins = frozenset(self.sources)
        self._add(
            Source(place, as_csv(labelled), "formula", ",", method=f"={formula}", rests_on=origins, is_returned=True)
        )

    def add_command(self, script: str, typed: Collection[float], read: Collection[Source], printed: str) -> bool:
        """Adds a command's output, and returns whether it counts as evidence.

        A command that names no source can only have used the constants in its script.
        """
        own = {repr(number.value) for number in numbers.find(numbers.narrow(script)) if not number.is_spelled}
        if not read and (constant := self.untraced_in(Term(parts=[Term(one) for one in sorted(own)]))):
            self._refuse(constant, printed)
            return False
        name, origins = one_line(script.partition("\n")[0], 80), frozenset(read or self.sources)
        source = Source(name, printed, "command", method=script[:MAX_METHOD_CHARS], rests_on=origins, is_returned=True)
        copied = Values(Source("", "\n\n".join(map(repr, typed)), "command").values())
        self.worked_out.add(
            one for one in self._read(source) if not any(copied.supporting(Figure(one.number, [one.number])))
        )
        return True

    def untraced_in(self, term: Term) -> str:
        """Returns the term's first constant that needs a source and has none, or ""."""
        return next(term.to_trace(lambda written: bool(self._having(written))), "")

    def _typed_in(self, column: Term) -> str:
        """Returns the untraced constants in a column, or "".

        A column that reads no data only returns what its author typed, however the constants are combined.
        """
        literals = list(column.literals())
        if (
            len(literals) > 1
            and not column.has_data
            and not all(self._having(one) and not constants.is_free(float(one)) for one in literals)
        ):
            return " ".join(one.removesuffix(".0") for one in literals)
        return self.untraced_in(column)

    def _having(self, written: str) -> list[Value]:
        """Returns the source values that match a constant.

        A constant has no unit, so it may be 7, 0.07 or 1.07 for 7%, and 5.2 for 5.2 million.
        """
        number, *_others = numbers.find(written.removesuffix(".0")) or [numbers.Number(0, 0, math.inf)]
        rates = [(number.digits, number.step), (number.digits * 100, number.step * 100)]
        rates += [(round(abs(number.digits - 1) * 100, 10), number.step * 100)] * (0 < number.digits < 2)
        percentages = [replace(number, digits=digits, step=min(step, 1), is_percent=True) for digits, step in rates]
        for figure in (Figure(number, [number], may_lack_its_unit=True), Figure(number, percentages)):
            matches = [match for values in (self.worked_out, self.stated) for match in values.supporting(figure)]
            # Rounding may hide a difference only beyond the third digit.
            close = [one for one in matches if one.is_exact or number.digits >= 100 * number.step]
            if close:
                return [match.value for match in sorted(close, key=lambda match: not match.is_exact)]
        return []

    def _faults_of_columns(self, found: constants.QueryConstants, names: Sequence[str]) -> list[str]:
        """For each column of the result, a constant that feeds it and that no source has, or ""."""
        faults = [self._typed_in(term) for _name, term in found.columns]
        for _step in range(len(faults) if any(faults) else 0):
            by_name = {name: fault for (name, _term), fault in zip(found.columns, faults, strict=True) if fault}
            inherited = (
                next((by_name[name] for name in sorted(reads) if name in by_name), "") for reads in found.reads
            )
            if faults == (faults := [own or other for own, other in zip(faults, inherited, strict=True)]):
                break
        if found.result is not None and len(found.result) == len(names):
            return [faults[place] for place in found.result]
        by_name = {name: fault for (name, _term), fault in zip(found.columns, faults, strict=True) if fault}
        return [by_name.get(name.lower()) or by_name.get("*", "") for name in names]

    def _add(self, result: Source) -> None:
        self.worked_out.add(values := self._read(result))
        self.rows.add(values)

    def _refuse(self, constant: str, text: str) -> None:
        self.refused.add(Source(constant.removesuffix(".0"), text, "calculation").values())

    @staticmethod
    def _read(source: Source) -> list[Value]:
        heartbeat.beat()
        return list(source.values())
