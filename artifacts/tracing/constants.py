"""The constants that feed a result, in an expression, a spreadsheet's formula or a query.

A constant must be traced itself, or any figure could be made from a true one. Small whole numbers, powers of ten and
the calendar's constants are free, but they cannot be put together into an amount, as in `total + 5 * 100000`.
"""

import ast
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from artifacts import arithmetic
from artifacts.tracing import numbers

if TYPE_CHECKING:
    from sqlglot import exp

LARGEST_FREE_AMOUNT = 100
CALENDAR = frozenset({12, 24, 28, 29, 30, 31, 52, 60, 90, 168, 360, 365, 365.25, 366, 1440, 3600, 8760, 86400})
REFERENCE = re.compile(
    r"(?:('(?:[^']|'')+'|[\w.]+)!)?(\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)?(?![\w(])|\$?[A-Z]{1,3}:\$?[A-Z]{1,3}\b)"
)
_ONLY_CHOOSES = re.compile(r"\w+IFS?|[HV]LOOKUP|X?MATCH|E?DATE|PERCENTILE|QUARTILE|LARGE|SMALL")
"""A constant in one of these functions only selects cells, and does not contribute to the result."""
_PLACEHOLDER = re.compile(r"%[-+,\d.]*[A-Za-z]")
_TEXT = re.compile(r'"(?:[^"]|"")*"')


@dataclass
class Term:
    """A part of an expression, reduced to what is needed to trace its constants."""

    written: str = ""
    """For a constant, its digits."""
    parts: list["Term"] = field(default_factory=list)
    is_sum: bool = False
    is_data: bool = False
    value: float | None = None
    """The term's value, if it is arithmetic on constants."""

    @property
    def is_made_of_free_constants(self) -> bool:
        if self.written:
            return is_free(float(self.written))
        return not self.is_data and all(part.is_made_of_free_constants for part in self.parts)

    @property
    def has_data(self) -> bool:
        return self.is_data or any(part.has_data for part in self.parts)

    def literals(self) -> Iterator[str]:
        yield from [self.written] if self.written else (one for part in self.parts for one in part.literals())

    def to_trace(self, is_traced: Callable[[str], bool], *, is_an_amount: bool = True) -> Iterator[str]:
        """Yields the term's constants that need a source and have none."""
        if self.written and not is_free(float(self.written)):
            yield from [] if is_traced(self.written) else [self.written]
        elif is_an_amount and self.is_made_of_free_constants and abs(self.value or 0) > LARGEST_FREE_AMOUNT:
            amount = f"{abs(self.value or 0):.15g}"
            large = [one for one in self.literals() if float(one) >= LARGEST_FREE_AMOUNT and float(one) not in CALENDAR]
            if not (self.value in CALENDAR or is_traced(amount) or (large and all(map(is_traced, large)))):
                yield amount
        else:
            yield from (one for part in self.parts for one in part.to_trace(is_traced, is_an_amount=self.is_sum))


def is_free(constant: float) -> bool:
    is_power_of_ten = constant > 0 and math.log10(constant).is_integer()
    return (constant.is_integer() and constant <= 10) or is_power_of_ten or constant in CALENDAR or constant == 0.5


def of_expression(expression: str) -> Term:
    """Parses an expression into a term. The expression must be valid for `arithmetic.evaluate`."""
    return _of_python(ast.parse(expression.strip(), mode="eval").body)


def of_formula(formula: str) -> Term:
    """Parses a spreadsheet formula into a term. Once its cell references and text are replaced, it is nearly Python."""
    plain = REFERENCE.sub("cell", _TEXT.sub(lambda text: _number_in(text[0]), formula))
    plain = re.sub(r"(\d*\.?\d+)%", lambda found: repr(float(found[1]) / 100), plain)
    plain = re.sub("<>|[<>]?=", "<", plain).replace("^", "**").replace("&", ",").replace(",,", ",")
    try:
        return _of_python(ast.parse(plain.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError):
        return Term(parts=list(map(_constant, re.findall(r"(?<![\w.])\d+(?:\.\d+)?", plain))), is_data=True)


def _number_in(text: str) -> str:
    """Returns the number in a string such as "500", which a spreadsheet adds as 500.

    Other text, such as the condition ">500", does not contribute to the result.
    """
    is_a_number = re.fullmatch(r'"[$€£¥]?[1-9][\d,]*(?:\.\d+)?"', text) and not re.fullmatch(r'"20\d\d"', text)
    return re.sub(r"[^\d.]", "", text) if is_a_number else "cell"


def _of_python(node: ast.AST) -> Term:
    match node:
        case ast.Constant(value=int() | float() as number):
            return _constant(repr(number + 0))
        case ast.Name() | ast.Compare():
            return Term(is_data=True)
        case ast.Call(func=ast.Name(id=name)) if _ONLY_CHOOSES.fullmatch(name):
            return Term(is_data=True)
        case ast.Call(func=ast.Name(id="INDEX" | "XLOOKUP" as name), args=arguments):
            return Term(parts=list(map(_of_python, arguments[:1] if name == "INDEX" else arguments[2:4])), is_sum=True)
        case ast.Call(args=arguments):
            return Term(parts=list(map(_of_python, arguments)), is_sum=True)
    parts = [_of_python(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
    return _combined(parts, ast.unparse(node) if all(part.value is not None for part in parts) else "", is_sum=is_sum)


def _constant(written: str) -> Term:
    return Term(written, value=float(written))


def _combined(parts: list[Term], expression: str, *, is_sum: bool) -> Term:
    try:
        return Term(parts=parts, is_sum=is_sum, value=float(arithmetic.evaluate(expression)) if expression else None)
    except arithmetic.BadExpression:
        return Term(parts=parts, is_sum=is_sum)


@dataclass
class QueryConstants:
    columns: list[tuple[str, Term]]
    """The name and the term of each column of each SELECT in it, the innermost first."""
    reads: list[set[str]]
    """For each entry of `columns`, the names of the columns that it is calculated from."""
    result: list[int] | None
    """For each column of the result, its index in `columns`.

    None if the query has a `*`, when names are used instead.
    """
    limits: set[float]
    """The constants that only select rows, but that a count could return as its result."""


def of_query(sql: str) -> QueryConstants | None:
    """Returns the constants in an SQL query, or None if the query cannot be parsed."""
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    try:
        query = parse_one(sql, read="sqlite")
        selects = list(query.find_all(exp.Select))
        projections = [(select, at, one) for select in reversed(selects) for at, one in enumerate(select.expressions)]
        columns = [(_name_of(select, at), _of_sql(one)) for select, at, one in projections]
    except (SqlglotError, RecursionError, ValueError):
        return None
    for values in query.find_all(exp.Values):
        alias = values.args.get("alias") or (values.find_ancestor(exp.CTE) or values).args.get("alias")
        names = [one.name.lower() for one in alias.columns] if alias else []
        for row in values.expressions:
            for at, one in enumerate(row.expressions):
                columns.append((names[at] if at < len(names) else f"column{at + 1}", _of_sql(one)))
    reads = [{one.name.lower() for one in node.find_all(exp.Column)} for _select, _at, node in projections]
    result = [place for place, (select, _at, _one) in enumerate(projections) if select is query]
    has_names = not isinstance(query, exp.Select) or any(one.is_star for one in query.expressions)
    choosing = [*query.find_all(exp.Limit), *(one for one in query.find_all(exp.With) if one.args.get("recursive"))]
    limits = {float(one.name) for node in choosing for one in node.find_all(exp.Literal) if one.is_number}
    # SQLite treats a name in double quotes as a string, if no column has that name.
    limits |= {number.value for one in query.find_all(exp.Column) for number in numbers.find(one.name)}
    return QueryConstants(columns, reads + [set()] * (len(columns) - len(reads)), None if has_names else result, limits)


def _name_of(select: "exp.Select", place: int) -> str:
    """The name under which an outer query, or the result, has this column."""
    from sqlglot import exp

    whole: exp.Expression = select
    while isinstance(whole.parent, exp.SetOperation):
        whole = whole.parent
    given = whole.parent.alias_column_names if isinstance(whole.parent, exp.CTE) else []
    first = whole.selects if isinstance(whole, exp.Query) else []
    if place < len(given):
        return str(given[place]).lower()
    is_named = place < len(first) and isinstance(first[place], exp.Alias | exp.Column) and not first[place].is_star
    return first[place].alias_or_name.lower() if is_named else "*"


def _of_sql(node: "exp.Expression") -> Term:
    from sqlglot import exp

    match node:
        case exp.Literal() if node.is_number or re.fullmatch(r"[\d.,]+", node.name):
            found = numbers.find(node.name)
            return _constant(node.name if node.is_number else repr(found[0].value)) if found else Term()
        case exp.HexString():
            return _constant(str(int(node.name, 16)))
        case exp.Literal():
            return Term(parts=[_constant(repr(one.value)) for one in numbers.find(_PLACEHOLDER.sub(" ", node.name))])
        case exp.Column() | exp.Star() | exp.Count() | exp.Predicate():
            return Term(is_data=True)
        case exp.If() if isinstance(node.parent, exp.Case) and node.parent.this:
            return _of_sql(node.args["true"])
        case exp.Func() if re.search(
            "date|time|julian", node.name.lower() if isinstance(node, exp.Anonymous) else node.key
        ):
            return Term(is_data=any(node.find_all(exp.Column)))
        case exp.Select():
            return Term(parts=list(map(_of_sql, node.expressions)), is_sum=True)
        case exp.Filter() | exp.Window() | exp.Substring() | exp.Round() | exp.Cast() | exp.Alias() | exp.Paren():
            term = _of_sql(node.this)
            return Term(parts=[term], is_data=True) if isinstance(node, exp.Window) else term
    parts = list(map(_of_sql, node.iter_expressions()))
    is_arithmetic = isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Neg | exp.Pow)
    if is_arithmetic and all(part.value is not None for part in parts):
        sign = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "neg": ""}[node.key]
        return _combined(parts, sign.join(f"({part.value})" for part in parts), is_sum=sign in "+-")
    return Term(parts=parts, is_sum=not isinstance(node, exp.Mul | exp.Div | exp.Mod))
