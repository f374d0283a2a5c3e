"""Makes the runs of a table, and says what was understood of it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.hardware.work import BYTES_LABEL, FLOPS_LABEL
from kernelgraph.catalog.publishing.batch import Item, Understood
from kernelgraph.catalog.runs.measurements import UNROUNDED_LABEL
from kernelgraph.catalog.runs.names import token
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import INPUT_FILES, WORKLOAD_UUID, Run
from kernelgraph.sources.building import builders, environments, private, results
from kernelgraph.sources.building.long_names import short_name
from kernelgraph.sources.building.naming import keyed
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.formats.table.cells import Case
from kernelgraph.sources.formats.table.entries import Entries, Entry
from kernelgraph.sources.reading import Found, Reading
from kernelgraph.sources.refusals import all_or_refusal

# These labels change how a run is read, so a column that happens to have such a name gives none.
_RESERVED = {"better", "observed_at", UNROUNDED_LABEL, BYTES_LABEL, FLOPS_LABEL}
_RESERVED |= {WORKLOAD_UUID, INPUT_FILES}
_MOST_LABELS, _LONGEST_LABEL, _NAMES_SHOWN = 30, 150, 20


def documents(entries: Entries, reading: Reading) -> Iterator[Found]:
    """Yields the runs, and then what was understood."""
    maker = _Maker(entries, reading)
    first: dict[str, str] = {}
    for number, (case, rivals) in enumerate(entries.cases.items()):
        for entry in rivals.values():
            found = all_or_refusal(entry.place, maker.run(case, entry), is_run=True)
            run = found[-1].document if isinstance(found[-1], Item) else None
            if number == 0 and isinstance(run, Run) and run.primary:
                repeats = f" (median of {len(entry.values):,})" if entry.values[1:] else ""
                first[entry.name] = run.primary.display + repeats
            yield from found
    if entries.cases:
        names = list(dict.fromkeys(entry.name for entry in entries))
        yield Understood(
            file=entries.layout.sheet.file.name,
            implementations=names[:_NAMES_SHOWN],
            implementation_count=len(names),
            cases=len(entries.cases),
            first_case=maker.described(next(iter(entries.cases))),
            first_values=dict(islice(first.items(), _NAMES_SHOWN)),
        )


class _Maker:
    def __init__(self, entries: Entries, reading: Reading) -> None:
        self._reading, self._hints = reading, reading.hints
        self._axes = [each.heading.name for each in entries.layout.axes]
        self._labels = {
            key: column.index
            for column in entries.layout.labels[:_MOST_LABELS]
            if (key := token(column.text)[:100]) not in _RESERVED
        }
        self._slugs = Counter(map(slugify, {case.operation.casefold() for case in entries.cases}))

    def described(self, case: Case) -> str:
        axes = (*zip(self._axes, case.axes, strict=True), *case.parts)
        own = (f"{name}={value}" for name, value in axes)
        listed = ", ".join((*own, *self._hints.fixed_axes_as_text))
        return cut(" · ".join(filter(None, (case.operation, listed, case.gpu))))

    def _operation(self, name: str) -> Operation:
        """Two names such as `a+b` and `a-b` have one slug, but are two operations."""
        if self._slugs[slugify(name.casefold())] > 1:
            return builders.named_operation(short_name(name))
        return builders.hinted_operation(self._reading, short_name(name))

    def run(self, case: Case, entry: Entry) -> Iterator[Found]:
        hints, operation = self._hints, self._operation(case.operation)
        axes = keyed(zip(self._axes, case.axes, strict=True))
        labels = {
            key: cut(private.without_folders_or_addresses(cell), _LONGEST_LABEL)
            for key, index in self._labels.items()
            if (cell := entry.rows[0][index]) and all(row[index] == cell for row in entry.rows)
        }
        yield from results.Result(
            operation=operation,
            workload=builders.case(
                operation, Parameters.of(axes, dict(case.parts), hints.fixed_axes)
            ),
            protocol=builders.unspecified_protocol(hints.harness),
            environment=environments.named(self._reading, case.gpu),
            entrant=builders.named_entrant(
                entry.name, operation, hints.project, symbol=entry.name.casefold()
            ),
            observed_at=None,
            measured=results.of_repeats(entry.values, entry.unit, builders.UNKNOWN),
            labels=labels,
        ).documents(entry.place, self._reading)
