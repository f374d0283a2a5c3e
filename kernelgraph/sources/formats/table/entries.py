"""Gathers a table's results. Those of one implementation and case are repeats of one run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, product

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.publishing.batch import Place, Refusal, Skipped
from kernelgraph.catalog.runs import units
from kernelgraph.sources.formats.table.cells import Case, Cell, CellReader
from kernelgraph.sources.formats.table.columns import Column
from kernelgraph.sources.formats.table.meaning.layout import Layout
from kernelgraph.sources.formats.table.shapes.drafts import Memory
from kernelgraph.sources.formats.table.vocabulary import is_summary
from kernelgraph.sources.reading import Found, Hints

_BYTES_A_REPEAT = 48


@dataclass(slots=True)
class Entry:
    """An implementation's results for one case."""

    place: Place
    name: str
    unit: str
    values: list[float] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)

    def drop_summaries(self) -> int:
        """A row `mean` below its repeats is not one of them. Gives how many rows went."""
        varying = [n for n, cells in enumerate(zip(*self.rows, strict=True)) if len({*cells}) > 1]
        words = [{row[n].lower() for n in varying if is_summary(row[n])} for row in self.rows]
        for wanted in (set(), {"median"}, {"p50"}, {"mean"}, {"avg"}, {"average"}):
            if any(kept := [own == wanted for own in words]):
                self.values = list(compress(self.values, kept))
                self.rows = list(compress(self.rows, kept))
                return kept.count(False)
        return 0


class Entries:
    def __init__(self, layout: Layout, hints: Hints) -> None:
        self.layout, self.reader = layout, CellReader(layout, hints)
        self.cases: dict[Case, dict[str, Entry]] = {}
        self.refusals: list[Found] = []
        self.skipped = Counter[Found]()
        self._memory = Memory(layout.sheet.file)
        for (place, cells), column in product(layout.sheet.entries, layout.values):
            try:
                self._add(place, cells, self.reader.read(cells, column))
            except Invalid as error:
                self._memory.take()
                self.refusals.append(Refusal(place, cut(str(error), LONGEST_TEXT), is_run=True))
        for entry in self:
            self.skipped[Skipped("rows of totals")] += entry.drop_summaries()

    def __iter__(self) -> Iterator[Entry]:
        return (entry for each in self.cases.values() for entry in each.values())

    def _add(self, place: Place, cells: list[str], cell: Cell | Skipped) -> None:
        if isinstance(cell, Skipped):
            self.skipped[cell] += 1
            return
        entries = self.cases.setdefault(cell.case, {})
        if (key := cell.name.casefold()) not in entries:
            self._memory.take()
            entries[key] = Entry(place, cell.name, cell.unit)
        entry = entries[key]
        entry.values.append(units.convert(cell.value, cell.unit, entry.unit) or cell.value)
        entry.rows.append(cells)
        self._memory.take(_BYTES_A_REPEAT)

    def without_results(self) -> list[str]:
        """The implementations whose rows are all empty or have failed."""
        if not (self.layout.is_long and self.layout.names):
            return []
        column = self.layout.names[0]
        read = {row[column.index] for entry in self for row in entry.rows}
        return [name for name in column.sample if name not in read]

    def parting(self) -> list[Column]:
        """The axes that keep rivals apart, if there are rivals and no two of them ever meet."""
        if any(len(entries) > 1 for entries in self.cases.values()):
            return []

        def meet_without(left_out: set[int]) -> bool:
            names = defaultdict[Case, set[str]](set)
            for case, entries in self.cases.items():
                axes = tuple(value for n, value in enumerate(case.axes) if n not in left_out)
                names[case._replace(axes=axes)].update(entries)
            return any(len(each) > 1 for each in names.values())

        every = set(range(len(self.layout.axes)))
        if not meet_without(every):
            return []
        for axis in sorted(every):
            every -= {axis} if meet_without(every - {axis}) else set()
        return [self.layout.axes[axis] for axis in sorted(every)]
