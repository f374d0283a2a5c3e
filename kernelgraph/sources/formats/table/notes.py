"""Tells the person who imports a table what was passed over, and what was read by a rule."""

from collections.abc import Iterator

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.sources.formats.table.columns import Columns, Layout
from kernelgraph.sources.formats.table.patterns import count_cases
from kernelgraph.sources.reading import Hints
from kernelgraph.sources.tables.tables import Table


def about_layout(table: Table, columns: Columns, layout: Layout, hints: Hints) -> Iterator[str]:
    file = table.file.name
    if hints.implementation and (layout.implementation or len(layout.values) > 1):
        yield f"{file} names its implementations, and they keep their names."
    if left_out := columns.left_out_of(layout):
        listed = cut(", ".join(each.heading for each in left_out), LONGEST_LABEL)
        if hints.columns or hints.value:
            yield f"These columns of {file} were passed over: {listed}."
        else:
            yield (
                f"These columns of {file} were passed over, as ratios, errors or other metrics: "
                f"{listed}. To read one as an implementation, name them all with --columns."
            )
    for column in layout.values:
        if hints.unit and column.unit not in (None, hints.unit):
            yield f"The column {quoted(column.heading)} of {file} keeps the unit in its heading."
    keys = [each.index for each in (*layout.axes, layout.implementation, layout.unit) if each]
    if count_cases(table, keys) < len(table.first_rows):
        yield (
            f"Several rows of {file} have the same axes, so they rank together. If another column "
            "tells them apart, add it to --axes."
        )


def about_numbers(table: Table) -> Iterator[str]:
    def cell_of(column: int, cell: str) -> str:
        return f"In the column {quoted(table.header[column])} of {table.file.name}, {quoted(cell)}"

    for found in table.numbers.assumed_decimals.items():
        yield f"{cell_of(*found)} is read as a fraction. If it is thousands, pass --decimal-mark."
    for found in table.numbers.assumed_lists.items():
        yield f"{cell_of(*found)} is kept as a list. If it is one number, pass --decimal-mark."
