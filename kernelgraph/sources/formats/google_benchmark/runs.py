"""Turns the benchmarks of a report into runs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import PureWindowsPath

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.publishing.batch import Note, NotRead, Place, Refusal, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU, Question
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.protocol import Comparability, Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.naming import Naming, keyed, split
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result
from kernelgraph.sources.formats.google_benchmark.benchmarks import Benchmark, Entry, gather
from kernelgraph.sources.formats.google_benchmark.names import Name
from kernelgraph.sources.reading import Found, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.rows import Row, Text, written_instant


class Context(Row):
    date: str = ""
    executable: str = ""
    # The harness names no GPU, but many programs add one of these keys. The second is ROCm's.
    gpu_name: Text | None = None
    hdp_name: Text | None = None

    @property
    def gpu(self) -> str | None:
        return self.gpu_name or self.hdp_name

    def observed_at(self) -> datetime | None:
        """Old versions wrote the date as the locale does, which may be ambiguous."""
        with suppress(Invalid):
            return written_instant(self.date)
        return None


def _protocol(clocks: list[str]) -> Protocol:
    timer = "harness_reported" if "manual_time" in clocks else "wall_clock"
    spec = ProtocolSpec(
        harness=Harness(name="Google Benchmark"),
        measurement=Method(timer=timer, primary_statistic="mean"),
        comparability=Comparability(family="_".join(["google_benchmark", *clocks])),
    )
    return builders.protocol(" ".join(["Google Benchmark", *clocks]), spec)


def _gpu(context: Context, entries: list[Entry], reading: Reading) -> str:
    """The GPU's name. Refuses the file if it needs flags, for that or for its unit."""
    gpu = reading.hints.gpu or context.gpu or ""
    questions = [] if gpu else [WHICH_GPU]
    timed = [entry for entry in entries if entry.real_time]
    if timed and not reading.hints.unit and not any(entry.time_unit for entry in timed):
        text = "Which unit is real_time in? It was ns in the versions that name none."
        questions.append(Question("--unit", text))
    if questions:
        raise Unclear(*questions)
    return gpu


def read(
    context: Context, rows: Iterable[tuple[Place, Entry] | Refusal], reading: Reading
) -> Iterator[Found]:
    entries: list[tuple[Place, Entry]] = []
    for row in rows:
        if isinstance(row, Refusal):
            yield row
        elif row[1].is_complexity_fit:
            yield NotRead("complexity fits")
        else:
            entries.append(row)
    gpu = _gpu(context, [entry for _, entry in entries], reading)
    environment, observed_at = environments.named(reading, gpu), context.observed_at()
    stated = context.gpu or ""
    if not gpus.names_no_model(stated) and gpus.identity(stated) != gpus.identity(gpu):
        yield Note(f"--gpu {quoted(gpu)} overrules {quoted(stated)} in a Google Benchmark file.")
    benchmarks = gather(entries)
    # PureWindowsPath splits at both / and \, so it serves for a file from any system.
    program = PureWindowsPath(context.executable).name
    naming = Naming(reading, program, {Name.parse(each.name).function for each in benchmarks})

    def run(place: Place, benchmark: Benchmark, reading: Reading) -> Iterator[Found]:
        if all(entry.is_skipped for entry in benchmark.entries):
            yield Skipped("benchmarks that skipped themselves")
            return
        name, first = Name.parse(benchmark.name), benchmark.entries[0]
        arguments, chosen = split(keyed([*name.arguments, *first.leading.items()]), reading.hints)
        operation = naming.operation(name.function)
        failed = next((entry for entry in benchmark.entries if entry.error_occurred), None)
        yield from Result(
            operation=operation,
            workload=builders.case(operation, Parameters.of(arguments)),
            protocol=_protocol(name.clocks),
            environment=environment,
            entrant=naming.entrant(name.function, operation, chosen),
            observed_at=observed_at,
            measured=Measured() if failed else benchmark.measured(reading.hints.unit),
            status=RunStatus.RUNTIME_ERROR if failed else RunStatus.PASSED,
            description=failed.error_message if failed else first.label,
        ).documents(place, reading)

    yield from naming.notes()
    yield from each_entry(((each.place, each) for each in benchmarks), run, reading)
