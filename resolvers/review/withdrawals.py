"""Withdraws what a source has taken back, and keeps a withdrawn result from coming back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from kernelgraph.catalog.access.viewers import OPERATOR, holder_key
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.review import taking_back
from kernelgraph.catalog.review.moderation import Retraction, Supersession
from kernelgraph.catalog.review.taking_back import is_dated_later, result_mark, value_mark
from kernelgraph.catalog.runs import names, units
from kernelgraph.catalog.runs.runs import Run, RunRetracted, RunSuperseded
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.publishing import duplicates

Related = dict[str, dict[str, Run]]  # for each mark, the runs that have it, by id


class Offer(NamedTuple):
    item: Item
    run: Run  # the run that it became, or that was stored already
    is_new: bool


async def related_to(write: Write, runs: Sequence[Run]) -> Related:
    """Reads the stored runs that `follow` may need, before `runs` are added."""
    marks = {
        mark async for run in time_share.over(runs) for mark in (result_mark(run), value_mark(run))
    }
    related: Related = defaultdict(dict)
    async for run in time_share.over(await db_runs.marked(write, {mark for mark in marks if mark})):
        for mark in taking_back.marks_of(run):
            related[mark][run.id] = run
    return related


async def follow(write: Write, offers: Sequence[Offer], related: Related) -> dict[str, str]:
    """Gives the reason for each run that it withdrew."""
    reasons: dict[str, str] = {}
    by_result: dict[str, list[Offer]] = defaultdict(list)
    repeats = taking_back.Repeats()
    async for offer in time_share.over(offers):
        if offer.is_new and (alike := related.get(value_mark(offer.run) or "")):
            reasons |= await _keep_out(write, offer, list(alike.values()))
        if (mark := result_mark(offer.run)) and not offer.item.is_rerun:
            by_result[mark].append(offer._replace(item=repeats.flagged(offer.item)))
            related[mark][offer.run.id] = offer.run
    disputed = {mark: related[mark] for mark in by_result if len(related[mark]) > 1}
    if not disputed:
        return reasons
    # A rerun may keep the external id of its original, but it is not the source's word.
    originals = await db_runs.rerun_by(write, [id for runs in disputed.values() for id in runs])
    reruns = {each.run for run in originals for each in run.reruns}
    async for mark, runs in time_share.over(disputed.items()):
        told = {id: run for id, run in runs.items() if id not in reruns}
        offered = [offer for offer in by_result[mark] if offer.run.id in told]
        is_export = all(offer.item.restored for offer in offered)
        pairs = (*_failures(write, told), *_corrections(write, told, offered))
        async for run, by in time_share.over(pairs):
            run, by = write.latest(RUNS, run), write.latest(RUNS, by)
            if _stands_against(run, by) or (is_export and _is_left_to_export(run, by)):
                continue
            made = Supersession(run.next_act_at(write.at), taking_back.reason_given_by(by), by.id)
            reasons |= _withdraw(write, run, made)
    return reasons


def _failures(write: Write, runs: dict[str, Run]) -> Iterator[tuple[Run, Run]]:
    """Each result with the newest failure that takes it back."""
    latest = [write.latest(RUNS, run) for run in runs.values()]
    failures = [run for run in latest if taking_back.has_failed(run) and not run.withdrawn]
    failures.sort(key=lambda run: (run.observed_at, run.published_at), reverse=True)
    for run in filter(value_mark, latest):
        if by := next((f for f in failures if taking_back.failure_takes_back(f, run)), None):
            yield run, by


def _corrections(
    write: Write, runs: dict[str, Run], offers: list[Offer]
) -> Iterator[tuple[Run, Run]]:
    """Each value with one that corrects it. Measurements of one commit are repeats."""
    repeats = {offer.run.id for offer in offers if offer.item.is_repeat}
    to_come = {offer.run.id for offer in offers if offer.is_new}
    for item, run, is_new in offers:
        to_come.discard(run.id)
        if item.is_repeat or run.commit or not value_mark(run):
            continue
        for other in (runs[id] for id in sorted(runs.keys() - repeats - to_come)):
            if other.group != run.group or not value_mark(other) or duplicates.agree(other, run):
                continue
            if is_new:
                yield (run, other) if _is_newer(other, run) else (other, run)
            elif other.published_at < run.published_at and not _is_newer(other, run):
                yield other, run


def _is_newer(run: Run, than: Run) -> bool:
    if is_dated_later(than, run):
        return False
    return is_dated_later(run, than) or run.published_at > than.published_at


def _stands_against(run: Run, by: Run) -> bool:
    """A moderator who reinstates a run overrules what its source had said by then."""
    return run.withdrawn or by.withdrawn or run.reinstated_since(by.published_at)


def _is_left_to_export(run: Run, by: Run) -> bool:
    """Our exports bring their supersessions, and say only at their end which runs are reruns."""
    # A rerun has a publisher, so a failure without one is the source's own word.
    is_failure = run.upstream_id and taking_back.has_failed(by) and not by.publisher
    return bool(run.moderation) or not (
        by.upstream_id or is_failure or taking_back.is_disqualified(by)
    )


async def _keep_out(write: Write, offer: Offer, alike: list[Run]) -> dict[str, str]:
    """Hands a withdrawal on to a new run with the same result. `alike` have its value."""
    run = write.latest(RUNS, offer.run)
    if run.history:
        return {}
    for made in await _handed_on(write, run, alike):
        # An export's run that is older than the withdrawal stood beside it there.
        if not offer.item.restored or made.at < run.published_at:
            return _withdraw(write, run, made)
    return {}


async def reasons_to_stay_out(write: Write, runs: Sequence[Run]) -> dict[str, str]:
    """Why their owner may not reinstate them, or they could keep a copy ready for a retraction."""
    related, reasons = await related_to(write, runs), {}
    async for run in time_share.over(runs):
        if made := await _handed_on(write, run, list(related[value_mark(run) or ""].values())):
            reasons[run.id] = made[0].reason
    return reasons


async def _handed_on(write: Write, run: Run, alike: list[Run]) -> list[Retraction | Supersession]:
    found = []
    for stored in (write.latest(RUNS, each) for each in alike if each.id != run.id):
        for made in stored.withdrawals:
            if _binds(made, stored, run) and await _is_same_result(write, stored, run):
                why = f"It repeats {short(stored.id)}, which was {made.act.action}: {made.reason}"
                found.append(replace(made, reason=why))
    return found


def _binds(made: Retraction | Supersession, stored: Run, run: Run) -> bool:
    """An owner's own withdrawal does not, and nor does one for claiming another's code."""
    if made.actor is None:
        if isinstance(made, Retraction):
            return not stored.provisional
        return not (run.external_id and result_mark(run) == result_mark(stored))
    by_held = made.by_owner if isinstance(made, Retraction) else stored.provisional
    return not (by_held and holder_key(made.actor) == (stored.publisher or holder_key(OPERATOR)))


async def _is_same_result(write: Write, stored: Run, run: Run) -> bool:
    """Whether two runs of one group with one value are the same result."""
    if stored.implementation == run.implementation:
        return True
    # A size, or a coarse timer, gives one value at many commits.
    if run.commit and (stored.commit.sha != run.commit.sha if stored.commit else _is_count(run)):
        return False
    if run.provisional:
        # A held token chooses its kernels' names and revisions, so those prove nothing.
        is_same_holder = stored.provisional and run.publisher == stored.publisher
        return is_same_holder or run.project == stored.project
    if run.external_id and stored.external_id:
        return result_mark(run) == result_mark(stored)
    known = await write.get(IMPLEMENTATIONS, (stored.implementation, run.implementation))
    called = {names.implementation_name(each).casefold() for each in known.values()}
    return run.project == stored.project and len(known) == 2 and len(called) == 1


def _is_count(run: Run) -> bool:
    unit = run.primary.unit if run.primary else ""
    return units.kind_of(unit) == "size" or not units.tells_direction(unit)


def _withdraw(write: Write, run: Run, made: Retraction | Supersession) -> dict[str, str]:
    run = run.with_acts([made.act])
    if isinstance(made, Retraction):
        write.put(RUNS, replace(run, retraction=made))
        write.log(RunRetracted(run=run.id, reason=made.reason))
    else:
        write.put(RUNS, replace(run, supersession=made))
        write.log(RunSuperseded(run=run.id, by=made.by, reason=made.reason))
    return {run.id: made.reason}
