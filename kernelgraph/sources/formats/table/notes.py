"""Tells the person who imports a table what was passed over, and what was read by a rule."""

from collections.abc import Iterator

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.sources.formats.table.columns import (
    Column,
    texts,
)
from kernelgraph.sources.formats.table.entries import Entries
from kernelgraph.sources.reading import Hints


def listed(columns: list[Column]) -> str:
    return cut(", ".join(texts(columns)), LONGEST_LABEL)


def about(entries: Entries, hints: Hints) -> Iterator[str]:
    layout, sheet = entries.layout, entries.layout.sheet
    file = sheet.file.name
    if hints.implementation and not entries.reader.named_by_flag:
        yield f"{file} names its implementations, and they keep their names."
    if hints.operation and layout.operation:
        yield f"{file} names its operations, which overrules --operation."
    left_out = [each for each in layout.free if not (each.is_nameless or each.is_heading)]
    if passed_over := [each for each in left_out if not (each in layout.labels or each.is_verdict)]:
        yield f"These columns of {file} were passed over: {listed(passed_over)}."
    if layout.labels:
        yield f"These columns of {file} are kept as labels: {listed(layout.labels)}."
    for column in layout.values:
        if hints.unit and column.unit not in (None, hints.unit):
            yield f"The column {quoted(column.text)} of {file} keeps its own unit."
    if lost := entries.without_results():
        yield (
            f"These implementations of {file} have no result in {quoted(layout.values[0].text)}: "
            f"{cut(', '.join(lost))}. If theirs is in another column, add that to --value."
        )
    if layout.has_axes and (parting := entries.parting()):
        yield (
            f"No two implementations of {file} meet, since they differ in {listed(parting)}. "
            "If that describes the kernel, leave it out of --axes."
        )
    for assumed, reading in (
        (sheet.numbers.assumed_decimals, "is read as a fraction. If it is thousands"),
        (sheet.numbers.assumed_lists, "is kept as a list. If it is one number"),
    ):
        for index, cell in assumed.items():
            place = f"In the column {quoted(sheet.header[index])} of {file}"
            yield f"{place}, {quoted(cell)} {reading}, pass --decimal-mark."
