"""What every reader gives back, and what it may draw on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from os.path import dirname
from typing import Any, TypeVar

from cachetools import LRUCache

from catalog.batch import Item, Place, Refusal
from catalog.errors import ExpectedError, Invalid
from catalog.records import Environment, Operation, Protocol, Stored, Workload
from catalog.runs import Run
from catalog.times import now
from sources.files import File

S = TypeVar("S", bound=Stored[Any])


@dataclass(frozen=True)
class NotRead:
    """Something that is not ours to read, such as a row of a serving table."""

    kind: str


@dataclass(frozen=True)
class Skipped:
    """A place for a run that holds none, such as an empty cell."""

    why: str
    crashed: bool = False


@dataclass(frozen=True)
class Note:
    """Something that the person importing should know. Each is said once."""

    text: str


Found = Item | Refusal | NotRead | Skipped | Note


@dataclass(frozen=True)
class Hints:
    """What the command line says where a file does not."""

    format: str | None = None
    gpu: str | None = None
    unit: str | None = None
    operation: str | None = None
    axes: str | None = None
    implementation: str | None = None
    harness: str | None = None
    project: str | None = None
    observed_at: datetime | None = None


class Lookup:
    """What is stored already. This one knows nothing."""

    def operation(self, name: str) -> Operation | None:
        """By digest, slug or alias."""
        return None

    def suites(self, operation: str) -> list[Workload]:
        return []


@dataclass
class Reading:
    """One command's pass over its files."""

    hints: Hints = field(default_factory=Hints)
    lookup: Lookup = field(default_factory=Lookup)
    started: datetime = field(default_factory=now)
    definitions: dict[str, Operation] = field(default_factory=dict)  # of traces, by name
    defined_in: dict[str, list[str]] = field(default_factory=dict)  # their names, by folder
    boards: dict[int, str] = field(default_factory=dict)  # KernelBot's names for its ids
    _shared: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    _built: LRUCache[bytes, Any] = field(default_factory=lambda: LRUCache(2000))
    _operations: dict[str, Operation | None] = field(default_factory=dict)
    _suites: dict[str, dict[str, Workload]] = field(default_factory=dict)
    _suites_asked: set[str] = field(default_factory=set)

    def remember(self, record: object) -> None:
        """Lets a later file of this command find what an earlier one brought."""
        if isinstance(record, Operation):
            for name in (record.id, record.slug, *record.aliases):
                if record.curated or self.operation(name) is None:
                    self._operations[name] = record
        elif isinstance(record, Workload) and record.suite:
            self._suites.setdefault(record.operation, {})[record.id] = record

    def define(self, file: str, name: str, operation: Operation) -> None:
        self.definitions[name] = operation
        self.defined_in.setdefault(dirname(file), []).append(name)

    def definition_beside(self, file: str) -> str | None:
        """The one definition in a file's folder, or else in the whole command."""
        names = self.defined_in.get(dirname(file)) or list(self.definitions)
        return names[0] if len(names) == 1 else None

    def operation(self, *names: str) -> Operation | None:
        for name in names:
            if name not in self._operations:
                self._operations[name] = self.lookup.operation(name)
            if found := self._operations[name]:
                return found
        return None

    def suites(self, operation: Operation) -> list[Workload]:
        known = self._suites.setdefault(operation.id, {})
        if operation.id not in self._suites_asked:
            self._suites_asked.add(operation.id)
            known.update({suite.id: suite for suite in self.lookup.suites(operation.id)})
        return list(known.values())

    def build(self, kind: type[S], manifest: dict[str, Any], **facts: Any) -> S:
        """Rows repeat their workload and implementation: each is checked and hashed once."""
        key = repr((manifest, facts)).encode(errors="replace")
        if key not in self._built:
            self._built[key] = kind.parse(manifest, **facts)
        record: S = self._built[key]
        return record

    def shared(self, kind: type[Stored[Any]], data: Any, digest: str) -> Any:
        """Thousands of runs bring the same few protocols and environments: each is hashed once."""
        known, record = self._shared.get(digest, (None, None))
        if record is None or known != data:
            record = kind.parse(data)
            if record.id == digest:
                self._shared[digest] = data, record
        return record


@dataclass(frozen=True)
class Format:
    name: str
    description: str
    recognises: Callable[[File], bool]
    read: Callable[[File, Reading], Iterator[Found]]


def guarded(place: Place, found: Iterable[Found], *, is_run: bool = False) -> list[Found]:
    """All that one record gives, or its refusal alone. `found` is lazy, and may raise."""
    try:
        return list(found)
    except FlagsNeeded:
        raise
    except ExpectedError as error:
        return [Refusal(place, str(error), error.field, is_run)]


def each_record(
    records: Iterable[tuple[Place, Any] | Refusal],
    read: Callable[[Place, Any, Reading], Iterable[Found]],
    reading: Reading,
    *,
    is_run: bool = True,
) -> Iterator[Found]:
    """A bad record is refused alone. Missing flags refuse the file, since all rows lack them."""
    for found in records:
        if isinstance(found, Refusal):
            yield found
        else:
            yield from guarded(found[0], read(*found, reading), is_run=is_run)


class FlagsNeeded(Invalid):
    def __init__(self, needed: dict[str, str]) -> None:
        """Each flag, with what it would tell."""
        listed = "".join(f"\n  {flag}: {meaning}" for flag, meaning in needed.items())
        super().__init__(f"does not say all that a run needs. Add:{listed}")


def within(name: str, parse: Callable[[], Any]) -> Any:
    """Puts the part of a record that an error came from before the field that it names."""
    try:
        return parse()
    except Invalid as error:
        joint = "." if error.field else ": "
        raise Invalid(f"{name}{joint}{error}", field=[name, *error.field]) from None


def run_with_setting(
    place: Place, page: dict[str, Any], reading: Reading, **facts: Any
) -> Iterator[Item]:
    """A `{run, protocol, environment}`, of which the last two may be stored already."""
    run: Run = within("run", lambda: Run.parse(page.get("run"), **facts))
    for name, kind in (("protocol", Protocol), ("environment", Environment)):
        if name in page:
            stated = getattr(run, name)
            record = within(name, lambda: reading.shared(kind, page[name], stated))  # noqa: B023
            if record.id != stated:
                raise Invalid(
                    f"run.spec.{name}Digest: the run states {stated}, but the {name} "
                    f"given with it is {record.id}",
                    field=["run", "spec", f"{name}Digest"],
                )
            yield Item(place, record)
    yield Item(place, run)
