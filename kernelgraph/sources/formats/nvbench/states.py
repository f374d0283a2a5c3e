"""One state of an NVBench benchmark, and the run that it becomes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.hardware.work import BYTES_LABEL
from kernelgraph.catalog.publishing.batch import Place, Skipped
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.manifests.protocol import Comparability, Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.names import token
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders
from kernelgraph.sources.building.naming import NO_PROGRAM, keyed, split
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, deviation, measured, nanoseconds
from kernelgraph.sources.reading import Found, Reading
from kernelgraph.sources.rows import Row, Time, Whole

SKIPPED = Skipped("states that NVBench skipped, or that have no time")


class Mode(Enum):
    """A way of timing a state. Its run has the first of these that it was timed in."""

    COLD = "cold GPU time"
    BATCH = "batch GPU time"
    CPU_ONLY = "CPU-only time"


class Figures(Row):
    mean: Time
    noise: float | None = None  # infinite where there were too few samples
    samples: Whole | None = None
    bytes_per_second: float | None = None  # of the bytes that the benchmark says it moves

    def labels(self) -> dict[str, str]:
        moved = (self.bytes_per_second or 0) * self.mean
        return {BYTES_LABEL: str(round(moved))} if 1 <= moved < 1e30 else {}

    def measured(self) -> Measured:
        figures = measured(self.mean, "s", "mean", self.samples or None)
        if self.noise is not None and 0 <= self.noise < 1e6:
            return figures.plus(deviation(nanoseconds(self.noise * self.mean, "s")))
        return figures


@dataclass(frozen=True, kw_only=True)
class State:
    benchmark: str
    axes: Sequence[tuple[str, object]]
    environment: Environment
    mode: Mode
    figures: Figures
    program: str | None = None
    version: str | None = None
    gpu_timer: str | None = None

    def protocol(self) -> Protocol:
        on_gpu = token(self.gpu_timer or "cuda_events")
        timer = "wall_clock" if self.mode is Mode.CPU_ONLY else on_gpu
        spec = ProtocolSpec(
            harness=Harness(name="NVBench", version=self.version),
            measurement=Method(timer=timer, primary_statistic="mean"),
            comparability=Comparability(family=f"nvbench_{self.mode.name.lower()}"),
        )
        return builders.protocol(f"NVBench {self.mode.value}", spec)

    def _split(self, reading: Reading) -> tuple[Iterable[tuple[str, object]], str | None]:
        if not reading.hints.implementation_column:
            return self.axes, None
        rest, chosen = split(keyed(self.axes), reading.hints)
        return rest.items(), cut(chosen or "")

    def documents(self, place: Place, reading: Reading) -> Iterator[Found]:
        axes, chosen = self._split(reading)
        name = chosen or reading.hints.implementation or self.program
        if not name:
            yield NO_PROGRAM
        operation = builders.named_operation(self.benchmark)
        yield from Result(
            operation=operation,
            workload=builders.case(
                operation, Parameters.of(*({key: value} for key, value in axes))
            ),
            protocol=self.protocol(),
            environment=self.environment,
            entrant=builders.named_entrant(
                name or cut(self.benchmark), operation, reading.hints.project
            ),
            observed_at=None,
            measured=self.figures.measured(),
            labels=self.figures.labels(),
        ).documents(place, reading)
