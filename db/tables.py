"""The collections: what each one holds, and the index behind each query."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from pydantic import TypeAdapter
from pymongo import IndexModel

from catalog import records
from catalog.access import Token
from catalog.community import Attestation, Report
from catalog.events import Event
from catalog.ranking import Rung
from catalog.runs import Group, Run
from db.client import Document


class Identified(Protocol):
    @property
    def id(self) -> Any: ...


R = TypeVar("R", bound=Identified)
Sort = list[tuple[str, int]]

META = "meta"
COUNTERS = {"_id": "counters"}  # the document in META that numbers the events
GROUPS_OF_OPERATION = "groups_of_operation"
GROUPS_OF_PROJECT = "groups_of_project"
GROUPS_OF_SOURCE = "groups_of_source"


def keys(*names: str) -> Sort:
    """`-name` is descending."""
    return [(name.lstrip("-"), -1 if name.startswith("-") else 1) for name in names]


def index(*names: str, having: str | None = None) -> IndexModel:
    if having is None:
        return IndexModel(keys(*names))
    return IndexModel(keys(*names), partialFilterExpression={having: {"$exists": True}})


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    name: str
    record: type[R]
    indexes: Sequence[IndexModel] = ()
    # Fields that only indexes need.
    computed: Callable[[R], Document] = field(default=lambda record: {})
    # Cached answers, as (cache, key), that a change to a record makes stale besides itself.
    feeds: Callable[[R], Iterable[tuple[str, str | None]]] = field(default=lambda record: ())

    @cached_property
    def _adapter(self) -> TypeAdapter[R]:
        return TypeAdapter(self.record)

    def dump(self, record: R) -> Document:
        document: Document = self._adapter.dump_python(record, exclude_none=True)
        return {"_id": document.pop("id"), **document, **self.computed(record)}

    def load(self, document: Document) -> R:
        return self._adapter.validate_python({**document, "id": document["_id"]})


def _board_fields(run: Run) -> Document:
    """Only an eligible run has `board`, so the indexes on it hold exactly the ranked runs."""
    if not run.eligible:
        return {}
    rung = Rung.of(run)
    return {
        "board": run.group,
        "score": run.score,
        "order": run.order,
        "low": rung.low,
        "high": rung.high,
        "entrant": run.entrant,
    }


NEWEST = ("-observed_at", "-_id")
BOARD = ("board", "score", "order", "low", "high")
RECORDS = (*NEWEST, "reign.until")
# Most selective first: a list of runs reads the index of the first of these that it filters by.
RUN_FILTERS = ("implementation", "group", "project", "operation", "source", "gpu", "status")

RUNS = Table(
    "runs",
    Run,
    [
        index(*NEWEST),
        *(index(name, *NEWEST) for name in RUN_FILTERS),
        index("upstream_id", having="upstream_id"),
        index("reruns.run", having="reruns.run"),
        index(*BOARD, having="board"),
        index("group", "reign.until", having="reign.until"),
        *(index(*by, *RECORDS, having="reign.until") for by in ([], ["source"], ["gpu"])),
        index("board", "entrant", having="board"),
        index("project", "board"),
        index("source", "board"),
    ],
    computed=_board_fields,
    feeds=lambda run: [(GROUPS_OF_PROJECT, run.project), (GROUPS_OF_SOURCE, run.source)],
)
GROUPS = Table(
    "groups",
    Group,
    [index("comparison_key"), index("operation"), index("workload")],
    feeds=lambda group: [(GROUPS_OF_OPERATION, group.operation)],
)
PROTOCOLS = Table("protocols", records.Protocol)
ENVIRONMENTS = Table("environments", records.Environment)
WORKLOADS = Table("workloads", records.Workload, [index("operation", "suite", "_id")])
OPERATIONS = Table("operations", records.Operation)
IMPLEMENTATIONS = Table("implementations", records.Implementation)
PROJECTS = Table("projects", records.Project)
SOURCES = Table("sources", records.Source)
ATTESTATIONS = Table(
    "attestations",
    Attestation,
    [
        index("run", "-_id"),
        index("run", "holder", "created_at"),
        index("holder", "idempotency_key", having="idempotency_key"),
    ],
)
REPORTS = Table("reports", Report, [index("state", "-_id"), index("filer", "created_at")])
TOKENS = Table("tokens", Token, [index("name")])
EVENTS = Table("events", Event, [index("type", "_id")])

REFERENCES: tuple[Table[Any], ...] = (
    SOURCES,
    PROJECTS,
    OPERATIONS,
    WORKLOADS,
    IMPLEMENTATIONS,
    PROTOCOLS,
    ENVIRONMENTS,
)
ALL: tuple[Table[Any], ...] = (*REFERENCES, RUNS, GROUPS, ATTESTATIONS, REPORTS, TOKENS, EVENTS)
