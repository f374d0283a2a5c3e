"""A run is a record, or each of its values where they belong to different shapes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.publishing.batch import Note, Place, Refusal, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU, Question
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, measured, timed
from kernelgraph.sources.files.files import File, lowered
from kernelgraph.sources.formats.pytorch_benchmark.records import Record
from kernelgraph.sources.formats.pytorch_benchmark.writers import Case, cases_of
from kernelgraph.sources.reading import Format, Found, Needs, Reading
from kernelgraph.sources.refusals import Unclear, each_entry, in_field, parsed

_FLAGS = ("accuracy", "pass")
# Any other quantity becomes a parameter, so that a compile time never ranks against a latency.
_SAID_BY_UNIT = ("latency", "time", "speedup", "throughput", "gbps", "memory_bandwidth")


@dataclass
class _Survey:
    """What one record needs to know of the others."""

    wrong: set[str] = field(default_factory=set)
    without_unit: set[str] = field(default_factory=set)
    has_unit: bool = False

    def see(self, record: Record, case: Case) -> None:
        if case.quantity in _FLAGS:
            if 0 in case.values:
                self.wrong.add(_key(record, case))
        elif case.unit:
            self.has_unit = True
        else:
            self.without_unit.add(case.quantity)


def _key(record: Record, case: Case) -> str:
    parts = (record.benchmark.name, _gpu(record), case.operation, case.implementation)
    return digests.digest_of_text(repr((parts, sorted(case.parameters.items()))))


def _parse(data: object) -> tuple[Record, list[Case] | Skipped]:
    record = validated(Record, data)
    return record, cases_of(record)


def _gpu(record: Record) -> str | None:
    """These fields also hold words such as `cuda` and `pallas`, but a model has a digit."""
    extra = record.extra_info
    names = (extra.get("arch"), extra.get("device"), *(each.gpu_info for each in record.runners))
    models = (name for name in names if isinstance(name, str) and re.search("[0-9]", name))
    return next((name for name in models if not gpus.names_no_model(name)), None)


def _environment(record: Record, reading: Reading) -> Environment:
    if not (gpu := _gpu(record) or reading.hints.gpu):
        raise Unclear(WHICH_GPU)
    cuda = record.runners[0].extra_info.get("cuda_version") if record.runners else None
    return environments.named(reading, gpu, {"cuda": str(cuda) if cuda else None})


def _measured(values: list[float], unit: str) -> Measured:
    if min(values) < 0:
        raise Invalid(f"metric.benchmark_values: {min(values):g} is below zero")
    # One value is called a median too, since runs with another statistic would rank apart.
    if len(values) == 1 or units.kind_of(unit) != "time":
        return measured(median(values), unit, "median")
    spread = {"minimum": min(values), "maximum": max(values)}
    return timed("median", unit, len(values), median=median(values), **spread)


def _run(
    survey: _Survey, place: Place, entry: tuple[Record, Case], reading: Reading
) -> Iterator[Found]:
    record, case = entry
    hints, metric = reading.hints, quoted(record.metric.name)
    if case.quantity in _FLAGS:
        yield Skipped("flags of accuracy, which are no measurements")
        return
    # One flag cannot speak for several metrics.
    if not (written := case.unit or (hints.unit if len(survey.without_unit) == 1 else None)):
        yield Skipped(f"values of {metric}, whose unit the file does not give")
        yield Note(
            f"To read a metric of {place.file} that has no unit, give its records a `metric.unit`. "
            "If only one metric lacks it, --unit will do."
        )
        return
    with in_field("metric", "unit"):
        unit = units.unit_token(written)
    if not (units.tells_direction(unit) or hints.better):
        yield Skipped(f"values of {metric}, for which only --better can say which way is better")
        return
    if not (values := [value for value in case.values if value]):
        has_failed = units.kind_of(unit) in ("time", "speedup")
        yield Skipped("values of 0 or null, which stand for no result", crashed=has_failed)
        return
    operation = builders.named_operation(case.operation)
    quantity = {"metric": None if case.quantity in _SAID_BY_UNIT else case.quantity}
    name = case.implementation or hints.implementation or hints.project or builders.UNKNOWN
    is_wrong = bool(survey.wrong) and _key(record, case) in survey.wrong
    parameters = Parameters.of(case.parameters, quantity, hints.fixed_axes)
    yield from Result(
        operation=operation,
        workload=builders.case(operation, parameters),
        protocol=builders.unspecified_protocol(hints.harness or record.benchmark.name),
        environment=_environment(record, reading),
        entrant=builders.named_entrant(cut(name), operation, hints.project),
        observed_at=record.timestamp,
        measured=_measured(values, unit),
        status=RunStatus.INCORRECT_NUMERICAL if is_wrong else RunStatus.PASSED,
    ).documents(place, reading)


def _cases(file: File) -> Iterator[tuple[Place, tuple[Record, Case]] | Refusal | Skipped]:
    for entry in parsed(file.entries(), _parse):
        if isinstance(entry, Refusal):
            yield entry
            continue
        place, (record, cases) = entry
        if isinstance(cases, Skipped):
            yield cases
        else:
            yield from ((place, (record, case)) for case in cases)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    survey = _Survey()
    for entry in _cases(file):
        if isinstance(entry, tuple):
            survey.see(*entry[1])
    if len(survey.without_unit) == 1 and not (survey.has_unit or reading.hints.unit):
        raise Unclear(Question("--unit", f"Which unit is {quoted(min(survey.without_unit))} in?"))
    yield from each_entry(_cases(file), partial(_run, survey), reading)


FORMAT = Format(
    "pytorch-benchmark",
    "the JSON of PyTorch's benchmark database, as Helion and tritonbench write it",
    lambda file: any("benchmark_values" in lowered(e.get("metric")) for e in file.first_entries()),
    _read,
    needs=Needs.ENVIRONMENTS,
    takes=("unit", "axes", "implementation", "harness"),
)
