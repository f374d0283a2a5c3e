"""KernelBench's baselines and `eval_results.json`: a run is a problem's baseline, or a sample."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from pydantic import ValidationError

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Note, Place, Refusal
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.protocol import Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.manifests.run import ReportedMeasurement
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, deviation, nanoseconds, timed
from kernelgraph.sources.files.files import File, lowered
from kernelgraph.sources.reading import Format, Found, Hints, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.rows import Number, Row, Text, Time, Whole

_LEVEL = re.compile(r"level_?([0-9]{1,9})", re.I)
_PROBLEM = re.compile(r"([0-9]{1,9})(?:_(.*?))?(?:\.py)?", re.I)


class _Stats(Row):
    """Times are in milliseconds."""

    mean: Time | None = None
    std: Time | None = None
    min: Time | None = None
    max: Time | None = None
    num_trials: Whole | None = None
    hardware: Text | None = None

    def measured(self, mean: float) -> Measured:
        figures = timed(
            "mean", "ms", self.num_trials, mean=mean, minimum=self.min, maximum=self.max
        )
        return figures if self.std is None else figures.plus(deviation(nanoseconds(self.std, "ms")))


class _Baseline(_Stats):
    mean: Time


class _Metadata(Row):
    hardware: Text | None = None
    excessive_speedup: bool = False
    compilation_error: object = None
    runtime_error: object = None
    cuda_error: object = None
    other_error: object = None
    error: object = None
    error_during_performance: object = None
    correctness_issue: object = None

    @property
    def crash(self) -> object:
        early = self.runtime_error or self.cuda_error or self.other_error or self.error
        return early or self.error_during_performance


class _Sample(Row):
    sample_id: Whole = 0
    compiled: bool
    correctness: bool
    metadata: _Metadata = _Metadata()
    runtime: Number = -1  # KernelBench writes -1 for a time that it did not measure.
    runtime_stats: _Stats = _Stats()
    ref_runtime: Number = -1

    @property
    def status(self) -> RunStatus:
        """KernelBench also calls a crash or a timeout not compiled, so the error comes first."""
        correct = self.compiled and self.correctness
        if correct and self.runtime > 0:
            return RunStatus.PASSED
        if crash := str(self.metadata.crash or "").lower():
            if "out of memory" in crash:
                return RunStatus.RESOURCE_EXCEEDED
            return RunStatus.TIMEOUT if "timed out" in crash else RunStatus.RUNTIME_ERROR
        if correct:
            return RunStatus.INCOMPLETE_EVIDENCE
        if not self.compiled:
            return RunStatus.COMPILE_ERROR
        wrong_shape = "shape mismatch" in str(self.metadata.correctness_issue).lower()
        return RunStatus.INCORRECT_SHAPE if wrong_shape else RunStatus.INCORRECT_NUMERICAL

    def measured(self) -> Measured:
        if self.runtime <= 0:
            return Measured()
        figures = self.runtime_stats.measured(self.runtime)
        if self.ref_runtime <= 0:
            return figures
        ns = nanoseconds(self.ref_runtime, "ms")
        return figures.plus(
            ReportedMeasurement(metric="reference_latency", statistic="mean", value=ns, unit="ns")
        )


@dataclass(frozen=True)
class _Outcome:
    """What a baseline and a sample have in common."""

    level: int | None
    problem: int
    title: str | None
    implementation: str
    project: str
    gpu: str | None
    status: RunStatus
    measured: Measured
    remark: object = None
    warning: str | None = None


def _baseline(level: int, key: str, data: object, hints: Hints) -> _Outcome:
    # KernelBench writes null where measuring the problem raised an error.
    stats = None if data is None else validated(_Baseline, data)
    name = hints.implementation or "PyTorch baseline"
    unnamed = (
        "A KernelBench baseline does not say whether it ran eagerly or under torch.compile. "
        "Pass --implementation to tell several apart."
    )
    return _Outcome(
        level,
        *_problem(key),
        implementation=name,
        project=hints.project or hints.implementation or "PyTorch",
        gpu=stats.hardware if stats else None,
        status=RunStatus.PASSED if stats else RunStatus.RUNTIME_ERROR,
        measured=stats.measured(stats.mean) if stats else Measured(),
        warning=None if hints.implementation else unnamed,
    )


def _sample(level: int | None, key: str, data: object, hints: Hints) -> _Outcome:
    sample = validated(_Sample, data)
    said, name = sample.metadata, hints.implementation or "KernelBench sample"
    suspect = "KernelBench flagged samples for an excessive speedup. They rank, so check them."
    flagged = said.excessive_speedup and "KernelBench flagged it for an excessive speedup."
    return _Outcome(
        level,
        *_problem(key),
        implementation=f"{name} #{sample.sample_id}" if sample.sample_id else name,
        project=hints.project or name,
        gpu=sample.runtime_stats.hardware or said.hardware,
        status=sample.status,
        measured=sample.measured(),
        remark=said.compilation_error or said.crash or said.correctness_issue or flagged,
        warning=suspect if said.excessive_speedup else None,
    )


def _problem(key: str) -> tuple[int, str | None]:
    """The number and the title in a key such as `19_ReLU.py`, or just `19`."""
    if not (found := _PROBLEM.fullmatch(key)):
        raise Invalid(f"{quoted(key)} does not begin with a problem's number")
    return int(found[1]), (found[2] or "").replace("_", " ").strip() or None


class _Entry(NamedTuple):
    """A baseline or a sample, not yet validated. Only a baseline has a level in its file."""

    level: int | None
    key: str
    data: object

    def outcome(self, hints: Hints) -> _Outcome:
        if self.level is None:
            return _sample(hints.level, self.key, self.data, hints)
        return _baseline(self.level, self.key, self.data, hints)


def _entries(place: Place, value_by_key: object) -> Iterator[tuple[Place, _Entry]]:
    if not isinstance(value_by_key, dict):
        raise Invalid("must be an object of KernelBench's levels or problems")
    for key, value in value_by_key.items():
        if (level := _LEVEL.fullmatch(str(key))) and isinstance(value, dict):
            for name, data in value.items():
                yield place.at(key, name), _Entry(int(level[1]), str(name), data)
        elif isinstance(value, list):
            for index, data in enumerate(value):
                yield place.at(key, index), _Entry(None, str(key), data)
        else:
            yield place.at(key), _Entry(None, str(key), value)


@dataclass(frozen=True)
class _Shared:
    """What a run takes from the rest of its file."""

    gpu: str | None  # for a failure that names none
    fingerprint: str


def _shared(entries: Iterable[_Entry], hints: Hints) -> _Shared:
    gpus, results = set[str | None](), []
    for entry in entries:
        with suppress(Invalid, ValidationError):  # It is refused when its run is built.
            outcome = entry.outcome(hints)
            gpus.add(outcome.gpu)
            mean = (timing := outcome.measured.timing) and timing.latency_ns.mean
            results.append(f"{outcome.problem} {outcome.status} {mean}")
    gpus.discard(None)
    if results and not gpus and not hints.gpu:
        raise Unclear(WHICH_GPU)
    fingerprint = digests.short(digests.digest_of({"results": sorted(results)}))
    return _Shared(gpus.pop() if len(gpus) == 1 else hints.gpu, f"file-{fingerprint}")


def _operation(outcome: _Outcome) -> Operation:
    """A sample does not name its problem, so the title stays out of the digest."""
    level = "" if outcome.level is None else f" level {outcome.level}"
    name = f"KernelBench{level} problem {outcome.problem}"
    plain = builders.named_operation(name)
    if not outcome.title:
        return plain
    described = builders.metadata(f"{outcome.title} ({name})", name=plain.slug)
    return Operation.of(builders.operation_manifest(described, plain.manifest.spec))


def _renumbered(operation: Operation, reading: Reading) -> Note | None:
    """Says so if the number is another problem's, and no version keeps the two apart."""
    earlier = reading.operation(operation.id) or operation
    old, new = (str(each.heading).rpartition(" (")[0] for each in (earlier, operation))
    if not (old and new) or old.casefold() == new.casefold():
        return None
    if "kernelbench" in reading.hints.software:
        return None
    return Note(
        f"The problems {quoted(old)} and {quoted(new)} have one number. The second ranks apart, "
        "from samples too. To rank each with its own samples, pass --software kernelbench=VERSION."
    )


@cache
def _protocol() -> Protocol:
    """KernelBench has several timers, and neither file says which one was used."""
    method = Method(timer=builders.UNKNOWN, primary_statistic="mean")
    spec = ProtocolSpec(harness=Harness(name="KernelBench"), measurement=method)
    return builders.protocol("KernelBench", spec)


def _run(shared: _Shared, place: Place, entry: _Entry, reading: Reading) -> Iterator[Found]:
    outcome = entry.outcome(reading.hints)
    if not (gpu := outcome.gpu or shared.gpu):
        raise Invalid("names no GPU, and its file names several. Pass --gpu to give it one")
    if outcome.warning:
        yield Note(outcome.warning)
    parameters = {}
    if outcome.level is None:
        # Every level has a problem 1, so without a level only one file's samples are comparable.
        parameters["unknown_level"] = shared.fingerprint
        yield Note(
            f"{place.file} does not say which level its problems are from, so its samples rank "
            "only against each other. Pass --level N to rank them with baselines and other files."
        )
    operation = _operation(outcome)
    if note := _renumbered(operation, reading):
        parameters["problem"] = str(outcome.title).casefold()
        yield note
    yield from Result(
        operation=operation,
        workload=builders.case(operation, Parameters.of(parameters)),
        protocol=_protocol(),
        environment=environments.named(reading, gpu),
        entrant=builders.named_entrant(outcome.implementation, operation, outcome.project),
        observed_at=None,
        measured=outcome.measured,
        status=outcome.status,
        description=str(outcome.remark or ""),
    ).documents(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    for found in file.values():
        if isinstance(found, Refusal):
            yield found
            continue
        entries = list(_entries(*found))
        shared = _shared((entry for _, entry in entries), reading.hints)
        yield from each_entry(entries, partial(_run, shared), reading)


def _recognises(file: File) -> bool:
    def fits(entry: _Entry) -> bool:
        keys = {"compiled", "correctness"} if entry.level is None else {"mean"}
        return bool(_PROBLEM.fullmatch(entry.key)) and lowered(entry.data).keys() >= keys

    entries = file.first_entries()
    return any(fits(entry) for each in entries for _, entry in _entries(file.place, each))


FORMAT = Format(
    "kernelbench",
    "KernelBench's baseline times, or its eval_results.json",
    _recognises,
    _read,
    takes=("implementation", "level"),
)
