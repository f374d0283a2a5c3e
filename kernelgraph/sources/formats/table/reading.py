"""Reads a table: a wide one has a column for each implementation, and a long one a row for each."""

from collections.abc import Iterator

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.publishing.batch import Place, Refusal
from kernelgraph.catalog.runs import units
from kernelgraph.sources.building import builders, environments, results
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.table import checks, notes
from kernelgraph.sources.formats.table.columns import Columns, Layout
from kernelgraph.sources.formats.table.headings import Column
from kernelgraph.sources.formats.table.layout import layout_of
from kernelgraph.sources.formats.table.vocabulary import FAILED
from kernelgraph.sources.reading import Format, Found, Note, Reading, Skipped
from kernelgraph.sources.refusals import all_or_refusal
from kernelgraph.sources.tables.tables import NO_VALUE, Table


class _Runs:
    """Makes the runs of one table."""

    def __init__(
        self, table: Table, layout: Layout, verdicts: list[Column], reading: Reading
    ) -> None:
        self._table, self._layout, self._reading = table, layout, reading
        hints = reading.hints
        self._protocol = builders.unspecified_protocol(hints.harness)
        self._operation = builders.hinted_operation(reading, hints.operation or "")
        self._environment = environments.named(reading, hints.gpu or "")
        self._fixed_axes = hints.fixed_axes
        self._verdicts = verdicts

    def of_cell(self, place: Place, cells: list[str], column: Column) -> Iterator[Found]:
        if any(cells[each.index].lower() in FAILED for each in self._verdicts):
            yield Skipped("rows that the table marks as failed", crashed=True)
            return
        if not cells[column.index]:
            yield Skipped("empty cells")
            return
        table, operation, project = self._table, self._operation, self._reading.hints.project
        shape = {c.name: table.axis_value(c.index, cells[c.index]) for c in self._layout.axes}
        value, name = table.number(column.index, cells[column.index]), self._name(cells, column)
        yield from results.Result(
            operation=operation,
            workload=builders.case(operation, Parameters.of(shape, self._fixed_axes)),
            protocol=self._protocol,
            environment=self._environment,
            entrant=builders.named_entrant(name, operation, project, symbol=name.casefold()),
            observed_at=None,
            measured=results.measured(value, self._unit(cells, column), builders.UNKNOWN),
        ).documents(place, self._reading)

    def _name(self, cells: list[str], column: Column) -> str:
        if names := self._layout.implementation:
            if cells[names.index].lower() in NO_VALUE:
                raise Invalid(f"{cut(names.heading)}: names no implementation")
            return cells[names.index]
        is_alone = len(self._layout.values) == 1
        return (self._reading.hints.implementation if is_alone else None) or column.name

    def _unit(self, cells: list[str], column: Column) -> str:
        of_row = cells[self._layout.unit.index] if self._layout.unit else ""
        if not (unit := column.unit or of_row or self._reading.hints.unit):
            raise Invalid("the row has no unit. Fill it in, or pass --unit")
        return units.unit_token(unit)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    table = Table.find(file)
    if table is None:
        raise Invalid("is no table: it needs a header of words, and rows of numbers below it")
    table.check_names()
    checks.require_one_header(table)
    if not reading.hints.axis_columns:
        checks.require_headings_over_words(table)
    columns = Columns(table)
    layout = layout_of(columns, reading.hints)
    # In a wide table, a row's verdict does not say which implementation failed.
    verdicts = [c for c in columns.left_out_of(layout) if c.is_verdict and layout.is_long]
    runs = _Runs(table, layout, verdicts, reading)
    yield from map(Note, notes.about_layout(table, columns, layout, reading.hints))
    for row in table.rows():
        if isinstance(row, Refusal):
            yield row
            continue
        for column in layout.values:
            yield from all_or_refusal(row[0], runs.of_cell(*row, column), is_run=True)
    yield from map(Note, notes.about_numbers(table))


FORMAT = Format(
    "table",
    "Triton's perf_report CSV, or any table with a column or a row for each implementation",
    checks.is_table,
    _read,
)
