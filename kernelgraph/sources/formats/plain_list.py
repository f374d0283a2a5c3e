"""A JSON list of `{name, value, unit}`, which is github-action-benchmark's custom format."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated

from pydantic import BeforeValidator, Field

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.hardware.work import BYTES_LABEL, FLOPS_LABEL
from kernelgraph.catalog.publishing.batch import Item, Note, Place
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.manifests.run import ReportedMeasurement
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, measured
from kernelgraph.sources.files.files import File, lowered
from kernelgraph.sources.formats.aggregates import without_aggregates
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear, each_entry, in_field
from kernelgraph.sources.rows import Number, Row, Text

_SPELLINGS = {"nsec": "ns", "kilobytes": "kB", "megabytes": "MB", "gigabytes": "GB"}
_PER_CALL = re.compile(r"(.+?) ?(?:/|\bper\b) ?(?:iter|iteration|op|call)", re.IGNORECASE)
_RANGE = re.compile(
    r"(?:(?P<deviation>std ?(?:dev)?|stdev) ?[:=]?|±|\+/?-)? ?"
    r"(?P<number>(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:e[-+]?[0-9]{1,2})?)"
    r" ?(?P<unit>%|[^\W\d][\w/]{0,30})?",
    re.IGNORECASE,
)


_Count = Annotated[Number, Field(ge=0, lt=1e30)]
_Better = Annotated[Direction, Field(strict=False), BeforeValidator(lambda way: str(way).lower())]


class Entry(Row):
    name: Text
    value: Number
    unit: Text | None = None
    better: _Better | None = None
    parameters: dict[str, object] = {}
    implementation: Text | None = None
    range: object = None
    extra: object = None
    flops: _Count | None = None
    bytes: _Count | None = None


_FIELDS = frozenset(Entry.model_fields)


def result_of(entry: Entry, reading: Reading) -> Result:
    """The run that an entry stands for, whichever file holds the entry."""
    hints = reading.hints
    operation = _operation(entry.name, reading)
    name = entry.implementation or hints.implementation or hints.project or builders.UNKNOWN
    with in_field("unit"):
        unit = _unit(entry.unit or hints.unit or "")
    if (
        entry.better
        and units.tells_direction(unit)
        and entry.better is not units.direction_of(unit)
    ):
        raise Invalid(
            f"better: is {entry.better}, but for {units.symbol_of(unit)} it is always "
            f"{units.direction_of(unit)}",
            field=["better"],
        )
    with in_field("parameters"):
        parameters = Parameters.of(entry.parameters, hints.fixed_axes)
    with in_field("value"):
        figures = measured(entry.value, unit, builders.UNKNOWN)
    spread = _text(entry.range)
    return Result(
        operation=operation,
        workload=builders.case(operation, parameters),
        protocol=builders.unspecified_protocol(hints.harness),
        environment=environments.named(reading, hints.gpu or ""),
        entrant=builders.named_entrant(name, operation, hints.project, symbol=name.casefold()),
        observed_at=None,
        measured=_with_range(figures, spread or "", entry.value, unit),
        better=entry.better,
        description=_text(entry.extra),
        labels={
            "range": spread and spread[:200],
            FLOPS_LABEL: units.format_number(entry.flops) if entry.flops else None,
            BYTES_LABEL: units.format_number(entry.bytes) if entry.bytes else None,
        },
    )


def _text(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def _operation(name: str, reading: Reading) -> Operation:
    """A stored operation must have this very name: `a+b` has the slug `a-b`, but is not `a-b`."""
    own, found = builders.named_operation(name), reading.operation(name)
    if found is None or name not in (found.id, found.slug, *found.aliases):
        return own
    only_slugs_agree = (
        found.only_name not in (None, name) and slugify(found.only_name or "") == name
    )
    return own if only_slugs_agree else found


@lru_cache(64)
def _unit(text: str) -> str:
    """`ns/iter` is a time and `B/op` a size, like any other of one call."""
    if not text:
        raise Invalid("required, but missing. Or pass --unit")
    if per_call := _PER_CALL.fullmatch(text):
        unit = _token(per_call[1])
        if units.kind_of(unit) in ("time", "size"):
            return unit
    return _token(text)


def _token(text: str) -> str:
    # A rate may count something of two words, as in `M rows/s`.
    return units.unit_token(_SPELLINGS.get(text.lower()) or re.sub(r" (?=\w+/)", "_", text))


def _with_range(figures: Measured, text: str, value: float, unit: str) -> Measured:
    """After a `±`, tools write a deviation, an interval or the whole span. So it stays a range."""
    match = _RANGE.fullmatch(" ".join(text.split()))
    # For pytest-benchmark, the action puts a deviation in seconds beside iterations per second.
    if match is None or (match["deviation"] and unit == "iter_s"):
        return figures
    width = _width(float(match["number"]), match["unit"], value, unit)
    statistic = "std" if match["deviation"] else "range"
    if width is None:
        return figures
    if (ns := units.convert(width, unit, "ns")) is None:
        return figures.plus(measured(width, unit, statistic).measurements[0])
    return figures.plus(
        ReportedMeasurement(metric="latency", statistic=statistic, value=ns, unit="ns")
    )


def _width(number: float, written_unit: str | None, value: float, unit: str) -> float | None:
    """A range in the value's unit, or None if its own unit does not convert to that."""
    if written_unit == "%":
        # Beside a value in percent, it may be a share of the value or a number of points.
        return None if unit.startswith("percent") else abs(value) * number / 100
    try:
        return units.convert(number, _unit(written_unit), unit) if written_unit else number
    except Invalid:
        return None


def _entry(place: Place, data: object, reading: Reading) -> Iterator[Found]:
    result = result_of(validated(Entry, data), reading)
    yield from doubts(place, data, result, reading)
    yield from result.documents(place, reading)


def doubts(place: Place, data: object, result: Result, reading: Reading) -> Iterator[Note]:
    for field in sorted(lowered(data).keys() - _FIELDS)[:10]:
        yield Note(
            f"The field {quoted(field)} of {place.file} is not read. If it tells cases apart, "
            "move it into `parameters`, or they will rank together."
        )
    similar = reading.operation(result.operation.slug)
    if similar and similar.id != result.operation.id:
        name = str(result.operation.heading)
        yield Note(
            f"{quoted(name)} ranks apart from another operation with the slug "
            f"{similar.slug}. To rank with that one, use its name or its digest, {similar.id}."
        )


def check_flags(file: File, reading: Reading) -> Iterator[Note]:
    if not reading.hints.gpu:
        raise Unclear(WHICH_GPU)
    if reading.hints.operation:
        yield Note(f"The entries of {file.name} name their operations, and keep their names.")


def _read(file: File, reading: Reading) -> Iterator[Found]:
    yield from check_flags(file, reading)
    seen = set()
    for found in each_entry(without_aggregates(file.entries()), _entry, reading):
        if isinstance(found, Item) and isinstance(run := found.document, Run):
            if (run.group, run.implementation) in seen:
                yield Note(
                    f"Some entries of {file.name} measure one implementation on one case, and so "
                    "rank together. If their cases differ, say how in `parameters`."
                )
            seen.add((run.group, run.implementation))
        yield found


FORMAT = Format(
    "list",
    "a JSON list of {name, value, unit}, as github-action-benchmark takes",
    lambda file: file.has_keys("name", "value", "unit"),
    _read,
)
