"""What has been done to a run since it was published."""

from datetime import datetime
from typing import Self

import strawberry

from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.review import moderation as catalog_moderation
from kernelgraph.catalog.review.moderation import ModerationAction
from kernelgraph.graph.common.costs import LOOKUP, cost
from kernelgraph.graph.common.fields import Info, described
from kernelgraph.graph.common.lazy import LazyRun
from kernelgraph.graph.runs import runs as graph_runs

strawberry.enum(ModerationAction, description="What was done to a run.")


@strawberry.type(description="A run's withdrawal from every ranking.")
class Retraction:
    at: datetime = described("When.")
    reason: str = described("Why.")
    by_owner: bool = described(
        "Whether a held token made it, or its import's sender. A moderator may then retract again."
    )


@strawberry.type(description="A run's replacement by a corrected one.")
class Supersession:
    successor: strawberry.Private[str]
    at: datetime = described("When.")
    reason: str = described("Why.")

    @strawberry.field(description="The run that replaces it.", metadata=cost(LOOKUP))
    async def by(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.successor)


@strawberry.type(description="A retraction, a supersession or a reinstatement.")
class ModerationAct:
    action: ModerationAction = described("Which of them.")
    at: datetime = described("When.")
    by: str | None = described("A token's name or a display name. Null where none is known.")
    reason: str = described("Why.")

    @classmethod
    def of(cls, act: catalog_moderation.ModerationAct) -> Self:
        by, reason = act.by and cut(act.by), cut(act.reason, LONGEST_TEXT)
        return cls(action=act.action, at=act.at, by=by, reason=reason)
