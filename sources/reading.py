"""What a reader is given, and what it yields."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from os.path import dirname

from catalog import digests
from catalog.batch import Item, Refusal
from catalog.environments import Environment
from catalog.operations import Operation
from catalog.protocols import Protocol
from catalog.times import now
from catalog.workloads import Workload
from sources.files import File


@dataclass(frozen=True)
class NotRead:
    """Input of a kind that we do not import, such as a row of an export's serving tables."""

    kind: str


@dataclass(frozen=True)
class Skipped:
    """A row or cell that could have held a run but does not, such as an empty cell."""

    why: str
    crashed: bool = False


@dataclass(frozen=True)
class Note:
    """A warning for the person who imports. The same text is shown only once."""

    text: str


Found = Item | Refusal | NotRead | Skipped | Note


@dataclass(frozen=True)
class Hints:
    """The command line's flags, which supply what a file does not say."""

    format: str | None = None
    gpu: str | None = None
    unit: str | None = None
    operation: str | None = None
    axes: str | None = None
    implementation: str | None = None
    harness: str | None = None
    project: str | None = None
    observed_at: datetime | None = None


@dataclass(frozen=True)
class Known:
    """What is stored already. The caller fetches it first, so that no reader has to ask."""

    # Each operation is here under its digest, its slug and its aliases. Where two operations share
    # a name, the caller has chosen the one that holds it.
    operations: Mapping[str, Operation] = field(default_factory=dict)
    # The key is the digest of the suites' operation.
    suites: Mapping[str, Sequence[Workload]] = field(default_factory=dict)


class Reading:
    """The state that the files of one command share."""

    def __init__(self, hints: Hints | None = None, known: Known | None = None) -> None:
        self.hints = hints or Hints()
        self.started = now()
        self.definitions: dict[str, Operation] = {}  # the operation of each trace definition
        self.boards: dict[int, str] = {}  # the name of each KernelBot leaderboard
        self._known = known or Known()
        self._definitions_by_folder: dict[str, list[str]] = {}
        self._exported_operations: dict[str, Operation] = {}
        self._other_operations: dict[str, Operation] = {}
        self._suites: dict[str, dict[str, Workload]] = {}
        self._parsed: dict[str, tuple[object, Protocol | Environment]] = {}

    def remember(self, record: object) -> None:
        """Lets later files find an operation or a suite that has been read but not yet stored."""
        if isinstance(record, Operation):
            for name in (record.id, record.slug, *record.aliases):
                if record.curated:
                    self._exported_operations[name] = record
                else:
                    self._other_operations.setdefault(name, record)
        elif isinstance(record, Workload) and record.suite:
            self._suites.setdefault(record.operation, {})[record.id] = record

    def operation(self, *names: str) -> Operation | None:
        """The operation for the first of these digests, slugs or aliases that names one."""
        return next(filter(None, map(self._operation_named, names)), None)

    def _operation_named(self, name: str) -> Operation | None:
        """An export's operation wins a name, then a stored one, then the first other one read."""
        # As in the API, a name may be in capitals, and a digest may lack its prefix.
        plain = name.strip().lower()
        for spelling in (name, digests.PREFIX + plain if len(plain) == 64 else plain):
            for operations in (self._exported_operations, self._known.operations):
                if spelling in operations:
                    return operations[spelling]
        return self._other_operations.get(name)

    def suites(self, operation: Operation) -> list[Workload]:
        stored = {suite.id: suite for suite in self._known.suites.get(operation.id, ())}
        return list((self._suites.get(operation.id, {}) | stored).values())

    def define(self, file: str, name: str, operation: Operation) -> None:
        self.definitions[name] = operation
        self._definitions_by_folder.setdefault(dirname(file), []).append(name)

    def definition_beside(self, file: str) -> str | None:
        """The name of the only definition in the file's folder, or else in the whole command."""
        names = self._definitions_by_folder.get(dirname(file)) or list(self.definitions)
        return names[0] if len(names) == 1 else None

    def parse_once(
        self, kind: type[Protocol | Environment], data: object, digest: str, *, limited: bool
    ) -> Protocol | Environment:
        """Thousands of runs repeat a few protocols and environments, and a digest is slow."""
        earlier, record = self._parsed.get(digest, (None, None))
        if record is None or earlier != data:
            record = kind.parse(data, limited=limited)
            if record.id == digest:
                self._parsed[digest] = data, record
        return record


@dataclass(frozen=True)
class Format:
    name: str
    description: str
    recognises: Callable[[File], bool]
    read: Callable[[File, Reading], Iterator[Found]]
    # Set this to False only if `read` never calls `Reading.operation` or `Reading.suites`, itself
    # or through a builder. The caller then need not fetch `Known`.
    needs_known: bool = True
