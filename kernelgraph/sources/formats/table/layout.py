"""Decides which columns of a table are what, or refuses it with the flags that settle that."""

from dataclasses import replace

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.sources.formats.table import advice
from kernelgraph.sources.formats.table.columns import Columns, Layout
from kernelgraph.sources.formats.table.headings import Column
from kernelgraph.sources.reading import Hints, listed
from kernelgraph.sources.refusals import FlagsNeeded

_NO_RESULTS = (
    "has no column of results beside its axes. Ratios, errors and other metrics are passed over, "
    "unless --columns or --value names them"
)


def layout_of(columns: Columns, hints: Hints) -> Layout:
    given = _given(columns, hints)
    layout = _completed(columns, given, hints)
    lacks_axes = _lacks_axes(columns, layout, hints)
    doubt = None if lacks_axes else _doubt(columns, layout, hints)
    suggested = {}
    if lacks_axes or doubt:
        layout = advice.likely_layout(columns, given, hints)
        if not layout.values:
            raise Invalid(doubt or _NO_RESULTS)
        if layout.is_long and not given.is_long and not doubt:
            doubt = (
                f"seems to have a run in each row, measured in {quoted(layout.values[0].heading)}"
            )
        suggested = dict(advice.flags_for(columns, layout, hints))
    if flags := _lacking(layout, hints) | suggested:
        raise FlagsNeeded(flags, doubt)
    if lacks_axes or doubt:
        said = doubt or "does not say which columns are axes"
        raise Invalid(f"{said}. Name the axes with --axes, and the implementations with --columns")
    _check_unit(layout, hints.unit)
    return layout


def _check_unit(layout: Layout, unit: str | None) -> None:
    for column in layout.values:
        if unit and column.is_only_metric and not column.unit and column.ranks_backwards_in(unit):
            raise Invalid(
                f"has the column {quoted(column.heading)}, which cannot be in {quoted(unit)}. "
                "Pass its own unit with --unit"
            )


def _given(columns: Columns, hints: Hints) -> Layout:
    """What the flags say."""
    is_long = bool(hints.value or hints.implementation_column)
    if is_long and hints.columns:
        raise Invalid(
            "cannot be read both ways: --columns is for a column for each implementation, and "
            "--value and --implementation-column are for a row for each run"
        )
    names = _one(columns, hints.implementation_column, "--implementation-column")
    value = _one(columns, hints.value, "--value")
    values = [value] if value else columns.called(listed(hints.columns), "--columns")
    # A refusal's flags may have been added to earlier ones, which took these for axes.
    axes = [c for c in columns.called(hints.axis_columns, "--axes") if c not in (names, *values)]
    words = (each for each in columns.all if each in columns.of_words)
    unit = next((each for each in words if each.name.lower() in ("unit", "units")), None)
    return Layout(axes, values, names, unit, is_long)


def _one(columns: Columns, name: str | None, flag: str) -> Column | None:
    found = columns.called([name or ""], flag)
    if len(found) > 1:
        raise Invalid(f"has several columns for {flag}. Name one, as {quoted(found[0].heading)}")
    return next(iter(found), None)


def _completed(columns: Columns, given: Layout, hints: Hints) -> Layout:
    """Adds what the headings make evident."""
    if given.values:
        return given
    if not given.axes and not given.is_long:
        given = replace(given, axes=columns.evident_axes())
    rest = columns.left_out_of(given)
    is_named = len(rest) == 1 and hints.implementation and not rest[0].is_derived
    return replace(given, values=rest if is_named else columns.kernels_among(rest, hints.unit))


def _lacks_axes(columns: Columns, layout: Layout, hints: Hints) -> bool:
    """Without `--axes`, a column that may be a shape is never left out."""
    if layout.axes or not (layout.is_long or hints.columns):
        return not layout.axes
    others = (each for each in columns.left_out_of(layout) if not each.is_row_number)
    is_unsure = any(not (c.is_only_metric or columns.is_beside_a_result(c)) for c in others)
    return is_unsure and not hints.axes


def _doubt(columns: Columns, layout: Layout, hints: Hints) -> str | None:
    values = layout.values
    if not values:
        return _NO_RESULTS
    if not (hints.value or hints.columns) and (doubt := columns.doubt_about(values, layout.axes)):
        return doubt
    if layout.implementation:
        return None if len(values) == 1 else "has several columns that could be each row's value"
    nameless = [each for each in values if hints.value or each.is_only_metric]
    if nameless and not (hints.implementation and len(values) == 1):
        return f"does not say whose result is in the column {quoted(nameless[0].heading)}"
    return None


def _lacking(layout: Layout, hints: Hints) -> dict[str, str]:
    has_unit = hints.unit or layout.unit or all(each.unit for each in layout.values)
    needed = {
        "--gpu NAME": not hints.gpu and "the GPU that it was measured on",
        "--unit UNIT": not has_unit and "the unit of its values, such as ms or TFLOPS",
        "--operation SLUG": not hints.operation and "what the kernels compute",
    }
    return {flag: meaning for flag, meaning in needed.items() if meaning}
