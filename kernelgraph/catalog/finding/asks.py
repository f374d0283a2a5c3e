"""An ask for the best kernel, and how it is read as a search."""

from dataclasses import dataclass, field

from kernelgraph.catalog.common.errors import LimitExceeded, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME, over_limit
from kernelgraph.catalog.finding.search import meanings
from kernelgraph.catalog.finding.search.lexicon import Lexicon
from kernelgraph.catalog.finding.search.parsing import add_filter, parse
from kernelgraph.catalog.finding.search.query import Query
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.runs.filters import StandingsFilter

MOST_AXES = 50
# In a search these find a group by any of its runs, which need not be the one that an ask gives.
_OF_RUNS = ("license", "project", "source")


@dataclass(frozen=True)
class Ask:
    operation: str
    gpu: str
    dtype: str | None = None
    axes: list[tuple[str, int]] = field(default_factory=list)
    by: StandingsFilter = field(default_factory=StandingsFilter)

    def __post_init__(self) -> None:
        if len(self.axes) > MOST_AXES:
            raise LimitExceeded(f"An ask {over_limit(len(self.axes), 'axes', MOST_AXES)}")
        texts = (self.gpu, self.dtype, self.by.license, *(name for name, _ in self.axes))
        if (longest := max(len(text or "") for text in texts)) > LONGEST_NAME:
            raise LimitExceeded(f"A name {over_limit(longest, 'characters', LONGEST_NAME)}")

    def as_query(self, lexicon: Lexicon, *, is_named: bool) -> Query:
        """With `is_named`, the operation is a slug, an alias or a digest, and need be no words."""
        query = parse(self.operation, lexicon, meanings.IDLE)
        if is_named and query.problems:
            query = Query(self.operation)
        if not (is_named or query.words or query.problems or "operation" in query.filters):
            query.complain("The ask names no operation.")
        for name in _OF_RUNS:
            if query.filters.pop(name, None):
                advice = "use `by`, or the command's --license" if name != "project" else "search"
                query.complain(f"An ask takes no {name}: among its words. For that, {advice}.")
        for other in query.filters.pop("gpu", ()):
            if not gpus.matches(other, self.gpu):
                query.complain(f"The words name the GPU {other}, but `gpu` is {quoted(self.gpu)}.")
        # A GPU that we know has a nearest one, even if it has no run of its own.
        if gpus.find(self.gpu) or gpus.peaks_of(self.gpu):
            query.add_filter("gpu", self.gpu.strip())
        else:
            add_filter(query, lexicon, "gpu", self.gpu.strip())
        if dtype := (self.dtype or "").strip().removeprefix("torch."):
            add_filter(query, lexicon, "dtype", dtype)
        if self.by.license:
            query.add_filter("license", self.by.license)
        for given, value in self.axes:
            name = given.strip().lower()
            if query.axes.setdefault(name, [value]) != [value]:
                query.complain(f"The axis {name} is given two values.")
        return query
