"""NVBench's CSV: a row is a state."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Note, Place, Refusal
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.sources.building import environments
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.nvbench.columns import Cells, sort_columns
from kernelgraph.sources.formats.nvbench.states import SKIPPED, Figures, Mode, State
from kernelgraph.sources.reading import Format, Found, Needs, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.rows import Row, Text
from kernelgraph.sources.tables.numbers import readings
from kernelgraph.sources.tables.tables import NO_VALUE, Table

_REQUIRED = ("Benchmark", "Device Name", "Skipped")
_TIMES = {
    Mode.COLD: "gpu time (sec)",
    Mode.BATCH: "batch gpu (sec)",
    Mode.CPU_ONLY: "cpu time (sec)",
}
_BANDWIDTH = "globalmem bw (bytes/sec)"
_NO_NOISE = ("", "inf", "nan", "-nan")


class _Names(Row):
    benchmark: Text


@dataclass(frozen=True)
class _States:
    table: Table
    header: list[str]  # in lower case
    axes: Sequence[int]
    default_gpu: str

    @cached_property
    def _time_columns(self) -> list[tuple[Mode, int]]:
        columns = list(enumerate(self.header))
        return [(mode, i) for mode, time in _TIMES.items() for i, name in columns if name == time]

    def _figures(self, cells: Cells, mode: Mode, time: int) -> Figures:
        """Each way of timing has its own `Samples` before its time, and `Noise` after it."""
        columns = {"mean": time}
        if counts := [i for i in range(time) if self.header[i] == "samples" and cells[i]]:
            columns["samples"] = counts[-1]
        # In 2021, a batch's count followed its time, under the heading `Batch`.
        name, heading = ("samples", "batch") if mode is Mode.BATCH else ("noise", "noise")
        if (
            self.header[time + 1 : time + 2] == [heading]
            and cells[time + 1].lower() not in _NO_NOISE
        ):
            columns[name] = time + 1
        numbers = {name: self.table.number(i, cells[i]) for name, i in columns.items()}
        if mode is Mode.COLD and _BANDWIDTH in self.header:
            # A run does not need this figure, so a cell that is no number does not cost it.
            with suppress(Invalid):
                index = self.header.index(_BANDWIDTH)
                numbers["bytes_per_second"] = self.table.number(index, cells[index])
        return validated(Figures, numbers)

    def _axis_value(self, index: int, cell: str) -> str:
        """An axis of strings may mix words and numbers, as in `auto`, `32x32` and `2`."""
        is_damaged = cell.lower() in NO_VALUE or cell.startswith("#")  # as in #REF!
        is_word = not readings(cell) and not is_damaged
        return cell if is_word else self.table.axis_value(index, cell)

    def read(self, place: Place, cells: Cells, reading: Reading) -> Iterator[Found]:
        benchmark, gpu, skipped = (cells[self.header.index(name.lower())] for name in _REQUIRED)
        if skipped.lower() not in ("yes", "no"):
            raise Invalid(f"Skipped: {quoted(skipped)} is neither Yes nor No")
        timed = next(((mode, i) for mode, i in self._time_columns if cells[i]), None)
        if skipped.lower() == "yes" or timed is None:
            yield SKIPPED
            return
        mode, time = timed
        gpu = gpu or reading.hints.gpu or (self.default_gpu if mode is Mode.CPU_ONLY else "")
        if not gpu:
            raise Invalid("Device Name: is empty. Pass --gpu to name the GPU")
        axes = [(self.header[i], self._axis_value(i, cells[i])) for i in self.axes if cells[i]]
        yield from State(
            benchmark=validated(_Names, {"benchmark": benchmark}).benchmark,
            axes=axes,
            environment=environments.named(reading, gpu),
            mode=mode,
            figures=self._figures(cells, mode, time),
        ).documents(place, reading)


def _doubt(file: File, table: Table, index: int, *, is_axis: bool) -> Note:
    return Note(
        f"{file.name} does not show whether {quoted(table.header[index])} is an axis or a result, "
        f"and it was read as {'an axis' if is_axis else 'a result'}. To settle it, name the axes "
        "with --axes."
    )


def _read(file: File, reading: Reading) -> Iterator[Found]:
    table = Table.headed(file, *_REQUIRED)
    if table is None:
        raise Invalid(f"is not NVBench's CSV: it needs the columns {', '.join(_REQUIRED)}")
    header = [name.lower() for name in table.header]
    if not set(_TIMES.values()).isdisjoint(header[: header.index("skipped")]):
        raise Invalid("has a time before Skipped. Only NVBench's order of columns shows the axes")
    if not (found := list(table.rows())):
        raise Invalid("has a header, but no rows")
    rows = [each[1] for each in found if not isinstance(each, Refusal)]
    device = header.index("device name")
    gpu = reading.hints.gpu or next((cells[device] for cells in rows if cells[device]), None)
    if rows and not gpu:
        raise Unclear(WHICH_GPU)
    if reading.hints.fixed_axes:
        yield Note("No run of the format nvbench-csv is changed by the fixed axes of --axes.")
    asked = {name.strip().lower() for name in reading.hints.axis_columns}
    columns = sort_columns(header, rows, asked)
    for index in columns.doubtful:
        yield _doubt(file, table, index, is_axis=index in columns.axes)
    yield from each_entry(found, _States(table, header, columns.axes, gpu or "").read, reading)


FORMAT = Format(
    "nvbench-csv",
    "NVBench's CSV",
    lambda file: Table.headed(file, *_REQUIRED) is not None,
    _read,
    needs=Needs.ENVIRONMENTS,
    takes=("implementation", "implementation_column", "axes"),
)
