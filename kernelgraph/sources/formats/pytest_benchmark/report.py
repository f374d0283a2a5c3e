"""Reads pytest-benchmark's report."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from pydantic import Field

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Place, Refusal
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs.manifests.protocol import Comparability, Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.names import token
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.naming import NAMING_FLAGS, Naming, keyed, split
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, deviation, nanoseconds, timed
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.pytest_benchmark import params
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear, each_entry, parsed
from kernelgraph.sources.rows import Instant, Row, Text, Time, Whole


class _Stats(Row):
    mean: Time
    median: Time | None = None
    min: Time | None = None
    max: Time | None = None
    stddev: Time | None = None
    rounds: Whole | None = None

    def measured(self) -> Measured:
        times = {"mean": self.mean, "median": self.median, "minimum": self.min, "maximum": self.max}
        figures = timed("mean", "s", self.rounds or None, **times)
        # One round has no deviation, though the harness writes 0.
        if self.stddev is None or self.rounds == 1:
            return figures
        return figures.plus(deviation(nanoseconds(self.stddev, "s")))


class _Options(Row):
    timer: Text = builders.UNKNOWN

    def protocol(self) -> Protocol:
        spec = ProtocolSpec(
            harness=Harness(name="pytest-benchmark"),
            measurement=Method(timer=token(self.timer), primary_statistic="mean"),
            comparability=Comparability(family="pytest_benchmark"),
        )
        return builders.protocol("pytest-benchmark", spec)


class _Test(Row):
    name: Text
    fullname: Text | None = None
    params: dict[str, object] = {}
    options: _Options = _Options()
    stats: _Stats

    @property
    def id(self) -> str:
        """What stands in brackets in `test_sum[shape0-numpy]`."""
        return (self.fullname or self.name).split("::", 1)[-1].partition("[")[2].removesuffix("]")

    @property
    def function(self) -> str:
        """Its module, class and name, such as `tests/test_array.py::TestSum::test_sum`."""
        return (self.fullname or self.name).removesuffix(f"[{self.id}]")

    @property
    def short_name(self) -> str:
        """Its function, without the module's folders and extension."""
        return self.function.rpartition("/")[2].replace(".py::", "::")

    @cached_property
    def arguments(self) -> dict[str, object]:
        return params.arguments(self.params, self.id)

    def id_of(self, arguments: Collection[str]) -> str:
        """The id without the part of a param that names the implementation."""
        parts = zip(self.arguments, params.ids(self.params, self.id), strict=False)
        return "-".join(part for name, part in parts if name in arguments)

    @property
    def appearance(self) -> tuple[str, str]:
        return self.function, repr(self.arguments)


class _Commit(Row):
    project: str | None = None


class _Report(Row):
    commit_info: _Commit = _Commit()
    datetime: Instant | None = None
    # These are parsed one by one, so that a bad test is refused alone.
    benchmarks: list[object] = Field(min_length=1)


def _runs(place: Place, report: _Report, reading: Reading) -> Iterator[Found]:
    if not reading.hints.gpu:
        raise Unclear(WHICH_GPU)
    environment = environments.named(reading, reading.hints.gpu)
    rows = ((place.at("benchmarks", n), row) for n, row in enumerate(report.benchmarks))
    found = list(parsed(rows, lambda row: validated(_Test, row)))
    tests = [each[1] for each in found if not isinstance(each, Refusal)]
    naming = Naming(reading, report.commit_info.project, {test.function for test in tests})
    ids = defaultdict(set)
    for test in tests:
        ids[test.appearance].add(test.id)

    def run(place: Place, test: _Test, reading: Reading) -> Iterator[Found]:
        arguments, chosen = split(test.arguments, reading.hints)
        # Different values can print alike, and then only the id differs.
        if len(ids[test.appearance]) > 1:
            arguments = keyed([*arguments.items(), ("id", test.id_of(arguments))])
        operation = naming.operation(test.function, slugify(test.short_name))
        yield from Result(
            operation=operation,
            workload=builders.case(operation, Parameters.of(arguments)),
            protocol=test.options.protocol(),
            environment=environment,
            entrant=naming.entrant(test.short_name, operation, chosen),
            observed_at=report.datetime,
            measured=test.stats.measured(),
        ).documents(place, reading)

    yield from naming.notes()
    yield from each_entry(found, run, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    for found in file.entries():
        if isinstance(found, Refusal):
            yield found
        else:
            yield from _runs(found[0], validated(_Report, found[1]), reading)


def _recognises(file: File) -> bool:
    rows = file.first_entries("benchmarks") if file.has_keys("benchmarks") else []
    is_test = (row.keys() >= {"fullname", "stats"} for row in rows)
    return file.has_keys("benchmarks", "machine_info") or any(is_test)


FORMAT = Format(
    "pytest-benchmark", "pytest-benchmark's JSON", _recognises, _read, takes=NAMING_FLAGS
)
