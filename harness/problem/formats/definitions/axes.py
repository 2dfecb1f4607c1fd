"""Works out a definition's axes and shapes. An expression is interpreted, and never run."""

import ast
import operator
from collections.abc import Callable, Mapping

from harness.problem.formats.definitions.schema import Definition, Operand
from harness.problem.split import parse

_LARGEST, _LONGEST = 1 << 62, 500
_OPERATIONS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base ** min(power, 64),  # Any more is too large as well.
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


class Axes:
    """Raises `ValueError`, with the field that is at fault."""

    def __init__(self, definition: Definition, variables: Mapping[str, int]) -> None:
        self.values = dict(variables)
        self._pending = {n: axis for n, axis in definition.axes.items() if n not in variables}
        for name in list(self._pending):
            self._evaluate(name, f"axes.{name}")
        self.inputs = self._shapes(definition.inputs, "inputs")
        self.outputs = self._shapes(definition.outputs, "outputs")

    def _shapes(self, operands: Mapping[str, Operand], field: str) -> dict[str, list[int]]:
        return {
            name: [self._evaluate(size, f"{field}.{name}.shape") for size in operand.shape or []]
            for name, operand in operands.items()
        }

    def _evaluate(self, expression: str, field: str) -> int:
        try:
            return self._whole(expression)
        except (ValueError, SyntaxError, ArithmeticError, RecursionError) as error:
            raise ValueError(f"{field}: {getattr(error, 'msg', error)}") from None

    def _whole(self, expression: str) -> int:
        if len(expression) > _LONGEST:
            raise ValueError(f"an expression may have {_LONGEST} characters")
        match parse(expression.strip()).body:
            case [ast.Expr(value=node)]:
                value = self._value(node)
            case _:
                raise ValueError(f"'{expression}' is not arithmetic on axes")
        if value < 0 or value != int(value):
            raise ValueError(f"'{expression}' gives {value}, which is no size")
        return int(value)

    def _value(self, node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int() | float() as number):
                value = number
            case ast.Name(id=name):
                value = self._axis(name)
            case ast.BinOp(left, op, right) if type(op) in _OPERATIONS:
                value = _OPERATIONS[type(op)](self._value(left), self._value(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATIONS:
                value = _OPERATIONS[type(op)](self._value(operand))
            case _:
                raise ValueError(f"'{ast.unparse(node)}' is not arithmetic on axes")
        if not (isinstance(value, int | float) and abs(value) < _LARGEST):
            raise ValueError(f"'{ast.unparse(node)}' is no size, or too large")
        return value

    def _axis(self, name: str) -> int:
        if name not in self.values:
            if not (axis := self._pending.pop(name, None)):
                raise ValueError(f"'{name}' is no axis, or depends on itself")
            self.values[name] = self._whole(axis.expression or str(axis.value))
        return self.values[name]
