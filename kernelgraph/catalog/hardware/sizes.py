"""The sizes of an operation's tensors, once a workload has given its axes."""

import ast
import math
import operator
from collections.abc import Callable, Mapping

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.runs.manifests.base import SAFE_INTEGER
from kernelgraph.catalog.runs.manifests.operation import Signature, TensorType
from kernelgraph.catalog.runs.names import token

# This is SOL-ExecBench's grammar. As there, only an axis's final value must be whole.
_ARITHMETIC: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,  # It overflows at once where `**` would work for hours, as on 9**9**9.
}


class Sizes:
    def __init__(self, signature: Signature, axes: Mapping[str, int]) -> None:
        self._axes = signature.axes
        self._known = {**signature.constants(), **axes}
        self._underway: set[str] = set()

    def shape(self, tensor: TensorType) -> list[int]:
        return [self.of(size) if isinstance(size, str) else size for size in tensor.shape]

    def of(self, name: str) -> int:
        if name not in self._known:
            expression = self._axes[name].expression if name in self._axes else None
            if expression is None or name in self._underway:
                raise Invalid(f"the axis {name}, which the operation needs, has no value")
            self._underway.add(name)
            self._known[name] = self._derived(name, expression)
        return self._known[name]

    def _derived(self, name: str, expression: str) -> int:
        stated = f"the axis {name} = {quoted(expression)}"
        try:
            value = self._evaluate(ast.parse(expression.strip(), mode="eval").body)
        except (SyntaxError, ArithmeticError, ValueError, RecursionError):
            raise Invalid(f"{stated} has no value") from None
        if value % 1:
            raise Invalid(f"{stated} is {value}, which is not a whole number")
        return int(value)

    def _evaluate(self, node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int(value) | float(value)):
                return _bounded(value)
            case ast.Name(id=name):
                return self.of(token(name))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._evaluate(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return -self._evaluate(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                calculate = _ARITHMETIC[type(sign)]
                return _bounded(calculate(self._evaluate(left), self._evaluate(right)))
        raise ArithmeticError


def _bounded(value: float) -> float:
    """Up to this size, a float holds every whole number exactly."""
    if abs(value) > SAFE_INTEGER:
        raise OverflowError
    return value
