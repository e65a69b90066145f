"""Evaluates an arithmetic expression with decimals."""

import ast
import operator
from collections.abc import Callable
from decimal import Decimal, DecimalException

from yaoyao.core.errors import Invalid

MAX_CHARS = 2000

_OPERATIONS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


class BadExpression(Invalid):
    code = "bad_expression"
    message = "Use only numbers with no separators, brackets, and + - * / % **, in at most 2,000 characters."


def evaluate(expression: str) -> Decimal:
    if len(expression) > MAX_CHARS:
        raise BadExpression
    try:
        return _value(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise BadExpression from None
    except DecimalException:
        raise BadExpression("It divides by zero, or its result is too large or undefined.") from None


def _value(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(value=int() | float() as number):
            return Decimal(str(number))
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
            return _OPERATIONS[type(operation)](_value(left), _value(right))
        case ast.UnaryOp(operation, operand) if type(operation) in _OPERATIONS:
            return _OPERATIONS[type(operation)](_value(operand))
    raise BadExpression
