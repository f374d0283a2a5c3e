"""A source of runs, the built-in public ones, and how to present their own ids and metrics."""

import re
from dataclasses import dataclass

from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.manifests.run import SourceNative
from kernelgraph.catalog.runs.units import format_number


@dataclass(frozen=True, kw_only=True)
class Source:
    """Who published a set of runs. Its id is its slug."""

    id: str
    name: str
    kind: str | None = None
    license: str | None = None
    attribution: str | None = None
    url: str | None = None
    terms: str | None = None
    curated: bool = False


# `tokens_s` and `gb_s` end in the unit of seconds, but are no times.
_RATE = re.compile(r"(s|per|[kmgt]i?b)_s$")

SOL_EXECBENCH = Source(id="sol-execbench", name="NVIDIA SOL-ExecBench", kind="leaderboard")
SOL_COMPARATOR = "sol_execbench_eval"
KERNELBOT = Source(
    id="gpumode-kernelbot",
    name="GPU MODE KernelBot",
    kind="leaderboard",
    license="June 9 Researcher Reciprocity License v1.0",
    attribution="GPU Mode and the KernelBot dataset",
    url="https://huggingface.co/datasets/GPUMODE/kernelbot-data",
)
FLASHINFER_BENCH = Source(id="flashinfer-bench", name="FlashInfer-Bench", kind="benchmark")
LIGER = Source(id="liger-kernel", name="Liger-Kernel benchmarks", kind="benchmark")
_KNOWN = {source.id: source for source in (SOL_EXECBENCH, KERNELBOT, FLASHINFER_BENCH, LIGER)}


def source_named(slug: str) -> Source:
    """Returns a built-in or placeholder source, for use until an export supplies its details."""
    return _KNOWN.get(slug) or Source(id=slug, name=slug)


def external_id(native: SourceNative | None) -> str | None:
    if native is None or native.external_id is None:
        return None
    if native.source == SOL_EXECBENCH.id and native.external_id.isdigit():
        return f"submission/{native.external_id}"
    if native.source == KERNELBOT.id and native.external_id.count("/") == 1:
        _, slash, shape = (native.benchmark or "").rpartition("/")
        return f"{native.external_id}/{f'benchmark/{shape}' if slash else 'leaderboard'}"
    return native.external_id


def summary(native: SourceNative) -> str | None:
    metrics = native.metrics or {}
    if "sol_score" not in metrics:
        parts = [f"{key.replace('_', ' ')} {format_number(n)}" for key, n in metrics.items()]
        return cut(" · ".join(parts), LONGEST_LABEL) or None
    parts = [f"SOL {metrics['sol_score']:.4f}"]
    if "avg_speedup" in metrics:
        parts.append(f"{metrics['avg_speedup']:.2f}× reference")
    if "fast_1_count" in metrics and "fast_1_total" in metrics:
        parts.append(f"{metrics['fast_1_count']:.0f}/{metrics['fast_1_total']:.0f} cases faster")
    return " · ".join(parts)


def display(native: SourceNative) -> str | None:
    """Like `summary`, but rounded. A name that ends in a unit gives that unit to its figure."""
    if "sol_score" in (metrics := native.metrics or {}):
        return summary(native)
    parts = []
    for key, value in metrics.items():
        name, _, unit = key.rpartition("_")
        has_unit = name and unit in units.UNITS and not _RATE.search(key)
        shown = units.display(value, unit) if has_unit else f"{value:,.6g}"
        parts.append(f"{(name if has_unit else key).replace('_', ' ')} {shown}")
    return cut(" · ".join(parts), LONGEST_LABEL) or None
