"""Turns the kernels of any profiler's report into runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from kernelgraph.catalog.common.digests import digest_of_text, short
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.publishing.batch import Note, Place, Refusal, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs.manifests.protocol import Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.long_names import short_name
from kernelgraph.sources.building.naming import Naming
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Result
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.profilers import reports
from kernelgraph.sources.formats.profilers.kernels import Kernel, Times
from kernelgraph.sources.formats.profilers.rows import Row
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear, each_entry

NO_KERNEL = Skipped("rows that time no kernel, such as API calls, copies, ranges and totals")
_TOTALS = ("total", "totals", "grand total")
_BYTES_A_KERNEL, _BYTES_A_SUMMARY, _BYTES_A_LAUNCH = 1500, 400, 40


@dataclass
class Calls:
    """What a profile says of one kernel."""

    place: Place
    # Two reports of one profile may repeat a row, and it counts once.
    summaries: set[Times] = field(default_factory=set)
    # A launch may have its duration under two metrics, so each metric has a list.
    launches: dict[str, list[float]] = field(default_factory=dict)

    def times(self, name: str) -> Times:
        if (count := len(self.summaries) + bool(self.launches)) > 1:
            raise Invalid(
                f"{quoted(name)} has {count} rows that differ. If a column tells them apart, name "
                "it with --axes. Otherwise import each profile apart, as CSV with whole names"
            )
        if self.summaries:
            return next(iter(self.summaries))
        return Times.of_launches(max(self.launches.values(), key=len))


@dataclass
class Profile:
    """The kernels of one file, gathered before any becomes a run."""

    file: File
    kernels: dict[Kernel, Calls] = field(default_factory=dict)
    capabilities: set[str] = field(default_factory=set)  # of the devices that have no name
    _size: int = 0

    def add_summary(self, place: Place, kernel: Kernel, times: Times) -> None:
        self._calls(place, kernel, _BYTES_A_SUMMARY).summaries.add(times)

    def add_launch(self, place: Place, kernel: Kernel, metric: str, time: float) -> None:
        self._calls(place, kernel, _BYTES_A_LAUNCH).launches.setdefault(metric, []).append(time)

    def _calls(self, place: Place, kernel: Kernel, size: int) -> Calls:
        if kernel not in self.kernels:
            self.kernels[kernel] = Calls(place)
            size += _BYTES_A_KERNEL + len(repr(kernel))
        self._size += size
        self.file.limits.check_memory(self._size, "kernels")
        return self.kernels[kernel]


class Profiler(NamedTuple):
    signs: reports.Signs
    # This adds a row to the profile, or says why the row is passed over.
    add: Callable[[Profile, Place, Row], Skipped | None]
    command: str  # It writes the report that we read.

    def format(self, name: str, description: str) -> Format:
        return Format(
            name,
            description,
            lambda file: reports.has_report(file, self.signs),
            self._read,
            takes=("operation", "implementation", "axes", "unit"),
            is_table_with=("value", "columns"),
        )

    def _read(self, file: File, reading: Reading) -> Iterator[Found]:
        profile, is_refused = Profile(file), False

        def add(place: Place, row: Row, _: Reading) -> Iterator[Found]:
            is_total = any(cell.lower() in _TOTALS for cell in (row.cells[0], row.text("name")))
            if skipped := NO_KERNEL if is_total else self.add(profile, place, row):
                yield skipped

        for found in each_entry(reports.rows(file, self.signs, reading.hints), add, reading):
            is_refused |= isinstance(found, Refusal)
            yield found
        if profile.kernels:
            yield from _runs(profile, reading)
        elif not is_refused:
            raise Invalid(
                f"is not the profiler's report of kernels' times. Write that with {self.command}"
            )


@cache
def _protocol(harness: str, statistic: str) -> Protocol:
    method = Method(timer="profiler", primary_statistic=statistic)
    return builders.protocol(
        harness, ProtocolSpec(harness=Harness(name=harness), measurement=method)
    )


def _slug(name: str) -> str:
    """A slug has no punctuation, so only a hash parts `fill<int>` from `fill<int*>`."""
    if re.fullmatch(r"\w{1,100}", name, re.ASCII):
        return slugify(name)
    return f"{slugify(short_name(name), limit=60)}-{short(digest_of_text(name))}"


def _runs(profile: Profile, reading: Reading) -> Iterator[Found]:
    hints, file = reading.hints, profile.file.name
    if len(profile.capabilities) > 1:
        raise Invalid(
            "has launches on GPUs of different kinds, and names none. Write it with --page raw "
            "and --set basic, which names them, or profile one at a time with --devices"
        )
    if not (hints.gpu or all(kernel.gpu for kernel in profile.kernels)):
        raise Unclear(WHICH_GPU)
    launches = {(each.name, each.axes, each.grid, each.block) for each in profile.kernels}
    shapes = Counter((name, axes) for name, axes, grid, _ in launches if grid)
    naming = Naming(reading, None, {kernel.name for kernel in profile.kernels})
    yield from naming.notes()
    if any(count > 1 for count in shapes.values()):
        yield Note(
            f"{file} launches a kernel with several grids or blocks. Those may do different work, "
            "so each is a case of its own."
        )
    found = {name for kernel in profile.kernels for name, _ in kernel.axes}
    if missing := [name for name in hints.axis_columns if name not in found]:
        yield Note(f"{file} has no column {quoted(missing[0])} for --axes. Give it a value with =.")
    # A summary by grid and block says more than the plain one, which may stand beside it.
    entries = (
        (calls.place, kernel)
        for kernel, calls in profile.kernels.items()
        if kernel.grid or not shapes[kernel.name, kernel.axes]
    )

    def run(place: Place, kernel: Kernel, reading: Reading) -> Iterator[Found]:
        name = short_name(kernel.name)
        times, operation = (
            profile.kernels[kernel].times(name),
            naming.operation(name, _slug(kernel.name)),
        )
        launch = {"grid": kernel.grid or None, "block": kernel.block or None}
        # The launch is all that shows how much work was done, until a flag says what the work is.
        is_stated = hints.operation or hints.fixed_axes or kernel.axes
        shape = {} if is_stated and shapes[kernel.name, kernel.axes] == 1 else launch
        yield from Result(
            operation=operation,
            workload=builders.case(
                operation, Parameters.of(hints.fixed_axes, dict(kernel.axes), shape)
            ),
            protocol=_protocol(kernel.harness, times.statistic),
            environment=environments.named(reading, kernel.gpu or hints.gpu or ""),
            entrant=naming.entrant(name, operation, None),
            observed_at=None,
            measured=times.measured(),
            description=kernel.name,
            labels=launch | {"device": kernel.device or None},
        ).documents(place, reading)

    yield from each_entry(entries, run, reading)
