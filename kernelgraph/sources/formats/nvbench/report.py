"""NVBench's JSON. The files of 2021 have objects by name where later ones have lists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath

from pydantic import field_validator

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Place, Refusal, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.files.files import File, lowered
from kernelgraph.sources.formats.nvbench.states import SKIPPED, Figures, Mode, State
from kernelgraph.sources.reading import Format, Found, Needs, Reading
from kernelgraph.sources.refusals import Unclear, all_or_refusal
from kernelgraph.sources.rows import Row, Text, Whole

_TAGS = {
    "nv/cold/time/gpu/mean": (Mode.COLD, "mean"),
    "nv/cold/time/gpu/stdev/relative": (Mode.COLD, "noise"),
    "nv/cold/sample_size": (Mode.COLD, "samples"),
    "nv/cold/bw/global/bytes_per_second": (Mode.COLD, "bytes_per_second"),
    "nv/batch/time/gpu/mean": (Mode.BATCH, "mean"),
    "nv/batch/sample_size": (Mode.BATCH, "samples"),
    "nv/cpu_only/time/cpu/mean": (Mode.CPU_ONLY, "mean"),
    "nv/cpu_only/time/cpu/stdev/relative": (Mode.CPU_ONLY, "noise"),
    "nv/cpu_only/sample_size": (Mode.CPU_ONLY, "samples"),
    # These are the names of 2021.
    "average gpu time (cold)": (Mode.COLD, "mean"),
    "gpu relative standard deviation (cold)": (Mode.COLD, "noise"),
    "number of samples (cold)": (Mode.COLD, "samples"),
    "average global memory throughput": (Mode.COLD, "bytes_per_second"),
    "average gpu time (batch)": (Mode.BATCH, "mean"),
    "number of samples (batch)": (Mode.BATCH, "samples"),
    "average gpu time (hot)": (Mode.BATCH, "mean"),
    "number of samples (hot)": (Mode.BATCH, "samples"),
}


def _named_values(data: object) -> object:
    """Rewrites `{"N": {"value": 4}}` as `[{"name": "N", "value": 4}]`."""
    if not isinstance(data, dict):
        return data
    return [{"name": name, "value": lowered(each).get("value")} for name, each in data.items()]


class _Named(Row):
    name: str
    value: object = None


class _Summary(Row):
    tag: str
    data: list[_Named] = []


class _State(Row):
    device: Whole | None = None
    is_skipped: bool = False
    skip_reason: str = ""
    gpu_timer: Text | None = None
    axis_values: list[_Named] = []
    summaries: list[_Summary] = []

    _listed_axes = field_validator("axis_values", mode="before")(_named_values)

    @field_validator("summaries", mode="before")
    @classmethod
    def _listed_summaries(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        return [{"tag": name, "data": _named_values(each)} for name, each in data.items()]

    def timing(self) -> tuple[Mode, Figures] | None:
        found: dict[Mode, dict[str, object]] = {mode: {} for mode in Mode}
        for summary in self.summaries:
            for each in summary.data:
                if summary.tag.lower() in _TAGS and each.name.lower() == "value":
                    mode, figure = _TAGS[summary.tag.lower()]
                    found[mode][figure] = each.value
        timed = (mode for mode in Mode if "mean" in found[mode])
        return next(((mode, validated(Figures, found[mode])) for mode in timed), None)


class _Benchmark(Row):
    name: Text
    # These are parsed one by one, so that a bad state is refused alone.
    states: list[object] | dict[str, object] = []

    def keyed_states(self) -> list[tuple[int | str, object]]:
        return list(
            self.states.items() if isinstance(self.states, dict) else enumerate(self.states)
        )


class _Device(Row):
    id: Whole
    name: Text
    sm_version: Whole | None = None
    global_memory_size: Whole | None = None

    def described(self) -> environments.Device:
        return environments.Device(
            name=self.name,
            architecture=f"sm_{self.sm_version // 10}" if self.sm_version else builders.UNKNOWN,
            memory_bytes=self.global_memory_size or None,
        )


class _Meta(Row):
    argv: list[str] = []
    version: dict[str, object] = {}


class _Report(Row):
    meta: _Meta = _Meta()
    devices: list[_Device] = []
    benchmarks: list[_Benchmark]


@dataclass(frozen=True)
class _Shared:
    """What all the states of a report have in common."""

    program: str
    version: str | None
    environments: Mapping[int | None, Environment]  # by device id, with None for `--gpu`

    def environment(self, device: int | None, mode: Mode) -> Environment:
        if found := self.environments.get(device) or self.environments.get(None):
            return found
        if mode is not Mode.CPU_ONLY:
            raise Invalid(f"device: the file lists no device {device}. Pass --gpu to name it")
        # The file names no CPU, so the machine is known by its first GPU.
        return next(iter(self.environments.values()))


def _shared(report: _Report, reading: Reading) -> _Shared:
    argv, gpu = report.meta.argv, reading.hints.gpu
    if not report.devices and not gpu:
        raise Unclear(WHICH_GPU)
    by_device: dict[int | None, Environment] = {
        device.id: environments.of_device(reading, device.described()) for device in report.devices
    }
    if gpu:
        by_device[None] = environments.named(reading, gpu)
    version = lowered(lowered(report.meta.version).get("nvbench")).get("string")
    if not isinstance(version, str | None):
        raise Invalid(f"meta.version.nvbench.string: must be text, not {quoted(version)}")
    # PureWindowsPath splits at both / and \, so it serves for a file from any system.
    return _Shared(PureWindowsPath(argv[0]).name if argv else "", version, by_device)


def _state(
    place: Place, data: object, benchmark: str, shared: _Shared, reading: Reading
) -> Iterator[Found]:
    state = validated(_State, data)
    if state.is_skipped and state.skip_reason.startswith("Unexpected error"):
        yield Skipped("states that ended in an unexpected error", crashed=True)
        return
    if state.is_skipped or (timing := state.timing()) is None:
        yield SKIPPED
        return
    mode, figures = timing
    yield from State(
        benchmark=benchmark,
        axes=[(axis.name, axis.value) for axis in state.axis_values],
        environment=shared.environment(state.device, mode),
        mode=mode,
        figures=figures,
        program=shared.program,
        version=shared.version,
        gpu_timer=state.gpu_timer,
    ).documents(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    for found in file.entries():
        if isinstance(found, Refusal):
            yield found
            continue
        report = validated(_Report, found[1])
        shared = _shared(report, reading)
        for number, benchmark in enumerate(report.benchmarks):
            for key, data in benchmark.keyed_states():
                at = found[0].at("benchmarks", number, "states", key)
                yield from all_or_refusal(
                    at, _state(at, data, benchmark.name, shared, reading), is_run=True
                )


FORMAT = Format(
    "nvbench",
    "NVBench's JSON",
    lambda file: file.has_keys("benchmarks", "devices"),
    _read,
    needs=Needs.ENVIRONMENTS,
    takes=("implementation", "implementation_column"),
)
