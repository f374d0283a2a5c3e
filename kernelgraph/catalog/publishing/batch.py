"""Documents on their way into the database, and what became of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.errors import ExpectedError, Invalid, Several
from kernelgraph.catalog.publishing.questions import Question
from kernelgraph.catalog.review.attestations import Attestation
from kernelgraph.catalog.review.moderation import Supersession
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Rerun, Run
from kernelgraph.catalog.runs.source_texts import RemovedText, SourceText
from kernelgraph.catalog.runs.sources import Source
from kernelgraph.catalog.runs.workloads import Workload

Reference = (
    Source | Project | Operation | Workload | Implementation | Protocol | Environment | SourceText
)
_REFUSALS_SHOWN = 50


@dataclass(frozen=True)
class Superseded:
    run: str  # a digest or a KernelIndex UUID
    supersession: Supersession


@dataclass(frozen=True)
class Reran:
    run: str
    rerun: Rerun


@dataclass(frozen=True)
class PlainRow:
    """A row of an export's table that has no reader of its own. A noun may claim it."""

    table: str
    row: object


# These refer to runs, so an import stores them after all of its runs.
FollowUp = Superseded | Reran | Attestation | PlainRow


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
    document: Reference | Run | RemovedText | FollowUp
    # A run from a result file may be stored already under another digest, and then counts once.
    count_once: bool = False
    restored: bool = False  # It comes from an export, and so was once accepted by a database.
    # Whether its source lists it beside another value, which it then does not correct. None leaves
    # that to the other runs of its file or bundle.
    is_repeat: bool | None = None
    is_rerun: bool = False
    is_part: bool = False  # It is the text of one file of a solution.


@dataclass(frozen=True)
class Refusal:
    place: Place
    cause: str
    field: tuple[str, ...] = ()  # the path of the faulty field, starting from `place`
    is_run: bool = False
    choices: tuple[str, ...] = ()  # what would help, to be listed below the cause
    questions: tuple[Question, ...] = ()

    def __str__(self) -> str:
        return ": ".join(filter(None, (str(self.place), self.cause)))

    @property
    def advice(self) -> list[str]:
        return [*self.choices, *map(str, self.questions)]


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
    about_storing: bool = False  # A check stores nothing, so it leaves such a note out.


@dataclass(frozen=True)
class Understood:
    """How a table was read, so that the person who imports it can see a mistake at once."""

    file: str
    implementations: list[str]  # the first few
    implementation_count: int
    cases: int
    first_case: str
    first_values: dict[str, str]  # by implementation


class Refused(Several):
    """Refuses a bundle, and lists what is wrong with each of its documents."""

    def __init__(self, refusals: Sequence[Refusal], kind: type[ExpectedError] = Invalid) -> None:
        shown = refusals[:_REFUSALS_SHOWN]
        super().__init__([kind(str(each), field=[*each.place.path, *each.field]) for each in shown])


@dataclass
class Outcome:
    created: list[Run] = field(default_factory=list)
    unchanged: list[Run] = field(default_factory=list)  # as stored
    in_order: list[str] = field(default_factory=list)  # the ids of both, as they were offered
    # These runs are refused, unless a later batch brings the manifests that they lack.
    waiting: list[tuple[Item, Refusal]] = field(default_factory=list)
    texts_refused: list[Refusal] = field(default_factory=list)  # of a held token
    references_created: int = 0
    may_supersede: dict[str, str] = field(default_factory=dict)  # new run: stored run
    withdrawn: dict[str, str] = field(default_factory=dict)  # the reason for each run
    backfills: list[str] = field(default_factory=list)  # These have runs left to complete.
    notes: list[str] = field(default_factory=list)
