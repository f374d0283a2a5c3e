"""Each writer puts the operation, the implementation and the shape into other fields."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.batch import Skipped
from kernelgraph.sources.building.private import is_private
from kernelgraph.sources.formats.pytorch_benchmark.records import Record

# Any other key of `extra_info` is the workload's, so a new one keeps runs apart.
_BOOKKEEPING = re.compile(
    r"device|arch|unit|aggregation|description|backend|operator_name|use_compile|input_config"
    r"|date|timestamp|user(_?name)?|(.*_)?(host(_?name)?|sha|url|email|(run|job|workflow)_id)"
)
_SAYS_NOTHING = ("unknown", "inference", "fwd")
_OF_HELION = re.compile(r"(.+?)(?:_(accuracy|latency|compile_time))?")
_TRITONBENCH_UNITS = {"latency": "ms", "gbps": "GB/s"}
_COMPILED = {"true": "torch.compile", "false": "eager"}


@dataclass(frozen=True)
class Case:
    """One implementation on one shape, with the values that repeat one measurement of it."""

    operation: str
    implementation: str | None
    parameters: dict[str, object]
    quantity: str
    unit: str | None
    values: list[float | None]


def cases_of(record: Record) -> list[Case] | Skipped:
    benchmark, model, extra = record.benchmark, record.model, record.extra_info
    if str(extra.get("device")).lower() == "cpu":
        return Skipped("records that were measured on a CPU")
    stated = {"mode": benchmark.mode, "dtype": benchmark.dtype, "inputs": record.inputs or None}
    given: dict[str, object] = {n: v for n, v in stated.items() if v not in _SAYS_NOTHING}
    given |= {
        name: value
        for name, value in extra.items()
        if not (_BOOKKEEPING.fullmatch(name) or is_private(name, str(value)))
    }
    case = Case(
        model.name,
        model.backend or str(extra.get("backend") or "") or None,
        {name: _public(value) for name, value in given.items()},
        *record.metric.split(),
        record.metric.benchmark_values,
    )
    if record.shape:
        return _by_shape(record.shape, case if model.backend else _helion(case))
    if benchmark.name.lower().startswith("helion"):
        return Skipped("Helion's records that do not list their shapes")
    if model.type == "tritonbench-oss":
        if "input_shape" not in extra:
            return Skipped("tritonbench's summaries over several shapes")
        return [replace(case, unit=case.unit or _TRITONBENCH_UNITS.get(case.quantity))]
    if "input_config" in extra:
        return [_operator(record, case)]
    if "torchao" in model.origins and re.fullmatch(r"[0-9]+-[0-9]+-[0-9]+", model.name):
        return [_torchao(record, case)]
    return [case]


def _public(value: object) -> object:
    """Nested arguments may name a machine or a person, so only their hash keeps runs apart."""
    text = json.dumps(value, sort_keys=True)
    return f"#{digests.digest_of_text(text)[-12:]}" if "{" in text or "@" in text else value


def _by_shape(shapes: list[object], case: Case) -> list[Case]:
    if len(shapes) != len(case.values):
        raise Invalid(f"shape: lists {len(shapes):,} shapes for {len(case.values):,} values")
    cases, seen = [], Counter[str]()
    for shape, value in zip(shapes, case.values, strict=True):
        # Two inputs may differ in something that their shape does not show.
        seen[str(shape)] += 1
        own = {"shape": shape, "occurrence": seen[str(shape)] if seen[str(shape)] > 1 else None}
        cases.append(replace(case, parameters=case.parameters | own, values=[value]))
    return cases


def _helion(case: Case) -> Case:
    """A metric is named like `torch_compile_speedup` or `helion_latency_ms`."""
    named = _OF_HELION.fullmatch(case.quantity)
    if not named or not (named[2] or case.unit == "speedup"):
        return case
    backend = case.implementation if named[1] == "helion" else None
    name = named[1] if backend in (None, "triton") else f"helion ({backend})"
    return replace(case, implementation=name, quantity=named[2] or "")


def _operator(record: Record, case: Case) -> Case:
    """A test is named like `add_M8_N16_cuda_bwd1`. Its `operator_name` is only the first word."""
    extra, name = record.extra_info, record.model.name
    pairs = (part.partition(": ") for part in re.split(r", (?=\w+: )", str(extra["input_config"])))
    config = {key: value.removeprefix("torch.") for key, _, value in pairs}
    first, value = next(iter(config.items()))
    end = name.find(f"_{value if first == 'device' else first}")
    config.pop("device", None)
    gradients = re.search(r"_(bwd(all|[0-9]+))", name)
    return replace(
        case,
        operation=name[:end] if first and end > 0 else name,
        implementation=_COMPILED.get(str(extra.get("use_compile")).lower(), case.implementation),
        parameters=case.parameters | config | {"gradients": gradients and gradients[1]},
    )


def _torchao(record: Record, case: Case) -> Case:
    """The model is named for its sizes, and the rivals are the ways to quantise it."""
    is_baseline = case.quantity.startswith("bfloat16_")
    sizes = dict(zip("mkn", record.model.name.split("-"), strict=True))
    return replace(
        case,
        operation="torchao layer",
        implementation="bfloat16" if is_baseline else record.benchmark.dtype,
        parameters=case.parameters | sizes | {"dtype": None},
        quantity=re.sub(r"^((bfloat16|quantized)_)?fwd_", "", case.quantity),
    )
