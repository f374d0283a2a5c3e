"""A contest: some groups, and the time within which a run in one of them is an entry."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.ranking.best_runs import BestRun, BestRuns
from kernelgraph.catalog.review.moderation import ModerationAct, ModerationAction
from kernelgraph.catalog.runs.runs import IneligibleReason, Run

PREFIX = "contest:"
_WITHDRAWN = {IneligibleReason.RETRACTED, IneligibleReason.SUPERSEDED}


class ContestState(StrEnum):
    UPCOMING = "upcoming"
    OPEN = "open"
    CLOSED = "closed"


@dataclass(frozen=True, kw_only=True)
class Contest:
    id: str
    title: str
    description: str | None = None
    groups: tuple[str, ...]
    opens_at: datetime
    closes_at: datetime
    # Subscribers have been told of this state. What it is in now follows from the clock alone.
    announced: ContestState

    @property
    def slug(self) -> str:
        return self.id.removeprefix(PREFIX)

    @property
    def next_change(self) -> datetime:
        return self.opens_at if self.announced is ContestState.UPCOMING else self.closes_at

    def state_at(self, at: datetime) -> ContestState:
        if at >= self.closes_at:
            return ContestState.CLOSED
        return ContestState.OPEN if at >= self.opens_at else ContestState.UPCOMING

    def is_entered_by(self, run: Run) -> bool:
        in_time = self.opens_at <= run.published_at < self.closes_at
        return in_time and run.project is not None and run.group in self.groups

    def is_withdrawn(self, run: Run) -> bool:
        """What its project does after the close is passed over."""
        acts = [act for act in run.history if not (act.by_owner and act.at >= self.closes_at)]
        return _withdrawal_among(acts) is not None

    def board_of(self, entries: Iterable[Run]) -> BestRuns:
        """Each project's best entry in one group.

        Nothing here may depend on what an entrant can still change after the close. So an older
        commit's run counts, evidence breaks no tie, and only equal values tie.
        """
        best: dict[str, BestRun] = {}
        for run in entries:
            if _WITHDRAWN.issuperset(run.faults) and not self.is_withdrawn(run):
                entry = BestRun.of(run)._replace(order=format_instant(run.published_at))
                best[entry.entrant] = min(entry, best.get(entry.entrant, entry))
        return BestRuns.of(best.values(), native=True)


def withdrawal_by_moderator(run: Run) -> ModerationAct | None:
    return _withdrawal_among([act for act in run.history if not act.by_owner])


def _withdrawal_among(acts: list[ModerationAct]) -> ModerationAct | None:
    return acts[-1] if acts and acts[-1].action is not ModerationAction.REINSTATED else None


@dataclass(frozen=True, kw_only=True)
class ContestChanged(Event, kind="contest_changed"):
    """It was made or edited, or it opened or closed."""

    contest: About
