"""Counts the bytes that a computation must move and the arithmetic that it must do.

It counts only where every tensor is surely read whole. A paged cache, a mask or a gather is not,
and counting those would accuse honest runs of beating the hardware.
"""

import math
import re
from dataclasses import dataclass
from itertools import filterfalse
from typing import NamedTuple

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.finding.computations import COLUMNS, ROWS, Computation, with_norm_axes
from kernelgraph.catalog.hardware import number_types
from kernelgraph.catalog.hardware.sizes import Sizes
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.manifests.operation import Signature
from kernelgraph.catalog.runs.manifests.run import BenchmarkRun

# A run's digest covers its measurements, so a reader that gains counts gives them as these labels.
BYTES_LABEL, FLOPS_LABEL = "work_bytes", "work_flops"
AVERAGES = ("mean", "geomean")
_MOST_DIMENSIONS = 5000  # over all the tensors of all the cases
_LARGEST_COUNT = 1e30

_PRODUCTS = {"gemm", "gemv"}
_NOT_DENSE = {"causal", "group", "grouped", "masked", "sparse", "symmetric", "triangular"}
_NORMS = {"rmsnorm", "layernorm", "groupnorm", "norm"}
_ONE_PASS = _NORMS | {"add", "addition", "mul", "relu", "gelu", "silu", "swiglu", "geglu"}
_ONE_PASS_FAMILIES = {"rmsnorm", "layernorm", "elementwise"}
_QUALIFIERS = {"fused", "fusion", "post", "pre", "residual", "vector", "elementwise"}
_LAYOUT = re.compile(r"([abcd]_)?layout(_?[abcd])?|trans(pose)?_?[ab]")

_MAY_STATE = "give `flops` and `bytes` with the result, as a plain list can"
_NOT_COUNTABLE = "Work is counted only for dense matrix products, norms and element-wise operations"


class NoLimit(Exception):
    """Its text is a sentence that tells the reader why a run has no efficiency."""


class Counts(NamedTuple):
    bytes: float | None
    flops: float | None


@dataclass(frozen=True)
class Work:
    cases: list[Counts]
    types: frozenset[str]  # those that its arithmetic may be done in
    how: str
    average: str | None = None


def of_computation(computation: Computation) -> Work:
    """Raises `NoLimit` where the work is in doubt."""
    try:
        work = (
            _by_signature(computation, computation.signature)
            if computation.signature
            else _by_name(computation)
        )
    except Invalid as error:
        raise NoLimit(f"Its tensors' sizes are not known: {error}.") from None
    except OverflowError:
        raise NoLimit("Its tensors are too large to count.") from None
    if unknown := next(filterfalse(_LAYOUT.fullmatch, computation.words), None):
        given = quoted(f"{unknown}={computation.words[unknown]}")
        raise NoLimit(f"The parameter {given} may change its work, so {_MAY_STATE}.")
    if computation.average not in (None, *AVERAGES):
        raise NoLimit("It sums up a suite of cases, and how it averages them is not known.")
    if not all(0 < n < _LARGEST_COUNT for case in work.cases for n in case if n is not None):
        raise NoLimit("Its tensors are empty, or too large to count.")
    return work


def as_stated(run: BenchmarkRun) -> Counts | None:
    """The counts that a run's own file gave."""
    labels = run.metadata.labels or {}
    counted = {m.metric: m.value for m in run.spec.measurements or () if m.statistic == "count"}
    counts = Counts(
        _count(labels.get(BYTES_LABEL, counted.get("bytes"))),
        _count(labels.get(FLOPS_LABEL, counted.get("flops"))),
    )
    return counts if any(counts) else None


def _count(stated: str | float | None) -> float | None:
    try:
        return count if stated and 1 <= (count := float(stated)) < _LARGEST_COUNT else None
    except ValueError:
        return None


def _by_signature(computation: Computation, signature: Signature) -> Work:
    words = set(computation.gist.words)
    is_product = signature.family in _PRODUCTS or (words and words <= _PRODUCTS)
    is_one_pass = signature.family in _ONE_PASS_FAMILIES or (
        words & _ONE_PASS and words <= _ONE_PASS | _QUALIFIERS
    )
    if words & _NOT_DENSE or not (is_product or is_one_pass):
        raise NoLimit(f"{_NOT_COUNTABLE}, since others may not read all of their inputs.")
    tensors = [each.tensor for each in (*signature.inputs, *signature.outputs) if each.tensor]
    sizes = [number_types.bytes_of(each.dtype) for each in tensors]
    if not all(sizes):
        dtype = quoted(tensors[sizes.index(None)].dtype)
        raise NoLimit(f"It has a tensor of {dtype}, which may be an index that skips some data.")
    declared = number_types.named_in(" ".join(each.dtype for each in tensors))
    if not computation.stated_types | computation.stated_outputs <= declared:
        raise NoLimit("Its workload states a type that its operation's tensors do not have.")
    if extra := {name for axes in computation.cases for name in axes} - signature.axes.keys():
        raise NoLimit(f"Its operation has no axis {quoted(min(extra))}, which may change its work.")
    dimensions = max(sum(len(each.shape) for each in tensors), len(signature.axes))
    if len(computation.cases) * dimensions > _MOST_DIMENSIONS:
        raise NoLimit("It has too many cases and tensors to count.")
    cases = [Sizes(signature, axes) for axes in computation.cases]
    moved = [
        sum(
            _elements(case.shape(each)) * (size or 0)
            for each, size in zip(tensors, sizes, strict=True)
        )
        for case in cases
    ]
    if is_product:
        return _product(computation, signature, cases, moved)
    how = "each tensor is read or written once, and the arithmetic is not counted"
    return Work([Counts(each, None) for each in moved], computation.types, how, computation.average)


def _product(
    computation: Computation, signature: Signature, cases: list[Sizes], moved: list[float]
) -> Work:
    """More operands may be other layouts of one matrix, of which a kernel reads only one."""
    operands = [
        names.unpacked_dtype(name, each.dtype)
        for name, each in computation.inputs.items()
        if {"k", "k_half"}.intersection(each.shape)
    ]
    products, result = 2 if "dual" in computation.gist.words else 1, signature.outputs[0]
    if len(operands) != 1 + products or result.tensor is None:
        raise NoLimit("Its signature does not tell which of its tensors are multiplied.")
    is_packed = names.unpacked_dtype(result.name, result.tensor.dtype).endswith("fp4")
    each_result = 2 * products * (2 if is_packed and names.is_integer(result.tensor.dtype) else 1)
    counts = [
        Counts(bytes, each_result * case.of("k") * _elements(case.shape(result.tensor)))
        for case, bytes in zip(cases, moved, strict=True)
    ]
    types = computation.gist.types | number_types.named_in(" ".join(operands))
    each = "each of its two products" if products == 2 else "the product"
    how = f"each tensor is read or written once, and {each} takes 2·m·n·k operations"
    return Work(counts, types, how, computation.average)


def _by_name(computation: Computation) -> Work:
    """Without a signature, the name and the axes must leave no doubt."""
    gist, types = computation.gist, computation.types
    if gist.words != ("gemm",) and not gist.is_norm:
        raise NoLimit(f"Its name does not tell how much work it does, so {_MAY_STATE}.")
    if computation.average:
        raise NoLimit("It sums up a suite of cases, and its operation has no signature to count.")
    if computation.unknown_type:
        raise NoLimit(f"Its type, {quoted(computation.unknown_type)}, has no known size or peak.")
    if not types:
        raise NoLimit("It states no type, so give it a parameter such as `dtype=bf16`.")
    if len(types) > 1:
        raise NoLimit(f"It mixes {' and '.join(sorted(types))}, so {_MAY_STATE}.")
    axes, read = _with_sizes_of_name(computation), number_types.bytes_of(*types) or 0
    written = min(number_types.bytes_of(each) or 0 for each in computation.outputs)
    needed = (ROWS, COLUMNS) if gist.is_norm else ("m", "n", "k")
    if axes.keys() != set(needed):
        listed = f"{', '.join(needed[:-1])} and {needed[-1]}"
        raise NoLimit(f"Its work is counted from the axes {listed}, so give it those and no other.")
    if min(axes.values()) <= 0:
        raise NoLimit("One of its sizes is not above zero.")
    if not gist.is_norm:
        m, n, k = (axes[name] for name in needed)
        counts = Counts((m * k + k * n) * read + m * n * written, 2 * m * n * k)
        how = "three matrices are read or written once, and the product takes 2·m·n·k operations"
        return Work([counts], types, how)
    rows, columns, inputs = axes[ROWS], axes[COLUMNS], "the input is"
    rows_read = rows
    if gist.adds_residual:
        rows_read, inputs = 2 * rows + 1, "the input, the residual and the weight are"
    how = f"{inputs} read and the output written once, and the arithmetic is not counted"
    return Work([Counts(columns * (rows_read * read + rows * written), None)], types, how)


def _with_sizes_of_name(computation: Computation) -> dict[str, int]:
    """`rmsnorm_h4096` needs no axis for its hidden size."""
    axes = dict(computation.cases[0])
    for start, size in sorted(computation.gist.sizes):
        if axes.get(start, size) != size:
            raise NoLimit(f"Its name and its axes give {start} two sizes.")
        if not any(name.startswith(start) and n == size for name, n in axes.items()):
            axes[start] = size
    return with_norm_axes(computation.gist, axes)


def _elements(shape: list[int]) -> float:
    if min(shape) < 0:
        raise Invalid("one of them is negative")
    return math.prod(map(float, shape))
