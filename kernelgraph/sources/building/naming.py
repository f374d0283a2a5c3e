"""Names the operation and the implementation of a benchmark that a file only names."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.publishing.batch import Note
from kernelgraph.catalog.runs.names import token
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.sources.building import builders
from kernelgraph.sources.reading import Hints, Reading

NAMING_FLAGS = ("operation", "implementation", "implementation_column")
NO_PROGRAM = Note(
    "A file names no program, so each implementation has its benchmark's name. Pass "
    "--implementation to name the code that was measured."
)


def keyed(arguments: Iterable[tuple[str, object]]) -> dict[str, object]:
    """Keeps names apart that would share a key: `K` and `k` become `k` and `k_2`."""
    found: dict[str, object] = {}
    seen: Counter[str] = Counter()
    for name, value in arguments:
        key = token(name)
        while key in found:
            seen[key] += 1
            key = f"{key}_{seen[key] + 1}"
        found[key] = value
    return found


def split(arguments: dict[str, object], hints: Hints) -> tuple[dict[str, object], str | None]:
    """The arguments that describe the workload, and the one that is the implementation."""
    column = hints.implementation_column
    if not column:
        return arguments, None
    rest = dict(arguments)
    chosen = rest.pop(token(column), "")
    if chosen == "" and not hints.implementation:
        raise Invalid(
            f"has no parameter {quoted(column)} for --implementation-column. It has "
            f"{cut(', '.join(rest)) or 'none'}. Pass --implementation to name such benchmarks"
        )
    return rest, str(chosen)


@dataclass(frozen=True)
class Naming:
    """Applies `--operation` and `--implementation` to one file."""

    reading: Reading
    program: str | None
    benchmarks: Collection[str]

    @property
    def _compares_benchmarks(self) -> bool:
        return bool(self.reading.hints.operation) and len(self.benchmarks) > 1

    def notes(self) -> Iterator[Note]:
        hints = self.reading.hints
        if self._compares_benchmarks:
            yield Note(
                f"With --operation, the {len(self.benchmarks):,} benchmarks of a file are taken to "
                "compute the same thing, and rank against each other."
            )
        elif not (hints.implementation or hints.implementation_column or self.program):
            yield NO_PROGRAM

    def operation(self, benchmark: str, slug: str | None = None) -> Operation:
        if asked := self.reading.hints.operation:
            return builders.hinted_operation(self.reading, asked)
        return builders.named_operation(benchmark, slug)

    def entrant(self, benchmark: str, operation: Operation, chosen: str | None) -> builders.Entrant:
        hints = self.reading.hints
        given = chosen or hints.implementation
        if self._compares_benchmarks:
            name = f"{benchmark} ({given})" if given else benchmark
            return builders.named_entrant(cut(name), operation, hints.project or given)
        # With --operation, the benchmark's name is all that tells two kernels of a program apart.
        name = given or (None if hints.operation else self.program) or benchmark
        return builders.named_entrant(cut(name), operation, hints.project)
