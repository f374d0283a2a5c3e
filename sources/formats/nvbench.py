"""NVBench's JSON: a run is a measured state, by its cold GPU time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from catalog.batch import Place, Refusal
from catalog.errors import Invalid
from catalog.records import Environment, Protocol
from catalog.validation import validated
from sources import building, hardware
from sources.files import File, lowered
from sources.parameters import Parameters
from sources.reading import FlagsNeeded, Format, Found, Reading, Skipped, guarded
from sources.rows import Row, Text, Time, Whole

_TAGS = {
    "nv/cold/time/gpu/mean": "mean",
    "nv/cold/time/gpu/stdev/relative": "noise",
    "nv/cold/sample_size": "samples",
}


class _Named(Row):
    name: str
    value: Any = None


class _Summary(Row):
    tag: str
    data: list[_Named] = []


class _State(Row):
    device: Whole | None = None
    is_skipped: bool = False
    skip_reason: str = ""
    axis_values: list[_Named] = []
    summaries: list[_Summary] = []


class _Cold(Row):
    mean: Time
    noise: float | None = None  # infinite where there were too few samples
    samples: Whole | None = None


class _Benchmark(Row):
    name: Text
    states: list[Any] = []


class _Device(Row):
    id: Whole
    name: Text
    sm_version: Whole | None = None
    global_memory_size: Whole | None = None


class _Meta(Row):
    argv: list[str] = []
    version: dict[str, Any] = {}


class _Report(Row):
    meta: _Meta = _Meta()
    devices: list[_Device] = []
    benchmarks: list[_Benchmark]


@dataclass(frozen=True)
class _Setting:
    implementation: str
    protocol: Protocol
    environments: dict[int | None, Environment]


def _setting(report: _Report, reading: Reading) -> _Setting:
    hints, argv = reading.hints, report.meta.argv
    # A Windows path reads both kinds of separator.
    name = hints.implementation or (PureWindowsPath(argv[0]).name if argv else "")
    needed = {} if name else {"--implementation NAME": "the code that was measured"}
    if not report.devices and not hints.gpu:
        needed["--gpu NAME"] = "the GPU"
    if needed:
        raise FlagsNeeded(needed)
    version = lowered(lowered(report.meta.version).get("nvbench")).get("string")
    spec = {
        "harness": {"name": "NVBench", "version": version},
        "measurement": {"timer": "cuda_events", "primaryStatistic": "mean"},
        "comparability": {"family": "nvbench_cold"},
    }
    environments: dict[int | None, Environment] = {}
    for device in report.devices:
        gpu: dict[str, Any] = hardware.as_reported(device.name)
        gpu |= {"vendor": "nvidia", "memoryBytes": device.global_memory_size or None}
        if device.sm_version:
            gpu["architecture"] = f"sm_{device.sm_version // 10}"
        environments[device.id] = building.environment(reading, gpu)
    if hints.gpu:
        environments[None] = building.environment(reading, hardware.named(hints.gpu))
    return _Setting(name, building.protocol(reading, "NVBench cold GPU time", spec), environments)


def _state(
    place: Place, data: Any, benchmark: str, setting: _Setting, reading: Reading
) -> Iterator[Found]:
    state = validated(_State, data)
    figures = {
        _TAGS[summary.tag.lower()]: each.value
        for summary in state.summaries
        for each in summary.data
        if summary.tag.lower() in _TAGS and each.name.lower() == "value"
    }
    if state.is_skipped and state.skip_reason.startswith("Unexpected error"):
        yield Skipped("states that ended in an unexpected error", crashed=True)
        return
    if state.is_skipped or "mean" not in figures:
        yield Skipped("states that NVBench skipped, or that have no cold GPU time")
        return
    cold = validated(_Cold, figures)
    environment = setting.environments.get(state.device) or setting.environments.get(None)
    if environment is None:
        raise Invalid(f"device: the file lists no device {state.device}. Pass --gpu to name it")
    spec = building.measured(cold.mean, "s", "mean", cold.samples or None)
    if cold.noise is not None and 0 <= cold.noise < 1e6:
        spread = building.nanoseconds(cold.noise * cold.mean, "s")
        spec["measurements"] = [building.figure("latency", "std", spread, "ns")]
    operation = building.named_operation(reading, benchmark)
    parameters = Parameters.of(*({axis.name: axis.value} for axis in state.axis_values))
    yield from building.Result(
        operation=operation,
        workload=building.case(reading, operation, parameters),
        protocol=setting.protocol,
        environment=environment,
        entrant=building.named_implementation(reading, setting.implementation, operation),
        observed_at=None,
        spec=spec,
    ).found(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    for found in file.records():
        if isinstance(found, Refusal):
            yield found
            continue
        report = validated(_Report, found[1])
        setting = _setting(report, reading)
        for number, benchmark in enumerate(report.benchmarks):
            for index, data in enumerate(benchmark.states):
                at = found[0].at("benchmarks", number, "states", index)
                yield from guarded(
                    at, _state(at, data, benchmark.name, setting, reading), is_run=True
                )


FORMAT = Format(
    "nvbench", "NVBench's JSON", lambda file: file.has_keys("benchmarks", "devices"), _read
)
