"""Derives readable names and labels from manifests."""

import re
from functools import lru_cache

from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut, ending, left_out
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests import WorkloadCase
from kernelgraph.catalog.runs.manifests.base import Metadata
from kernelgraph.catalog.runs.manifests.environment import Hardware, Software
from kernelgraph.catalog.runs.manifests.workload import WORD_DTYPE
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.units import format_number
from kernelgraph.catalog.runs.workloads import Workload

_CASED = {
    word.lower(): word
    for word in re.split(
        r"\s+",
        """AMD ConvNeXtV2 DeepSeek DeltaNet DSA FFN FFT GDN GeGLU GELU GEMM GEMV GIT GQA GRN
        GroupNorm ImageNet IoU JSD KL KV LayerNorm LM Mamba Mamba2 MLA MLP MoE MTP NHWC QK QKV ReLU
        ResNet RFFT RGB RMS RMSNorm RoPE SAM SiLU SSM SwiGLU UNet VAE YaRN""",
    )
}
SINGLE_CASE = "single case"
_UPPER = re.compile(r"(nv|mx)?fp\d+|bf16|\dd")
_PACKED = re.compile(r"(?:^|_)((?:nv|mx)?fp[46])$")
_NUMBERED = re.compile(r"\d{3}[_-]\S+")


def token(name: str) -> str:
    """Rewrites a name so that it can be a key in a manifest: `Seq Len` becomes `seq_len`."""
    lowered = name.strip().lower()
    if re.fullmatch(r"[a-z][a-z0-9_]*", lowered):
        return lowered
    slug = slugify(lowered, "_")
    return slug if slug[0].isalpha() else f"n{slug}"


def operation_name(operation: Operation) -> str:
    title = str(operation.heading)
    if " " in title:
        return title
    words = [
        word.upper() if _UPPER.fullmatch(word) else _CASED.get(word, word)
        for word in re.split(r"[_-]+", title[4:] if _NUMBERED.fullmatch(title) else title)
    ]
    name = " ".join(words).strip() or title
    return name[0].upper() + name[1:]


def implementation_name(implementation: Implementation) -> str:
    """Returns the implementation's title, without the part that repeats the operation's name."""
    return _without_operation(str(implementation.heading))


@lru_cache(16_384)
def _without_operation(title: str) -> str:
    head, separator, tail = title.rpartition(" · ")
    if separator and re.fullmatch(r"submission \d+", tail):
        return tail
    return head if separator and _NUMBERED.fullmatch(tail) else title


def parameters(workload: Workload) -> dict[str, str]:
    """Returns a case's axes and its numeric and text scalars as strings. A suite has none."""
    manifest = workload.shown
    if not isinstance(manifest, WorkloadCase):
        return {}
    labels = manifest.metadata.labels or {}
    found = {name: str(value) for name, value in manifest.spec.axes.items()}
    for name, scalar in (manifest.spec.scalars or {}).items():
        is_word = scalar.dtype == WORD_DTYPE and name in labels
        found[name] = labels[name] if is_word else format_number(scalar.value)
    return found | ending(manifest.spec.axes, manifest.spec.scalars)


def workload_label(workload: Workload) -> str:
    manifest = workload.shown
    if not isinstance(manifest, WorkloadCase):
        cases, aggregation = manifest.spec.cases, manifest.spec.aggregation
        count = len(cases) + left_out(cases)
        named = aggregation.statistic not in ("unspecified", "unknown")
        measure = f"{aggregation.statistic} {aggregation.metric}" if named else aggregation.metric
        return f"suite of {count} case{'' if count == 1 else 's'} · {measure}"
    shown = parameters(workload)
    # When a case has tensors, numeric scalars such as epsilon would only clutter its label.
    if manifest.spec.tensors:
        scalars = manifest.spec.scalars or {}
        shown = {
            name: text
            for name, text in shown.items()
            if name not in scalars or scalars[name].dtype == WORD_DTYPE
        }
    dtypes = {unpacked_dtype(name, each.dtype) for name, each in manifest.spec.tensors.items()}
    floats = {dtype for dtype in dtypes if not is_integer(dtype)}
    parts = [f"{name} = {text}" for name, text in shown.items()]
    label = " · ".join(filter(None, [*parts, "/".join(sorted(floats or dtypes))]))
    return cut(label, LONGEST_LABEL) or SINGLE_CASE


def is_integer(dtype: str) -> bool:
    return dtype.startswith(("int", "uint", "bool"))


def unpacked_dtype(tensor: str, dtype: str) -> str:
    """A type of under 8 bits is stored in integers, and only the tensor's name tells: `a_fp4`."""
    packed = _PACKED.search(tensor) if is_integer(dtype) else None
    return packed[1] if packed else dtype


def case_name(operation: Operation | None, *rest: str | None) -> str:
    """Begins with the benchmark's own name, as its file writes it, such as `fill<int*>`."""
    parts = (str(operation.heading) if operation else None, *rest)
    return " · ".join(part for part in parts if part)


def hardware_label(hardware: Hardware) -> str:
    known = hardware.architecture != "unknown"
    return f"{hardware.product} ({hardware.architecture})" if known else hardware.product


def software_versions(software: Software) -> dict[str, str]:
    found = {key: value for key, value in software.as_json().items() if isinstance(value, str)}
    if software.framework:
        found[software.framework.name] = software.framework.version
    return found | (software.libraries or {}) | ending(software.libraries)


def labels(metadata: Metadata) -> dict[str, str]:
    return (metadata.labels or {}) | ending(metadata.labels)
