"""What a reader is given, and what it yields."""

import csv
import io
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from os.path import dirname
from typing import NamedTuple, Self

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.history.commits import Commit
from kernelgraph.catalog.publishing.batch import Item, Note, NotRead, Refusal, Skipped, Understood
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests.implementation import SourceFile
from kernelgraph.catalog.runs.manifests.run import SourceNative
from kernelgraph.catalog.runs.names import implementation_name
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.sources.building import hardware
from kernelgraph.sources.files.files import File
from kernelgraph.sources.tables.numbers import Notation

Found = Item | Refusal | NotRead | Skipped | Note | Understood


class CodeOwner(NamedTuple):
    """Tells apart the implementations that result files only name."""

    name: str
    benchmark: str | None  # Two definitions may each have a solution of one name.

    @classmethod
    def of(cls, implementation: Implementation, native: SourceNative | None) -> Self:
        return cls(implementation_name(implementation), native.benchmark if native else None)


@dataclass(frozen=True)
class Hints:
    """The command line's flags, which supply what a file does not say."""

    format: str | None = None
    gpu: str | None = None
    unit: str | None = None
    better: Direction | None = None
    operation: str | None = None
    axes: str | None = None
    implementation: str | None = None
    harness: str | None = None
    project: str | None = None
    observed_at: datetime | None = None
    software: Mapping[str, str] = field(default_factory=dict)
    level: int | None = None
    value: str | None = None
    implementation_column: str | None = None
    operation_column: str | None = None
    gpu_column: str | None = None
    unit_column: str | None = None
    columns: str | None = None
    skip: str | None = None
    parts: str | None = None
    repeats: str | None = None
    across: str | None = None
    header: str | None = None
    table: str | None = None
    decimal_mark: str | None = None
    lists: str | None = None
    suite: str | None = None
    commit: Commit | None = None
    repository: str | None = None
    branch: str | None = None  # `commit` has it too, but a history brings commits of its own.
    no_alerts: bool = False
    code: Mapping[CodeOwner, SourceFile] = field(default_factory=dict)  # from `--source`

    @property
    def of_tables(self) -> Notation:
        return Notation(self.decimal_mark, frozenset(map(str.casefold, listed(self.lists))))

    @property
    def axis_columns(self) -> list[str]:
        return [part for part in listed(self.axes) if "=" not in part]

    @cached_property
    def fixed_axes(self) -> Mapping[str, str]:
        """The axes that `--axes` gives a value, as in `dtype=bf16`."""
        parts = (part.partition("=") for part in listed(self.axes))
        return {name.strip(): value for name, sign, value in parts if sign}

    @property
    def fixed_axes_as_text(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.fixed_axes.items()]


def listed(flag: str | None) -> list[str]:
    """A flag's list is a line of CSV, so that a name with a comma can be put in quotes."""
    return [
        part for row in csv.reader((flag or "").splitlines(), skipinitialspace=True) for part in row
    ]


def as_flag(names: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


@dataclass(frozen=True)
class KnownEnvironment:
    spelling: str  # the name of its GPU, as `hardware.spelling` gives it
    stored_at: datetime | None
    memory_bytes: int | None = None


@dataclass(frozen=True)
class AlreadyStored:
    """What is stored already. The caller fetches it first, so that no reader has to ask."""

    # Each operation is here under its digest, its slug and its aliases. Where two operations share
    # a name, the caller has chosen the one that holds it.
    operations: Mapping[str, Operation] = field(default_factory=dict)
    # The key is the digest of the suites' operation.
    suites: Mapping[str, Sequence[Workload]] = field(default_factory=dict)
    environments: Mapping[str, KnownEnvironment] = field(default_factory=dict)
    sources: Collection[str] = ()
    # Each operation that keeps a name only for this project, with the one that has it for others.
    passed_over: Mapping[str, Operation] = field(default_factory=dict)


class Needs(IntEnum):
    """How much of `AlreadyStored` a format looks at. Each level includes those before it."""

    NOTHING = 0
    ENVIRONMENTS = 1  # and sources
    OPERATIONS = 2  # and suites


class Reading:
    """The state that the files of one command share."""

    def __init__(self, hints: Hints | None = None, known: AlreadyStored | None = None) -> None:
        self.hints = hints or Hints()
        self.started = now()
        self.boards: dict[int, str] = {}  # the name of each KernelBot leaderboard
        self.scored: set[tuple[int, str]] = set()  # KernelBot's submissions, with their runners
        self.chosen_environments: dict[Hashable, Environment] = {}
        self._known = known or AlreadyStored()
        self.passed_over = self._known.passed_over
        self._sources = set(self._known.sources)
        self.environments: dict[str, KnownEnvironment] = {}
        self._spellings: dict[str, dict[str, None]] = {}
        self._memories: dict[str, dict[int | None, None]] = {}
        for id, environment in self._known.environments.items():
            self._add_environment(id, environment)
        self._definitions: dict[str, Operation] = {}  # the operation of each trace definition
        self._definitions_by_folder: dict[str, dict[str, Operation]] = {}
        self._exported_operations: dict[str, Operation] = {}
        self._other_operations: dict[str, Operation] = {}
        self._suites: dict[str, dict[str, Workload]] = {}
        self._parsed: dict[str, tuple[object, Protocol | Environment]] = {}

    def remember(self, document: object) -> None:
        """Lets later files find a document that has been read but not yet stored."""
        if isinstance(document, Operation):
            for name in (document.id, document.slug, *document.aliases):
                if document.curated:
                    self._exported_operations[name] = document
                else:
                    self._other_operations.setdefault(name, document)
        elif isinstance(document, Workload) and document.suite:
            self._suites.setdefault(document.operation, {})[document.id] = document
        elif isinstance(document, Run) and document.source:
            self._sources.add(document.source)
        elif isinstance(document, Environment) and document.id not in self.environments:
            gpu = document.shown.spec.hardware
            spelling = hardware.spelling(gpu.product, gpu.form_factor)
            known = KnownEnvironment(spelling, self.started, gpu.memory_bytes)
            self._add_environment(document.id, known)

    def _add_environment(self, id: str, known: KnownEnvironment) -> None:
        self.environments[id] = known
        gpu = gpus.identity(known.spelling)
        self._spellings.setdefault(gpu, {})[known.spelling] = None
        self._memories.setdefault(gpu, {})[known.memory_bytes] = None

    def spellings(self, gpu: str) -> list[str]:
        """The names that this GPU has in the environments that are stored or have been read."""
        return list(self._spellings.get(gpus.identity(gpu), ()))

    def memories(self, gpu: str) -> list[int | None]:
        """The totals of memory that it has in those environments."""
        return list(self._memories.get(gpus.identity(gpu), ()))

    def has_source(self, slug: str) -> bool:
        return slug in self._sources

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
        self._definitions[name] = operation
        self._definitions_by_folder.setdefault(dirname(file), {})[name] = operation

    def definition(self, file: str, name: str) -> Operation | None:
        """Two folders may define one name differently, so the file's own folder comes first."""
        beside = self._definitions_by_folder.get(dirname(file), {})
        return beside.get(name) or self._definitions.get(name)

    def definition_beside(self, file: str) -> str | None:
        """The name of the only definition in the file's folder, or else in the whole command."""
        names = self._definitions_by_folder.get(dirname(file)) or self._definitions
        return next(iter(names)) if len(names) == 1 else None

    def parse_once(
        self, kind: type[Protocol | Environment], data: object, digest: str, *, limited: bool
    ) -> Protocol | Environment:
        """Thousands of runs repeat a few protocols and environments, and a digest is slow."""
        earlier, document = self._parsed.get(digest, (None, None))
        if document is None or earlier != data:
            document = kind.parse(data, limited=limited)
            if document.id == digest:
                self._parsed[digest] = data, document
        return document


# Only some formats have a use for each of these fields of `Hints`.
FORMATS_FLAGS = (
    *("unit", "operation", "axes", "implementation", "implementation_column", "harness"),
    *("level", "value", "columns", "suite", "operation_column", "gpu_column", "unit_column"),
    *("parts", "skip", "repeats", "across", "header", "table"),
)


@dataclass(frozen=True)
class Format:
    name: str
    description: str
    recognises: Callable[[File], bool]
    read: Callable[[File, Reading], Iterator[Found]]
    # Lower this only if `read` never looks at the rest, itself or through a builder.
    needs: Needs = Needs.OPERATIONS
    # The import says so if it is given one of `FORMATS_FLAGS` that is not listed here.
    takes: Collection[str] = FORMATS_FLAGS
    # With one of these parts of `Hints`, the person has picked columns, so it is a plain table.
    is_table_with: Collection[str] = ()
