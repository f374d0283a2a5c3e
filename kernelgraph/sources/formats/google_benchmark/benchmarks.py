"""Gathers the rows of a report, which are repetitions and aggregates, into benchmarks."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.publishing.batch import Place
from kernelgraph.catalog.runs import units
from kernelgraph.sources.building.results import Measured, deviation, nanoseconds, timed
from kernelgraph.sources.rows import Row, Text, Time, Whole

_SUFFIXES = ("mean", "median", "stddev", "cv")
_STANDARD = re.compile(rf"(.+)_({'|'.join(_SUFFIXES)})")
_ENDS_IN_ARGUMENT = re.compile(r".*/(([^/]*:)?-?[\d.]+|(manual|real|process)_time)")


class Entry(Row):
    name: Text
    run_name: Text | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    family_index: Whole | None = None
    per_family_instance_index: Whole | None = None
    iterations: Whole | None = None
    repetitions: Whole | None = None
    real_time: Time | None = None
    time_unit: str | None = None
    label: str | None = None
    error_occurred: bool | None = None
    error_message: str | None = None
    skipped: bool = False
    # These are columns of words that a program put before `name` in a CSV.
    leading: dict[str, str] = {}

    @property
    def is_complexity_fit(self) -> bool:
        return self.name.endswith(("_BigO", "_RMS")) and not (self.iterations or self.error_message)

    @property
    def is_skipped(self) -> bool:
        """The CSV has no column `skipped`. It says `false` for an error, and gives no time."""
        return self.skipped or (self.error_occurred is False and self.real_time is None)

    def nanoseconds(self, default_unit: str | None) -> float:
        unit = units.unit_token(self.time_unit or default_unit or "")
        if self.real_time is None:
            raise Invalid("real_time: required, but missing")
        if units.kind_of(unit) != "time":
            raise Invalid(f"time_unit: {quoted(unit)} is not a unit of time")
        time = units.convert(self.real_time, unit, "ns")
        if time is None or not 0 <= time < 2**53:
            raise Invalid(f"real_time: {self.real_time:g} {unit} is not a time")
        return time


@dataclass
class Benchmark:
    place: Place
    name: str
    repetitions: list[Entry] = field(default_factory=list)
    aggregates: dict[str, Entry] = field(default_factory=dict)

    @property
    def entries(self) -> list[Entry]:
        return [*self.repetitions, *self.aggregates.values()]

    def measured(self, default_unit: str | None) -> Measured:
        """Takes the harness's own aggregates, and works out those that it left out."""
        times = [each.nanoseconds(default_unit) for each in self.repetitions if not each.is_skipped]
        found = _statistics(times) | {
            name: entry.nanoseconds(default_unit)
            for name, entry in self.aggregates.items()
            if name in ("mean", "median", "stddev")
        }
        if "mean" not in found:
            raise Invalid(f"{quoted(self.name)} has neither a repetition nor a mean")
        spread = found.pop("stddev", None)
        samples = len(times) or self.aggregates["mean"].repetitions or None
        figures = timed("mean", "ns", samples, mean=found.pop("mean"), **found)
        return figures if spread is None else figures.plus(deviation(nanoseconds(spread, "ns")))


def _statistics(times: Sequence[float]) -> dict[str, float]:
    if len(times) < 2:
        return {"mean": times[0]} if times else {}
    return {
        "mean": statistics.fmean(times),
        "median": statistics.median(times),
        "stddev": statistics.stdev(times),
        "minimum": min(times),
        "maximum": max(times),
    }


def _roles(entries: Sequence[Entry]) -> Iterator[tuple[str, str | None]]:
    """Yields each entry's benchmark, and which aggregate it is, if any."""
    present = {(entry.name, entry.iterations) for entry in entries}
    last: tuple[str, int | None] | None = None
    for entry in entries:
        role: tuple[str, str] | None
        if entry.run_type and entry.run_type.lower() != "aggregate":
            role = None
        elif entry.run_name and entry.aggregate_name:
            role = entry.run_name, entry.aggregate_name.lower()
        else:
            role = _standard_aggregate(entry, present) or (last and _custom_aggregate(entry, *last))
        last = (role[0], entry.iterations) if role else None
        yield role or (entry.name, None)


def _standard_aggregate(
    entry: Entry, present: set[tuple[str, int | None]]
) -> tuple[str, str] | None:
    """A CSV or an old JSON file shows an aggregate only by its suffix, as in `BM_copy_mean`.

    A benchmark may have such a name too. But an aggregate has the same `iterations` as its
    fellows, of which one is a spread.
    """
    if not (match := _STANDARD.fullmatch(entry.name)):
        return None
    base, suffix = match.groups()
    fellows = {end for end in _SUFFIXES if (f"{base}_{end}", entry.iterations) in present}
    has_fellows = len(fellows) > 1 and not fellows.isdisjoint(("stddev", "cv"))
    is_aggregate = entry.run_type or has_fellows or _ENDS_IN_ARGUMENT.fullmatch(base)
    return (base, suffix) if is_aggregate else None


def _custom_aggregate(entry: Entry, base: str, iterations: int | None) -> tuple[str, str] | None:
    """A program's own aggregates follow the standard ones."""
    suffix = entry.name.removeprefix(f"{base}_")
    is_aggregate = suffix != entry.name and "/" not in suffix and entry.iterations == iterations
    return (base, suffix) if is_aggregate else None


def gather(rows: Sequence[tuple[Place, Entry]]) -> list[Benchmark]:
    """Aggregates end a benchmark, so a name that comes again after them is another benchmark."""
    found: list[Benchmark] = []
    latest: dict[object, Benchmark] = {}
    roles = _roles([entry for _, entry in rows])
    for (place, entry), (name, aggregate) in zip(rows, roles, strict=True):
        key = (name, entry.family_index, entry.per_family_instance_index, *entry.leading.values())
        benchmark = latest.get(key)
        if not benchmark or (aggregate or "mean") in benchmark.aggregates:
            benchmark = latest[key] = Benchmark(place, name)
            found.append(benchmark)
        if aggregate:
            benchmark.aggregates[aggregate] = entry
        else:
            benchmark.repetitions.append(entry)
    return found
