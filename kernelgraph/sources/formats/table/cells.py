"""Reads one result from a row: its case, its implementation, its value and its unit."""

from typing import NamedTuple

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.publishing.batch import Skipped
from kernelgraph.catalog.runs import units
from kernelgraph.sources.building.long_names import short_name
from kernelgraph.sources.formats.table import amounts, verdicts
from kernelgraph.sources.formats.table.columns import Column
from kernelgraph.sources.formats.table.headings import heading_of
from kernelgraph.sources.formats.table.meaning import parts
from kernelgraph.sources.formats.table.meaning.layout import Layout
from kernelgraph.sources.formats.table.wording import (
    gpu_in,
)
from kernelgraph.sources.reading import Hints
from kernelgraph.sources.tables.tables import NO_VALUE


class Case(NamedTuple):
    operation: str
    gpu: str
    axes: tuple[str, ...]
    parts: tuple[tuple[str, str], ...]  # the axes that `--parts` has found in a name
    kind: str  # of its unit


class Cell(NamedTuple):
    case: Case
    name: str
    value: float
    unit: str


class CellReader:
    def __init__(self, layout: Layout, hints: Hints) -> None:
        self._layout, self._hints = layout, hints
        rivals = {(each.heading.name.casefold(), each.quantity) for each in layout.values}
        if len(rivals) < len(layout.values):
            raise Invalid("has two columns for one implementation. Pick one with --columns")
        self._verdicts = {column: _verdicts_on(column, layout) for column in layout.values}
        self._has_metrics = layout.unit and not all(map(amounts.unit_alone, layout.unit.sample))
        self._pattern = parts.pattern_of(hints.parts)
        # Several columns of numbers, such as a block's sides, name no kernel but only its tuning.
        names = layout.names
        is_named = layout.is_long and bool(names) and (names[0].has_words or len(names) == 1)
        self._kernel = names[0] if is_named else None
        self._tuning = names[1:] if is_named else names
        nameless = [each for each in layout.values if not each.is_named]
        alone = layout.values if len(layout.values) == 1 else nameless
        # This is the column whose results `--implementation` names, if there is one.
        self.named_by_flag = alone[0] if len(alone) == 1 and not is_named else None

    def read(self, cells: list[str], rival: Column) -> Cell | Skipped:
        layout, hints = self._layout, self._hints
        column = self._filled(cells, rival)
        text = cells[column.index]
        has_failed = any(cells[c.index] in (c.failures or ()) for c in self._verdicts[rival])
        if has_failed or amounts.has_failed(text):
            return Skipped("rows that the table marks as failed", crashed=True)
        if amounts.is_missing(text):
            return Skipped("empty cells")
        metric = heading_of(cells[layout.unit.index]) if layout.unit else None
        if metric and (metric.is_derived or metric.is_secondary) and self._has_metrics:
            return Skipped("rows of ratios, errors or other metrics")

        amount = amounts.amount_of(text) or amounts.Amount(text, None)
        value = layout.sheet.number(column.index, amount.number)
        of_row = metric and (metric.unit or metric.text)
        if not (written := amount.unit or column.heading.unit or of_row or hints.unit):
            raise Invalid("the row has no unit. Fill it in, or pass --unit")
        unit = units.unit_token(written)

        held = parts.split(self._pattern, self._name(cells, rival))
        name = self._with_tuning(held.pop(parts.IMPLEMENTATION), cells)
        operation = held.pop(parts.OPERATION, None) or _named(layout.operation, cells, "operation")
        if not (operation := operation or hints.operation):
            raise Invalid(f"{quoted(name)} has no operation where --parts says. Pass --operation")
        axes = tuple(self._axis(cells, each) for each in layout.axes)
        case = Case(operation, self._gpu(cells), axes, tuple(held.items()), units.kind_of(unit))
        return Cell(case, name, value, unit)

    def _filled(self, cells: list[str], rival: Column) -> Column:
        """A failure counts as filled, so that no other column stands in for it."""
        for column in (rival, *self._layout.other_values):
            if amounts.has_failed(text := cells[column.index]) or not amounts.is_missing(text):
                return column
        return rival

    def _axis(self, cells: list[str], column: Column) -> str:
        """Where a table has several operations, one may well lack another's axis."""
        if self._layout.operation and not cells[column.index]:
            return ""
        return self._layout.sheet.axis_value(column.index, cells[column.index])

    def _gpu(self, cells: list[str]) -> str:
        column = self._layout.gpu
        if column is None or (not (cell := cells[column.index]) and self._hints.gpu):
            return self._hints.gpu or ""
        return (column.is_heading and gpu_in(cell)) or _named(column, cells, "GPU") or ""

    def _name(self, cells: list[str], rival: Column) -> str:
        if self._kernel:
            return _named(self._kernel, cells, "implementation") or ""
        given = self._hints.implementation if rival == self.named_by_flag else None
        return given or ("" if self._layout.is_long and self._tuning else rival.heading.name)

    def _with_tuning(self, name: str, cells: list[str]) -> str:
        stated = (each for each in self._tuning if not amounts.is_missing(cells[each.index]))
        tuning = ", ".join(f"{each.heading.name}={cells[each.index]}" for each in stated)
        if not (name or tuning):
            raise Invalid("the row names no implementation")
        return short_name(f"{name} ({tuning})" if name and tuning else name or tuning)


def _verdicts_on(value: Column, layout: Layout) -> list[Column]:
    """In a wide table, a verdict whose heading names a rival is on that one alone."""

    def fit(verdict: Column, rival: Column) -> float:
        subject, words = verdicts.subject_of(verdict.heading), set(rival.heading.words)
        return len(subject & words) / len(subject | words) if subject and layout.is_wide else 0

    return [
        each
        for each in layout.free
        if each.is_verdict and fit(each, value) == max(fit(each, c) for c in layout.values)
    ]


def _named(column: Column | None, cells: list[str], what: str) -> str | None:
    if column and cells[column.index].lower() in NO_VALUE:
        raise Invalid(f"{cut(column.text)}: names no {what}")
    return cells[column.index] if column else None
