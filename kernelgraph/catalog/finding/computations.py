"""What a kernel is set to compute: an operation on a workload, whichever harness wrote it down."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from kernelgraph.catalog.common.limits import left_out
from kernelgraph.catalog.finding.gists import Gist, gist_of
from kernelgraph.catalog.hardware import number_types
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.manifests import WorkloadCase
from kernelgraph.catalog.runs.manifests.operation import Argument, Signature, TensorType
from kernelgraph.catalog.runs.manifests.workload import WORD_DTYPE, SuiteSpec, Tensor
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.sources import SOL_COMPARATOR
from kernelgraph.catalog.runs.workloads import Workload

SEED = "seed"  # This axis says nothing of a computation's size.
_EPSILONS = ("eps", "epsilon")  # They change no work.
_FORWARD = ("forward", "fwd")
# A parameter with such a name may give a type, but not the one in which the kernel computes.
_OUTPUT = re.compile(r"[cd](_d?type)?|(.*_)?(out|output|res|result)(_.*|d?type)?")
_ASIDE = re.compile(r"(.*_)?(acc|accum|accumulator|bias|index|scales?|sf[ab]?)(_.*|d?type)?")
_GIVES_TYPE = re.compile(r".*(dtype|data_?type)|precision")
_PLAIN_GEMM = {"alpha": 1, "beta": 0, "batch_count": 1, "gemm_kind": "universal"}
ROWS, COLUMNS = "batch_size", "hidden_size"
_NORM_AXES = dict.fromkeys((ROWS, "batch", "rows", "tokens", "num_tokens", "m"), ROWS)
_NORM_AXES |= dict.fromkeys((COLUMNS, "hidden", "columns", "cols", "h", "n"), COLUMNS)
_Value = TypeVar("_Value")


@dataclass(frozen=True, kw_only=True)
class Computation:
    name: str
    gist: Gist
    signature: Signature | None  # None where the file only named the operation.
    constants: dict[str, int]
    cases: list[dict[str, int]]
    average: str | None  # how a suite sums its cases up
    stated_types: frozenset[str]  # those that the workload's parameters give its operands
    stated_outputs: frozenset[str]  # and those that they give its result
    # These are the texts that gave those two, which also tell NVFP4 from MXFP4.
    types_as_given: str
    outputs_as_given: str
    unknown_type: str | None  # an operand's type that is stated, but is none that we know
    words: Mapping[str, str]  # its other parameters that are no numbers
    fractions: Mapping[str, float]

    @classmethod
    def of(cls, operation: Operation, workload: Workload) -> Self | None:
        """None where old data is too long to be read whole."""
        signature, manifest = operation.shown.spec, workload.shown
        average, texts, fractions = None, {}, {}
        if isinstance(manifest, WorkloadCase):
            cases, scalars = [manifest.spec.axes], manifest.spec.scalars or {}
            given = names.parameters(workload)
            texts = {n: given[n].lower() for n, each in scalars.items() if each.dtype == WORD_DTYPE}
            fractions = {n: each.value for n, each in scalars.items() if n not in texts}
            parts: list[Any] = [scalars]
            tensors = manifest.spec.tensors
        else:
            cases, tensors = [case.axes for case in manifest.spec.cases], {}
            average, parts = _average(manifest.spec), [manifest.spec.cases]
        parts += [*cases, signature.axes, signature.inputs, signature.outputs]
        if any(map(left_out, parts)):
            return None
        name, is_signed = names.operation_name(operation), any(i.tensor for i in signature.inputs)
        gist = gist_of(name)
        if not is_signed:
            cases = [with_norm_axes(gist, _without_defaults(gist, axes)) for axes in cases]
            texts = _without_defaults(gist, texts)
        types = {name: number_types.named_in(text) for name, text in texts.items()}
        outputs = set(filter(_OUTPUT.fullmatch, types))
        operands = [n for n in types.keys() - outputs if not _ASIDE.fullmatch(n)]
        unknown = [
            texts[n]
            for n in sorted(operands)
            if number_types.names_another(texts[n]) or (_GIVES_TYPE.fullmatch(n) and not types[n])
        ]
        unknown += filter(number_types.names_another, gist.words)
        return cls(
            name=name,
            gist=gist,
            fractions={n: value for n, value in fractions.items() if n not in _EPSILONS},
            signature=_with_floats_of(tensors, signature) if is_signed else None,
            constants=signature.constants(),
            cases=[{name: n for name, n in axes.items() if name != SEED} for axes in cases],
            average=average,
            stated_types=frozenset().union(*(types[name] for name in operands)),
            stated_outputs=frozenset().union(*(types[name] for name in outputs)),
            types_as_given=" ".join(texts[name] for name in operands),
            outputs_as_given=" ".join(texts[name] for name in outputs),
            unknown_type=next(iter(unknown), None),
            words={n: text for n, text in texts.items() if not types[n] and text not in _FORWARD},
        )

    @property
    def inputs(self) -> dict[str, TensorType]:
        stated = self.signature.inputs if self.signature else ()
        return {each.name: each.tensor for each in stated if each.tensor}

    @property
    def types(self) -> frozenset[str]:
        """What it computes in, as its workload and its name say, or else its first input."""
        first = next(
            (names.unpacked_dtype(name, each.dtype) for name, each in self.inputs.items()), ""
        )
        return self.stated_types | self.gist.types or frozenset(number_types.named_in(first))

    @property
    def outputs(self) -> frozenset[str]:
        """The types of its result. Where nothing states them, they are those it computes in."""
        declared = number_types.named_in(" ".join(each.dtype for each in self._results))
        return self.stated_outputs or frozenset(declared) or self.types

    @property
    def _results(self) -> list[TensorType]:
        stated = self.signature.outputs if self.signature else ()
        return [each.tensor for each in stated if each.tensor]

    @property
    def precise_types(self) -> frozenset[str]:
        """`types`, with `nvfp4` for `fp4` and the like where anything says so."""
        inputs = (names.unpacked_dtype(name, each.dtype) for name, each in self.inputs.items())
        said = " ".join([self.name, self.types_as_given, *inputs])
        return number_types.precisely(self.types, said)

    @property
    def precise_outputs(self) -> frozenset[str]:
        said = self.outputs_as_given or " ".join(each.dtype for each in self._results)
        return number_types.precisely(self.outputs, said) if said else self.precise_types

    def is_same(self, other: Self) -> bool:
        """Whether both are one computation. One that states no type may be of any."""
        return (
            (self.gist.key, self.words, self.average)
            == (other.gist.key, other.words, other.average)
            and (
                not (self.types and other.types)
                or number_types.may_be_same(self.precise_types, other.precise_types)
            )
            and (
                not self.stated_outputs | other.stated_outputs
                or number_types.may_be_same(self.precise_outputs, other.precise_outputs)
            )
            and (not (self.signature and other.signature) or self._is_signed_as(other))
            and all(
                math.isclose(value, other.fractions.get(name, value), rel_tol=1e-6)
                for name, value in self.fractions.items()
            )
            and len(self.cases) == len(other.cases)
            and self._has_sizes_of(other)
            and other._has_sizes_of(self)
        )

    def _is_signed_as(self, other: Self) -> bool:
        """Different operations may share a name, or a signature, but not both."""
        ours, theirs = ((it.name, it.constants, it.inputs, it._results) for it in (self, other))
        return ours == theirs

    def fits(self, gist: Gist) -> bool:
        """Whether it has each size of that name. For `h4096`, a `hidden_size` of 4096 will do."""
        known = (self.constants | self.cases[0]).items()
        return all(
            any(name.startswith(start) and value == size for name, value in known)
            for start, size in gist.sizes - self.gist.sizes
        )

    def _has_sizes_of(self, other: Self) -> bool:
        """A size may be an axis on one side, and a constant or a part of the name on the other."""
        return self.fits(other.gist) and all(
            theirs.items() <= known.items()
            and all(known.get(name, size) == size for name, size in other.constants.items())
            for own, theirs in zip(self.cases, other.cases, strict=True)
            for known in [self.constants | own]
        )


def _with_floats_of(given: Mapping[str, Tensor], signature: Signature) -> Signature:
    """`float` in a signature may mean any such type, and then the workload's tensors say which."""
    arguments = (*signature.inputs, *signature.outputs)
    floats = [each.name for each in arguments if each.tensor and each.tensor.dtype == "float"]
    stated = {name: given[name].dtype for name in floats if name in given}
    if not stated:
        return signature
    # A workload leaves out the result. The narrowest type keeps the limit a bound.
    narrowest = min(stated.values(), key=lambda dtype: number_types.bytes_of(dtype) or 0)

    def typed(argument: Argument) -> Argument:
        if argument.tensor is None or argument.name not in floats:
            return argument
        tensor = argument.tensor.model_copy(update={"dtype": stated.get(argument.name, narrowest)})
        return argument.model_copy(update={"tensor": tensor})

    inputs, outputs = (list(map(typed, each)) for each in (signature.inputs, signature.outputs))
    return signature.model_copy(update={"inputs": inputs, "outputs": outputs})


def _average(suite: SuiteSpec) -> str:
    """SOL-ExecBench's suites say `mean`, but their results are too low for an arithmetic one."""
    is_doubtful = suite.correctness.comparator == SOL_COMPARATOR
    return "unspecified" if is_doubtful else suite.aggregation.statistic


def _without_defaults(gist: Gist, given: Mapping[str, _Value]) -> dict[str, _Value]:
    """CUTLASS spells out what a GEMM means everywhere else."""
    plain = _PLAIN_GEMM if gist.words == ("gemm",) else {}
    return {name: value for name, value in given.items() if plain.get(name) != value}


def with_norm_axes(gist: Gist, axes: dict[str, _Value]) -> dict[str, _Value]:
    """Gives a norm's two axes the catalog's names, since each script has its own for them."""
    is_matrix = len(axes) == 2 and set(map(_NORM_AXES.get, axes)) == {ROWS, COLUMNS}
    return {_NORM_AXES[n]: v for n, v in axes.items()} if gist.is_norm and is_matrix else axes
