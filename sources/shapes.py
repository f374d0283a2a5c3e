"""The sizes of an operation's tensors, once a workload has given its axes."""

import ast
import operator
from collections.abc import Callable, Mapping

from catalog.errors import Invalid, quoted
from catalog.manifests.base import SAFE_INTEGER
from catalog.manifests.operation import Signature
from catalog.manifests.workload import Tensor, TensorData
from sources.refusals import in_field

_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}


def input_tensors(
    signature: Signature, axes: Mapping[str, int], data: Mapping[str, TensorData] | None = None
) -> dict[str, Tensor]:
    """`data` says how the tensors with those names were filled."""
    sizes, tensors = _Sizes(signature, axes), {}
    for argument in signature.inputs:
        if declared := argument.tensor:
            shape = [sizes.of(size) if isinstance(size, str) else size for size in declared.shape]
            filled = data.get(argument.name) if data else None
            with in_field("spec", "tensors", argument.name):
                tensors[argument.name] = Tensor(dtype=declared.dtype, shape=shape, data=filled)
    return tensors


class _Sizes:
    def __init__(self, signature: Signature, axes: Mapping[str, int]) -> None:
        self._axes = signature.axes
        self._known = {**signature.constants(), **axes}
        self._underway: set[str] = set()

    def of(self, name: str) -> int:
        if name not in self._known:
            expression = self._axes[name].expression if name in self._axes else None
            if expression is None or name in self._underway:
                raise Invalid(f"the axis {name}, which the operation needs, has no value")
            self._underway.add(name)
            try:
                self._known[name] = self._evaluate(ast.parse(expression.strip(), mode="eval").body)
            except (SyntaxError, ArithmeticError, RecursionError):
                raise Invalid(f"the axis {name} = {quoted(expression)} has no value") from None
        return self._known[name]

    def _evaluate(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(value)):
                return value
            case ast.Name(id=name):
                return self.of(name)
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                value = _ARITHMETIC[type(sign)](self._evaluate(left), self._evaluate(right))
                if abs(value) <= SAFE_INTEGER:
                    return value
        raise ArithmeticError
