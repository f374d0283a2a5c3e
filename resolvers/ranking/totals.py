"""Keeps the totals in step with each transaction, and reads them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from kernelgraph.catalog.ranking.totals import Kind, Shares, Total, TotalKey, labelled
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.ranking import totals
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import OPERATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public
from kernelgraph.resolvers.common.paging import Page, Window

NOUN = Noun(
    table=TOTALS,
    cache_share=0.02,
    node_prefix=None,
    privacy=Public(),
    export=NotExported("Importing the runs counts them again."),
)
_COUNTED: tuple[Table[Any], ...] = (RUNS, GROUPS, IMPLEMENTATIONS, PROJECTS)


async def follow(transaction: Transaction) -> None:
    """Adds a transaction's changes to the totals, once its groups have been updated."""
    shares = Shares()
    for table in _COUNTED:
        if changed := transaction.documents.get(table):
            old = await transaction.before(table, changed.keys() - transaction.created[table])
            async for id, document in time_share.over(changed.items()):
                shares.add([old[id]] if id in old else [], -1)
                shares.add([document])
    if new_operations := transaction.created[OPERATIONS]:
        # Their runs may have come first, and have then counted for no family.
        for total in await totals.of_operations(transaction, new_operations):
            shares.touch(TotalKey(total.kind, total.key, total.gpu))
    # The totals of GPUs and families are sums of those of operations, so they need a second pass.
    sums = await _add(transaction, shares)
    await _add(transaction, sums)


async def _add(transaction: Transaction, shares: Shares) -> Shares:
    """Stores the new totals, and gives what must in turn be added to the sums of totals."""
    ids = {subject: subject.id for subject in shares}
    stored, sums = await transaction.get(TOTALS, ids.values()), Shares()
    before = {of: stored.get(id) or Total.empty(of) for of, id in ids.items()}
    names = {slug: project.name for slug, project in transaction.documents[PROJECTS].items()}
    families = await _missing_families(transaction, before.values())
    for subject, old in before.items():
        new = labelled(old.plus(shares[subject]), names, families)
        if new != stored.get(new.id):
            (transaction.put if new.id in stored else transaction.add)(TOTALS, new)
            sums.add([old], -1)
            sums.add([new])
    return sums


async def _missing_families(transaction: Transaction, found: Iterable[Total]) -> Mapping[str, str]:
    wanted = [each.key for each in found if each.kind is Kind.OPERATION and not each.family]
    return {id: each.family for id, each in (await transaction.get(OPERATIONS, wanted)).items()}


async def of(context: Context, kind: Kind, key: str) -> Total | None:
    return await context.cache[TOTALS].load(TotalKey(kind, key).id)


async def exists(context: Context, kind: Kind, slug: str) -> bool:
    """Whether any document names this project or source."""
    return bool((total := await of(context, kind, slug)) and total.references)


@dataclass(frozen=True)
class Listing:
    """A sorted list of totals."""

    kind: Kind
    order: str  # one of `db.totals.ORDERS`
    gpu: str = ""
    having: str | None = None  # a count that must be above zero
    among: frozenset[str] | None = None  # only those with these keys

    @property
    def query(self) -> Bson:
        return totals.selected(self.kind, self.gpu, having=self.having, among=self.among)


async def _read(cache: Cache, key: tuple[Listing, Span]) -> list[Total]:
    listing, span = key
    return await totals.page(cache.reader, listing.query, listing.order, span)


_PAGES = Lookup(
    fetch=OneByOne(_read),
    stale_by=any_write_to(TOTALS),
    cache_share=0.01,
    weigh=lambda found: 700 * len(found),
)


async def first(context: Context, listing: Listing, count: int) -> list[Total]:
    found: list[Total] = await context.cache[_PAGES].require((listing, Span(count)))
    return found


async def page(context: Context, listing: Listing, window: Window) -> Page[Total]:
    found, field = await context.cache[_PAGES].require((listing, window.span)), listing.order
    total = partial(context.store.reader.count, TOTALS, listing.query)
    return window.page(found, lambda each: [getattr(each, field.lstrip("-")), each.key], total)
