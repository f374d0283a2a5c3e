"""Suggests the flags with which a table would be read. It only advises, so it may guess."""

import csv
import io
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from kernelgraph.sources.formats.table.columns import Columns, Layout, alike
from kernelgraph.sources.formats.table.headings import Column
from kernelgraph.sources.reading import Hints

# These head a column of implementations' names, the likeliest first.
_IMPLEMENTATIONS = (
    *("implementation", "impl", "backend", "provider", "library", "kernel", "variant", "method"),
    *("algorithm", "algo", "framework", "solution", "strategy", "version"),
)
_IMPLEMENTATIONS_OR_CASES = ("operation", "function", "name")
_HARDWARE = {"gpu", "device"}


def likely_layout(columns: Columns, given: Layout, hints: Hints) -> Layout:
    """Completes what the flags have said so far."""
    free = [c for c in columns.all if c not in (given.implementation, given.unit, *given.values)]
    axes = _likely_axes(columns, free, given)
    measured = columns.kernels_among([each for each in free if each not in axes], hints.unit)
    metrics = [each for each in measured if each.is_only_metric]
    kernels = alike([c for c in measured if not c.is_only_metric and not c.ends_as_secondary])
    ratios = columns.ratios_among(kernels)
    kernels = [each for each in kernels if each not in ratios]
    names = given.implementation or _headed_as_names(columns, axes)
    seems_long = bool(metrics and (names or len(kernels) < 2)) or bool(names and len(kernels) == 1)
    if hints.columns or not (hints.value or given.implementation or seems_long):
        return replace(given, axes=axes, values=given.values or kernels or alike(measured))
    if not names and not hints.implementation:
        names = min(_labels(columns, axes), key=columns.is_constant, default=None)
    others = (each for each in measured if not each.ends_as_secondary and each not in ratios)
    values = given.values or _likely_value([*metrics, *others], hints.unit)
    whole = (each for each in kernels if each not in values and each not in columns.of_fractions)
    axes += [each for each in whole if not each.names_a_metric]
    axes = [each for each in axes if each != names]
    return replace(given, axes=axes, values=values, implementation=names, is_long=True)


def flags_for(columns: Columns, layout: Layout, hints: Hints) -> Iterator[tuple[str, str]]:
    """Each flag that the layout needs beside those given, with its meaning."""
    if layout.is_long:
        if not hints.value:
            yield f"--value {shlex.quote(layout.values[0].heading)}", "the column that was measured"
        if layout.implementation and not hints.implementation_column:
            flag = f"--implementation-column {shlex.quote(layout.implementation.heading)}"
            yield flag, "the column that names each row's implementation"
        elif not layout.implementation and not hints.implementation:
            yield "--implementation NAME", "the code that was measured"
    if layout.axes and layout.axes != columns.called(hints.axis_columns, "--axes"):
        fixed = [f"{name}={value}" for name, value in hints.fixed_axes.items()]
        yield f"--axes {_listed(layout.axes, fixed)}", "the columns that say what case a row is"
    if not layout.is_long and not hints.columns and not _is_evident(columns, layout, hints):
        yield f"--columns {_listed(layout.values)}", "the columns that are implementations"


def _is_evident(columns: Columns, layout: Layout, hints: Hints) -> bool:
    rest = [each for each in columns.all if each not in layout.axes and each != layout.unit]
    is_same = columns.kernels_among(rest, hints.unit) == layout.values
    return bool(layout.axes) and is_same and not columns.doubt_about(layout.values, layout.axes)


def _likely_axes(columns: Columns, free: list[Column], given: Layout) -> list[Column]:
    """Columns of words, those named as shapes, and the whole numbers that stand among them."""
    free = [each for each in free if each in given.axes or not each.is_row_number]

    def is_whole(column: Column) -> bool:
        is_result = column.quantity or column.is_only_metric or columns.is_beside_a_result(column)
        is_first_size = column == free[0] and column.quantity in (None, "size")
        return column not in columns.of_fractions and (not is_result or is_first_size)

    like_axes = [c for c in free if columns.is_like_axis(c) and not columns.is_beside_a_result(c)]
    sure = {*given.axes, *like_axes}
    labelled = [each for each in free if each.has_brackets]
    if len(labelled) > 1:
        sure.update(c for c in free if c.index < labelled[0].index and not c.names_a_metric)
    unsure = [each for each in free if each not in sure and not each.names_a_metric]
    sure.update(takewhile(columns.is_swept, unsure if sure else []))
    last = max((each.index for each in sure), default=-1)
    leading = list(takewhile(lambda each: each in sure or is_whole(each), free))
    if not given.values and (given.axes or leading == free):
        # Where the results are whole numbers too, nothing shows where the shapes end.
        leading = [] if sure else free[:1]
    return [c for c in free if c in sure or c in leading or (c.index < last and is_whole(c))]


def _labels(columns: Columns, axes: list[Column]) -> list[Column]:
    words = (each for each in axes if each in columns.of_words and not each.is_shape)
    return [each for each in words if _HARDWARE.isdisjoint(each.words)]


def _headed_as_names(columns: Columns, axes: list[Column]) -> Column | None:
    labels = _labels(columns, axes)
    headed = [
        column
        for word in _IMPLEMENTATIONS
        for column in axes
        if column.words == (word,) or (column in labels and word in column.words)
    ]
    vague = (c for word in _IMPLEMENTATIONS_OR_CASES for c in labels if word in c.words)
    if column := next(vague, None):
        # A name that only repeats what the other axes say is a case's.
        telling = [each for each in labels if columns.tells_rows_apart(each, axes)]
        names_cases = telling and column not in telling and not columns.is_constant(column)
        headed.append(telling[0] if names_cases else column)
    return min(headed, key=columns.is_constant, default=None)


def _likely_value(metrics: list[Column], unit: str | None) -> list[Column]:
    fitting = [each for each in metrics if not unit or each.may_be_in(unit)] or metrics
    return sorted(fitting, key=lambda each: each.quantity != "time")[:1]


def _listed(columns: Sequence[Column], more: Sequence[str] = ()) -> str:
    """The headings as a flag takes them, ready to be pasted into a shell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([*(each.heading for each in columns), *more])
    return shlex.quote(line.getvalue())
