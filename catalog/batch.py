"""Records on their way into the database, and what became of them."""

from dataclasses import dataclass, field

from catalog.community import Attestation
from catalog.records import (
    Environment,
    Implementation,
    Operation,
    Project,
    Protocol,
    Source,
    Workload,
)
from catalog.runs import Rerun, Run, Supersession

Reference = Source | Project | Operation | Workload | Implementation | Protocol | Environment


@dataclass(frozen=True)
class Superseded:
    run: str  # a digest or a KernelIndex UUID
    supersession: Supersession


@dataclass(frozen=True)
class Reran:
    run: str
    rerun: Rerun


# What is said about runs, and so is stored after all of them.
Annotation = Superseded | Reran | Attestation


@dataclass(frozen=True)
class Place:
    """Where in an input something stands."""

    file: str = ""
    line: int | None = None
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, (where, ".".join(self.path))))

    def at(self, *path: str | int) -> "Place":
        return Place(self.file, self.line, (*self.path, *map(str, path)))


@dataclass(frozen=True)
class Item:
    place: Place
    record: Reference | Run | Annotation
    # Read from a result file, so it may be a stored measurement under another digest.
    count_once: bool = False


@dataclass(frozen=True)
class Refusal:
    place: Place
    cause: str
    field: tuple[str, ...] = ()  # below `place`; `cause` names it too
    is_run: bool = False

    def __str__(self) -> str:
        return ": ".join(filter(None, (str(self.place), self.cause)))


@dataclass
class Outcome:
    created: list[Run] = field(default_factory=list)
    unchanged: list[Run] = field(default_factory=list)  # as stored
    in_order: list[str] = field(default_factory=list)  # the ids of both, as they were offered
    # Runs whose protocol or environment is not known yet, with the refusal that awaits each.
    waiting: list[tuple[Item, Refusal]] = field(default_factory=list)
    references_created: int = 0
    may_supersede: dict[str, str] = field(default_factory=dict)  # new run: stored run
