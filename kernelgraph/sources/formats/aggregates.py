"""Google Benchmark's aggregates, once they are entries of a plain list or a `data.js`.

There `BM_copy_stddev` looks like a benchmark, and a wider spread would be taken for a slowdown.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

from kernelgraph.catalog.publishing.batch import Place, Refusal, Skipped
from kernelgraph.sources.files.files import lowered

_Row = tuple[Place, object] | Refusal
_MIDDLES, _SPREADS = ("median", "mean"), ("stddev", "cv")
_SKIPPED = Skipped("Google Benchmark's aggregates, such as `_stddev`, which are no benchmarks")


class _Entry(NamedTuple):
    row: _Row
    fields: dict[str, object]
    name: str

    @classmethod
    def of(cls, row: _Row) -> "_Entry":
        fields = {} if isinstance(row, Refusal) else lowered(row[1])
        return cls(row, fields, str(fields.get("name", "")))

    @property
    def ending(self) -> str:
        return self.name.rpartition("_")[2]

    @property
    def base(self) -> str:
        return self.name.rpartition("_")[0]

    def case(self, name: str) -> tuple[object, ...]:
        return name, self.fields.get("parameters"), self.fields.get("implementation")

    @property
    def sums_up(self) -> tuple[object, ...] | None:
        return self.case(self.base) if self.ending in _MIDDLES + _SPREADS else None


def without_aggregates(
    rows: Iterable[_Row], *, of_google: bool = False
) -> Iterator[_Row | Skipped]:
    """A benchmark keeps its repetitions. Where they were left out, its median stands for them.

    Another tool's entries may have such names too, so those need all four aggregates.
    """
    repeated, fit_error = None, None
    for case, alike in groupby(map(_Entry.of, rows), lambda entry: entry.sums_up):
        first = list(islice(alike, 5))
        family = {entry.ending: entry for entry in first}
        is_whole = len(family) == 4 or (of_google and "stddev" in family and len(family) > 1)
        if case and is_whole and len(family) == len(first):
            kept = None if case == repeated else family.get("median") or family.get("mean")
            for entry in first:
                if entry is kept and not isinstance(entry.row, Refusal):
                    spread = family["stddev"].fields.get("value")
                    yield entry.row[0], entry.fields | {"range": f"stddev: {spread}"}
                else:
                    yield _SKIPPED
            continue
        for entry in chain(first, alike):
            # A fit of a benchmark's complexity is two entries, `_BigO` and then `_RMS`.
            is_fit = entry.name.endswith("_BigO") or entry.name == fit_error
            repeated, fit_error = entry.case(entry.name), f"{entry.base}_RMS" if is_fit else None
            yield _SKIPPED if of_google and is_fit else entry.row
