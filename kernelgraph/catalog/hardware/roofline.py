"""The least time that a GPU needs for some work, and how near a run comes to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, geometric_mean
from typing import Self

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware import gpus, work
from kernelgraph.catalog.hardware.peaks import OVERCLOCK, Peaks
from kernelgraph.catalog.hardware.work import Counts, NoLimit, Work
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.runs import Run

# A cache is taken to be this many times as fast as the memory behind it. That is generous, since
# it decides whether a run is accused.
_CACHE_TIMES_FASTER = 10


class Bound(StrEnum):
    MEMORY = "memory"
    COMPUTE = "compute"


@dataclass(frozen=True, kw_only=True)
class Limit:
    counts: Counts
    bound: Bound
    nanoseconds: float
    # Nothing explains a time under this one: not a warm cache, and not a raised clock.
    least_nanoseconds: float
    gb_s: float
    tflops: float | None
    basis: str


@dataclass(frozen=True)
class Efficiency:
    limit: Limit
    nanoseconds: float

    @property
    def fraction(self) -> float:
        return self.limit.nanoseconds / self.nanoseconds

    @property
    def is_impossible(self) -> bool:
        return self.nanoseconds < self.limit.least_nanoseconds


@dataclass(frozen=True)
class _Machine:
    """A GPU, and what it is given to compute in."""

    gpu: str
    peaks: Peaks
    types: frozenset[str]
    unknown_type: str | None

    @classmethod
    def of(cls, computation: Computation, environment: Environment) -> Self:
        gpu, count = gpus.find(environment.gpu), environment.shown.spec.hardware.count
        peaks = gpus.peaks_of(environment.gpu)
        if peaks is None and gpus.names_no_model(cut(environment.gpu)):
            raise NoLimit("Its environment names no model of GPU, so give one with `--gpu`.")
        if peaks is None:
            raise NoLimit(f"The peaks of its GPU, {quoted(environment.gpu)}, are not known.")
        if count not in (None, 1):
            raise NoLimit(f"Its environment has {count:,} GPUs, and nothing says how many it used.")
        if "sparse" in computation.gist.words or computation.words.get("sparse") == "true":
            raise NoLimit("It is sparse, and the GPU's peaks hold only for dense work.")
        types, unknown = computation.types, computation.unknown_type
        if not (types or unknown):
            unknown = next((each.dtype for each in computation.inputs.values()), None)
        return cls(gpu.product if gpu else environment.gpu, peaks, types, unknown)

    def fastest(self, types: frozenset[str]) -> str:
        """Of mixed types the fastest counts, so that the limit stays a bound."""
        rates = self.peaks.tflops
        known = [each for each in rates if each in types or not types]
        if self.unknown_type or not known:
            named = quoted(self.unknown_type) if self.unknown_type else " or ".join(sorted(types))
            raise NoLimit(f"The peak of {self.gpu} for {named or 'arithmetic'} is not known.")
        return max(known, key=rates.__getitem__)


@dataclass(frozen=True)
class Roofline:
    """What all the runs of one workload in one environment share."""

    limit: Limit | str  # or why the computation alone gives none
    machine: _Machine | None = None  # None where a run's own counts would not help either.

    @classmethod
    def of(cls, computation: Computation | None, environment: Environment) -> Self:
        if computation is None:
            return cls("Its workload or its operation is too long to be read whole.")
        machine = None
        try:
            machine = _Machine.of(computation, environment)
            return cls(_limit(work.of_computation(computation), machine), machine)
        except NoLimit as why:
            return cls(str(why), machine)

    def efficiency(self, run: Run) -> Efficiency | None:
        found = self.efficiency_or_why_not(run)
        return found if isinstance(found, Efficiency) else None

    def efficiency_or_why_not(self, run: Run) -> Efficiency | str:
        """Our own count comes first, so that a run cannot escape the limit by stating less work."""
        limit, measured = self.limit, run.primary
        if measured is None or not measured.plausible:
            return "It has no plausible result to hold against a limit."
        if isinstance(limit, str) and self.machine and (stated := work.as_stated(run.shown)):
            how = "the counts are those that the run's own file gives"
            try:
                limit = _limit(Work([stated], self.machine.types, how), self.machine)
            except NoLimit as why:
                return str(why)
        if isinstance(limit, str):
            return limit
        time = nanoseconds(measured, limit.counts)
        if not (time and 1e-30 < time < 1e30):
            return f"Its result, {measured.display}, does not give the time that its work took."
        return Efficiency(limit, time)


def nanoseconds(measured: Measurement, counts: Counts) -> float | None:
    """A rate gives the time that the counted work would take."""
    for count, unit in ((counts.flops, "gflops"), (counts.bytes, "gb_s")):
        if count and (rate := units.convert(measured.value, measured.unit, unit)):
            return count / rate
    return measured.nanoseconds


def _limit(counted: Work, machine: _Machine) -> Limit:
    gpu, peaks = machine.gpu, machine.peaks
    has_bytes, has_flops = map(bool, counted.cases[0])
    type = machine.fastest(counted.types) if has_flops else None
    tflops = peaks.tflops[type] if type else None
    moving = [(case.bytes or 0) / peaks.gb_s for case in counted.cases]
    computing = [(case.flops or 0) / (1000 * tflops) if tflops else 0 for case in counted.cases]
    cached = peaks.cache_mib * 2**20 / peaks.gb_s
    warm = [max(time - cached, time / _CACHE_TIMES_FASTER) / OVERCLOCK for time in moving]
    boosted = [time / peaks.overclock for time in computing]

    def average(values: Sequence[float]) -> float:
        is_geometric = counted.average == "geomean" and all(values)
        return geometric_mean(values) if is_geometric else fmean(values)

    bytes, flops = (average([n or 0 for n in each]) for each in zip(*counted.cases, strict=True))
    used = [f"{peaks.gb_s:,g} GB/s"] if has_bytes else []
    if type:
        guessed = "" if counted.types else ", its highest rate, since no type is stated"
        used.append(f"{tflops:,g} dense TFLOPS in {type}{guessed}")
    over = (
        f"; this is the {counted.average} of {len(counted.cases)} cases" if counted.average else ""
    )
    return Limit(
        counts=Counts(bytes or None, flops or None),
        bound=Bound.COMPUTE if average(computing) > average(moving) else Bound.MEMORY,
        nanoseconds=average(list(map(max, moving, computing))),
        least_nanoseconds=average(list(map(max, warm, boosted))),
        gb_s=peaks.gb_s,
        tflops=tflops,
        basis=f"{gpu} has {' and '.join(used)} ({peaks.source}); {counted.how}{over}.",
    )
