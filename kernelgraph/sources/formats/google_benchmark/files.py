"""Reads the rows and the context of Google Benchmark's JSON and CSV."""

from collections.abc import Iterator
from itertools import islice

from pydantic import Field

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Refusal
from kernelgraph.sources.building.naming import NAMING_FLAGS
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.google_benchmark import runs
from kernelgraph.sources.formats.google_benchmark.benchmarks import Entry
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import parsed
from kernelgraph.sources.rows import Row
from kernelgraph.sources.tables.tables import Table

_REQUIRED = ("name", "iterations", "real_time", "cpu_time")
_WORDS = ("name", "time_unit", "label", "error_occurred", "error_message")
_NUMBERS = ("iterations", "real_time")
# A coefficient of variation is `nan` where the mean is 0.
_NO_NUMBER = ("", "nan", "-nan")


class _Report(Row):
    context: runs.Context = runs.Context()
    # These are parsed one by one, so that a bad row is refused alone.
    benchmarks: list[object] = Field(min_length=1)


def _read_json(file: File, reading: Reading) -> Iterator[Found]:
    for found in file.entries():
        if isinstance(found, Refusal):
            yield found
            continue
        place, report = found[0], validated(_Report, found[1])
        rows = ((place.at("benchmarks", n), row) for n, row in enumerate(report.benchmarks))
        entries = parsed(rows, lambda row: validated(Entry, row))
        yield from runs.read(report.context, entries, reading)


def _preamble(file: File) -> runs.Context:
    """Above the header, the harness writes the date and then `Running ./program`."""
    date = ""
    for _, line in islice(file.lines(), 20):
        text = line.strip(' \t",;')
        if text.startswith("Running "):
            return runs.Context(date=date, executable=text.removeprefix("Running "))
        date = text or date
    return runs.Context()


def _read_csv(file: File, reading: Reading) -> Iterator[Found]:
    table = Table.headed(file, *_REQUIRED)
    if table is None:
        raise Invalid(f"is not Google Benchmark's CSV: it needs the columns {', '.join(_REQUIRED)}")
    words = {name: i for name in _WORDS if (i := table.index(name)) is not None}
    numbers = {name: i for name in _NUMBERS if (i := table.index(name)) is not None}
    others = (
        set(range(words["name"])) - table.numeric_columns - {*words.values(), *numbers.values()}
    )
    leading = {table.header[i]: i for i in sorted(others) if table.header[i]}

    def entry(cells: list[str]) -> Entry:
        found: dict[str, object] = {name: cells[i] for name, i in words.items()}
        filled = {name: i for name, i in numbers.items() if cells[i] not in _NO_NUMBER}
        found |= {name: table.number(i, cells[i]) for name, i in filled.items()}
        found["leading"] = {name: cells[i] for name, i in leading.items()}
        return validated(Entry, found)

    # The row of an error or a skip ends at its message, without cells for the counters.
    rows = table.rows(may_end_at=table.index("error_message"))
    if not (entries := list(parsed(rows, entry))):
        raise Invalid("has a header, but no rows")
    yield from runs.read(_preamble(file), entries, reading)


def _is_json(file: File) -> bool:
    rows = file.first_entries("benchmarks") if file.has_keys("benchmarks") else []
    if rows:
        return any("real_time" in row for row in rows)
    return file.has_keys("benchmarks", "context")


_TAKES = (*NAMING_FLAGS, "unit")
JSON = Format("google-benchmark", "Google Benchmark's JSON", _is_json, _read_json, takes=_TAKES)
CSV = Format(
    "google-benchmark-csv",
    "Google Benchmark's CSV",
    lambda file: Table.headed(file, *_REQUIRED) is not None,
    _read_csv,
    takes=_TAKES,
)
