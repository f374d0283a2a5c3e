"""Running totals for each project, source and GPU, so that no list or count has to read the runs.

Each document has a *share* in some totals. A write takes away the shares of the documents that it
replaces, and adds those of the documents that it stores.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

import orjson

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.runs import Run

COUNTS = ("references", "runs", "groups", "operations", "leads", "contested_leads")


class Kind(StrEnum):
    PROJECT = "project"
    SOURCE = "source"
    GPU = "gpu"
    # These three are kept for each GPU.
    OPERATION = "operation"
    FAMILY = "family"
    LEADER = "leader"


class TotalKey(NamedTuple):
    """What a total is about."""

    kind: Kind
    key: str  # a slug, a name or a digest
    gpu: str = ""

    @property
    def id(self) -> str:
        return orjson.dumps(tuple(self)).decode()


@dataclass(frozen=True, kw_only=True)
class Total:
    id: str
    kind: Kind
    key: str
    gpu: str
    references: int = 0  # Documents that name a project or a source. Without any, it is gone.
    runs: int = 0  # neither retracted nor superseded
    groups: int = 0  # that have a ranked run
    operations: int = 0  # that have such runs
    leads: int = 0
    contested_leads: int = 0
    sort_name: str = ""  # a project's name, in lower case
    family: str | None = None  # an operation's, once its manifest is stored

    @classmethod
    def empty(cls, subject: TotalKey) -> Self:
        sort_name = subject.key.casefold() if subject.kind is Kind.PROJECT else ""
        return cls(id=subject.id, sort_name=sort_name, **subject._asdict())

    def plus(self, counts: Mapping[str, int]) -> Self:
        added: dict[str, Any] = {name: getattr(self, name) + n for name, n in counts.items()}
        return replace(self, **added)


Counted = Run | Group | Implementation | Project | Total
_Share = tuple[TotalKey, dict[str, int]]


class Shares(defaultdict[TotalKey, dict[str, int]]):
    """A subject is here even if its counts are zero, since its name must still lead to a page."""

    def __init__(self) -> None:
        super().__init__(dict)

    def touch(self, subject: TotalKey) -> None:
        self.setdefault(subject, {})

    def add(self, documents: Iterable[Counted], sign: int = 1) -> None:
        for document in documents:
            for subject, counts in _shares_of(document):
                found = self[subject]
                for name, number in counts.items():
                    found[name] = found.get(name, 0) + sign * number


def _shares_of(document: Counted) -> Iterator[_Share]:
    match document:
        case Run():
            for kind, key in ((Kind.PROJECT, document.project), (Kind.SOURCE, document.source)):
                if key:
                    yield TotalKey(kind, key), {"references": 1, "runs": not document.withdrawn}
        case Group():
            yield from _shares_of_group(document)
        case Implementation(project=str(slug)) | Project(id=slug):
            yield TotalKey(Kind.PROJECT, slug), {"references": 1}
        case Total(kind=Kind.OPERATION):
            # An operation counts once however many groups it has, so GPUs sum these totals.
            is_measured = bool(document.key and document.runs)
            counts = {"runs": document.runs, "groups": document.groups, "operations": is_measured}
            yield TotalKey(Kind.GPU, document.gpu), counts
            if document.family:
                yield TotalKey(Kind.FAMILY, document.family, document.gpu), counts


def _shares_of_group(group: Group) -> Iterator[_Share]:
    measured = {"runs": group.run_count, "groups": group.ranked_count > 0}
    yield TotalKey(Kind.OPERATION, group.operation or "", group.gpu), measured
    if group.led_by:
        lead = {"leads": 1, "contested_leads": group.contested}
        yield TotalKey(Kind.PROJECT, group.led_by), lead
        yield TotalKey(Kind.LEADER, group.led_by, group.gpu), lead


def from_scratch(
    shares: Shares, names: Mapping[str, str], families: Mapping[str, str]
) -> list[Total]:
    """Every total of a database. `names` are its projects', and `families` its operations'."""
    totals = [labelled(Total.empty(of).plus(n), names, families) for of, n in shares.items()]
    sums = Shares()
    sums.add(totals)
    return totals + [Total.empty(subject).plus(counts) for subject, counts in sums.items()]


def labelled(total: Total, names: Mapping[str, str], families: Mapping[str, str]) -> Total:
    if total.kind is Kind.PROJECT and total.key in names:
        return replace(total, sort_name=cut(names[total.key]).casefold())
    if total.kind is Kind.OPERATION and total.key in families:
        return replace(total, family=families[total.key])
    return total
