"""Judges a table's columns by their headings and cells: which are shapes, and which kernels."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.sources.formats.table import patterns
from kernelgraph.sources.formats.table.headings import Column, column_of
from kernelgraph.sources.rows import tidied
from kernelgraph.sources.tables import numbers
from kernelgraph.sources.tables.tables import FAILURES, Table

_BETWEEN_OPERANDS = re.compile(r"[/÷]|\s-\s|[\s_](?:over|minus)[\s_]", re.IGNORECASE)
_BOUND = re.compile(r"(.+)-(min|max)", re.IGNORECASE)  # Triton adds these beside a column.


@dataclass(frozen=True)
class Layout:
    axes: list[Column]
    values: list[Column]
    implementation: Column | None  # names each row's implementation
    unit: Column | None  # names each row's unit
    is_long: bool  # A row is a run, so no heading names an implementation.


class Columns:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.all = [column_of(index, text) for index, text in enumerate(table.header) if text]

    def called(self, names: Sequence[str], flag: str) -> list[Column]:
        """The columns that a flag names."""
        found: list[Column] = []
        for name in filter(None, map(tidied, names)):
            if not (called := [each for each in self.all if each.is_called(name)]):
                known = cut(", ".join(each.heading for each in self.all), LONGEST_LABEL)
                raise Invalid(f"has no column {quoted(name)} for {flag}. Its columns are {known}")
            found += called
        return list(dict.fromkeys(found))

    def left_out_of(self, layout: Layout) -> list[Column]:
        used = {*layout.axes, *layout.values, layout.implementation, layout.unit}
        return [each for each in self.all if each not in used]

    def is_constant(self, column: Column) -> bool:
        return len(set(self._cells(column))) < 2

    def tells_rows_apart(self, column: Column, others: Sequence[Column]) -> bool:
        indexes = [each.index for each in others if each != column]
        return patterns.tells_rows_apart(self._table, column.index, indexes)

    def _cells(self, column: Column) -> list[str]:
        cells = (row[column.index] for row in self._table.first_rows)
        return [cell for cell in cells if cell and cell.lower() not in FAILURES]

    @cached_property
    def of_words(self) -> set[Column]:
        """The columns that hold words, and not one number."""
        cells = {column: self._cells(column) for column in self.all}
        return {c for c in self.all if cells[c] and not any(map(numbers.readings, cells[c]))}

    @cached_property
    def of_fractions(self) -> set[Column]:
        """The columns that have a number which is not whole, and is no list such as `64,16`."""
        return {
            c for c in self.all if any(map(self._table.numbers.may_be_fraction, self._cells(c)))
        }

    def is_like_axis(self, column: Column) -> bool:
        is_size = column.is_shape and (column not in self.of_fractions or column.quantity == "size")
        # A result may be written as words too, such as `23.7 TFLOP/s`.
        is_label = column in self.of_words and not (column.is_result_like or column.is_verdict)
        return is_size or column.is_fractional_shape or is_label

    def is_swept(self, column: Column) -> bool:
        """Whether its numbers go as an axis's do, where its heading does not say that it is one."""
        position = self.all.index(column)
        earlier, later = self.all[:position], self.all[position + 1 :]
        if column.unit or column.has_brackets or not later:
            return False
        repeats = patterns.repeats(self._table, column.index)
        if any(each.has_brackets for each in later):
            return repeats or self.tells_rows_apart(column, earlier)
        is_whole = column not in self.of_fractions and not self.of_fractions.isdisjoint(later)
        return (repeats or is_whole) and self.tells_rows_apart(column, earlier)

    def evident_axes(self) -> list[Column]:
        """The first of two columns, or those before the first that has a unit in brackets."""
        if len(self.all) > 2 and not any(c.has_brackets and c.unit for c in self.all):
            return []
        leading = list(
            takewhile(lambda c: not c.name.endswith(")") and not c.has_brackets, self.all[:-1])
        )
        is_labelled = self.all[-1].has_brackets

        def is_sure(column: Column) -> bool:
            if self.is_like_axis(column) or (column.index == 0 and is_labelled):
                return True
            if column.is_result_like and column.index > 0:
                return False
            return column not in self.of_fractions or self.is_swept(column)

        return leading if all(map(is_sure, leading)) else []

    def is_beside_a_result(self, column: Column) -> bool:
        """Whether it is a ratio, an error, a spread or a count, and so never a kernel."""
        if column.is_fractional_shape:
            return False
        bound = _BOUND.fullmatch(column.name)
        if column.is_derived or column.is_row_number or (bound and bound[1] in self._names):
            return True
        if self._is_quotient(column):
            return True
        is_of_another = column.subject in self._subjects and not column.is_shape
        return column.is_secondary and (column.is_only_metric or is_of_another)

    @cached_property
    def _names(self) -> set[str]:
        return {each.name for each in self.all}

    @cached_property
    def _subjects(self) -> set[tuple[str, ...]]:
        return {each.subject for each in self.all if each.subject and not each.is_secondary}

    def _is_quotient(self, column: Column) -> bool:
        operands = _BETWEEN_OPERANDS.split(column.name)
        subjects = {column_of(0, operand.strip()).subject for operand in operands[:2]}
        return len(subjects) == 2 and subjects <= self._subjects

    def kernels_among(self, columns: Sequence[Column], unit: str | None) -> list[Column]:
        """Leaves out each column that goes beside a result, or that measures something else."""
        speedups = [c for c in columns if unit == "speedup" and "speedup" in c.words and c.subject]
        kept = speedups or [column for column in columns if not self.is_beside_a_result(column)]
        return [
            column
            for column in kept
            if not unit
            or column.has_brackets
            or column.is_only_metric
            or column.is_shape
            or column.may_be_in(unit)
        ]

    def ratios_among(self, kernels: Sequence[Column]) -> list[Column]:
        found = patterns.quotients(self._table, [each.index for each in kernels])
        return [each for each in kernels if each.index in found and not each.unit]

    def doubt_about(self, kernels: Sequence[Column], axes: Sequence[Column]) -> str | None:
        """Why these columns cannot simply be taken for implementations, if there is a reason."""
        last_axis = max((axis.index for axis in axes), default=-1)
        ends = ["".join(column.words[-1:]) for column in kernels]
        for column in kernels:
            name, is_whole = quoted(column.heading), column not in self.of_fractions
            if column in self.of_words:
                return (
                    f"has the column {name}, where {quoted(self._cells(column)[0])} is not a number"
                )
            if column.is_only_metric and len(kernels) > 1:
                return f"has the column {name}, which names a metric and not an implementation"
            is_among_axes = is_whole and column.index < last_axis
            may_be_axis = not column.has_brackets or column.quantity == "size"
            is_next_axis = column == kernels[0] and self.is_swept(column)
            if may_be_axis and (self.is_like_axis(column) or is_among_axes or is_next_axis):
                return f"has the column {name}, which may be an axis or an implementation"
            if column.ends_as_secondary and not all(end.endswith(column.words[-1]) for end in ends):
                return f"has the column {name}, which may be a metric or an implementation"
        if ratio := next(iter(self.ratios_among(kernels)), None):
            return f"has the column {quoted(ratio.heading)}, which is the ratio of two others"
        same = alike(kernels)
        if other := next((each for each in kernels if each not in same), None):
            return f"has the column {quoted(other.heading)}, which may measure something else"
        return None


def alike(columns: Sequence[Column]) -> list[Column]:
    """Those that measure what the first does. A unit in brackets is a metric of its own."""
    with_unit = next((column.index for column in columns if column.unit), math.inf)
    # Once the headings give units, one that gives none is likely a checksum or the like.
    columns = [c for c in columns if c.unit or c.has_brackets or c.index < with_unit]
    plain = [column for column in columns if not column.has_brackets]
    quantity = next((column.quantity for column in plain if column.quantity), None)
    statistic = next((column.statistic for column in columns if column.statistic), None)
    return [
        column
        for column in columns
        if (column.has_brackets or column.quantity in (None, quantity))
        and column.statistic in (None, statistic)
    ]
