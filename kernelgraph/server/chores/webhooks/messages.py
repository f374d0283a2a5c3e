"""Turns the events of one write into what a webhook is told of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.events import Event
from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.common.words import counted, times_worse_in_words
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.changes import ChangeDetected
from kernelgraph.catalog.history.webhooks import Alert, Webhook
from kernelgraph.catalog.ranking.groups import LeaderCause, LeaderChanged
from kernelgraph.catalog.review.attestations import AttestationCreated
from kernelgraph.catalog.runs import names, units
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.log import LogEntry
from kernelgraph.db.history.changes import CHANGES
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.review.attestations import ATTESTATIONS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.history import conditions, series
from kernelgraph.resolvers.ranking import groups
from kernelgraph.resolvers.runs import runs
from kernelgraph.server.chores.webhooks.dialects import Line, Link, Message

KINDS: dict[Alert, type[Event]] = {
    Alert.REGRESSION: ChangeDetected,
    Alert.LEADER: LeaderChanged,
    Alert.ATTESTATION: AttestationCreated,
}
_MOST_LISTED = 500


@dataclass(frozen=True)
class _Told:
    data: dict[str, Any]
    line: Line


async def compose(
    context: Context, webhook: Webhook, entries: Sequence[LogEntry[Event]]
) -> Message | None:
    """None where the webhook wants to hear of none of them."""
    teller, told = _Teller(context, webhook), []
    async for entry in time_share.over(entries):
        if each := await teller.tell(entry.event):
            told.append(each)
    if not told:
        return None
    first, count = entries[0], len(told)
    listed = [each.data for each in told[:_MOST_LISTED]]
    heading: Line
    match first.event:
        case ChangeDetected(project=project):
            commit = listed[0]["run"]["commit"]
            type, data = "regression.detected", {"project": project, "commit": commit}
            data["changes"] = listed
            where = Link(project, context.url(paths.history(project)))
            blamed = Link(commit["sha"][:12], commit["url"])
            heading = [counted(count, "regression"), " in ", where, " at commit ", blamed]
            if listed[0]["gradual"]:
                heading = [counted(count, "gradual regression"), " in ", where]
        case LeaderChanged():
            type, data = "leader.changed", {"leaders": listed}
            heading = [counted(count, "new leader")]
        case _:
            type, data = "attestation.created", {"attestations": listed}
            heading = [counted(count, "new attestation")]
    id = f"msg_{webhook.id.partition(':')[2]}_{first.id}"
    return Message(id, type, first.at, data | {"count": count}, heading, [t.line for t in told])


@dataclass(frozen=True)
class _Teller:
    context: Context
    webhook: Webhook

    async def tell(self, event: Event) -> _Told | None:
        match event:
            case ChangeDetected():
                return await self._regression(event)
            case LeaderChanged():
                return await self._leader(event)
            case AttestationCreated():
                return await self._attestation(event)
        return None

    def _wants(self, run: Run | None) -> bool:
        project, group = self.webhook.project, self.webhook.group
        return run is not None and project in (None, run.project) and group in (None, run.group)

    async def _regression(self, event: ChangeDetected) -> _Told | None:
        cache = self.context.cache
        change = await cache[CHANGES].require(event.change)
        if not (change.standing and change.regression) or change.acceptance:
            return None
        run, previous = await cache[RUNS].require_many([change.run, change.previous])
        if not self._wants(run) or self.webhook.branch not in (None, change.branch):
            return None
        of, group = await cache[SERIES].require(change.series), await self._group(run)
        url = series.url(self.context, of)
        before, after = (units.display(v, group["unit"]) for v in (change.before, change.after))
        transition = await conditions.transition_between(self.context, previous, run)
        data = {
            "series": {"id": of.id, "url": url, "branch": of.branch, "implementation": of.name},
            "group": group,
            "timesWorse": change.times_worse,
            "gradual": change.gradual,
            "transition": transition,
            "before": change.before,
            "after": change.after,
            "run": await self._run(run),
            "previous": await self._run(previous),
        }
        size = times_worse_in_words(change.times_worse, change.before, change.after)
        figures = f": {before} → {after}, {size}"
        if change.gradual:
            figures += f", from {(previous.sha or '')[:12]} to {change.sha[:12]}"
        figures += f" ({transition})" if transition else ""
        return _Told(data, [Link(group["name"], url), f" by {of.name} on {of.branch}", figures])

    async def _leader(self, event: LeaderChanged) -> _Told | None:
        if event.leader is None:
            return None
        leader = await self.context.cache[RUNS].require(event.leader)
        previous = await self.context.cache[RUNS].load(event.previous) if event.previous else None
        if not (self._wants(leader) or self._wants(previous)):
            return None
        if _is_no_news(leader, previous, event.cause):
            return None
        group, run = await self._group(leader), await self._run(leader)
        data = {
            "group": group,
            "leader": run,
            "previous": await self._run(previous) if previous else None,
            "cause": event.cause and event.cause.name,
        }
        who, where = Link(run["implementation"], run["url"]), Link(group["name"], group["url"])
        return _Told(data, [who, " leads ", where, f" with {run['display']}"])

    async def _attestation(self, event: AttestationCreated) -> _Told | None:
        said = await self.context.cache[ATTESTATIONS].require(event.attestation)
        about = await self.context.cache[RUNS].require(said.run)
        if said.hidden or not self._wants(about):
            return None
        group, run = await self._group(about), await self._run(about)
        data = {
            "id": said.id,
            "type": said.type.name,
            "author": cut(said.author),
            "body": cut(said.body, LONGEST_TEXT),
            "run": run,
            "group": group,
        }
        what = Link(f"{run['implementation']} · {group['name']}", run["url"])
        return _Told(
            data, [said.author, f", {said.type.replace('_', ' ')}: ", what, ": ", said.body]
        )

    async def _group(self, run: Run) -> dict[str, Any]:
        group = await self.context.cache[GROUPS].require(run.group)
        return {
            "id": group.id,
            "url": groups.url(self.context, group),
            "name": await groups.case_name(self.context, group),
            "unit": group.unit,
        }

    async def _run(self, run: Run) -> dict[str, Any]:
        code = await self.context.cache[IMPLEMENTATIONS].load(run.implementation)
        data = {
            "id": run.id,
            "url": runs.url(self.context, run),
            "project": run.project,
            "implementation": names.implementation_name(code) if code else short(run.id),
            "value": run.primary.value if run.primary else None,
            "display": run.primary.display if run.primary else None,
        }
        if (found := await runs.commit_of(self.context, run)) is None:
            return data | {"commit": None}
        commit, url = found[0], commits.url(found[1], found[0].sha)
        at = commit.committed_at and format_instant(commit.committed_at)
        return {**data, "commit": {"sha": commit.sha, "url": url, "committedAt": at}}


def _is_no_news(leader: Run, previous: Run | None, cause: LeaderCause | None) -> bool:
    """Noise moves the lead among a project's commits and kernels, and upgrades begin groups."""
    if leader.commit is None:
        return False
    if leader.commit.quiet and cause is LeaderCause.NEW_RUN:
        return True
    if leader.legs:
        return previous is None or previous.project == leader.project
    kernel = attrgetter("project", "series_name")
    return previous is not None and kernel(leader) == kernel(previous)
