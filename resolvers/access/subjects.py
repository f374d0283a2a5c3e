"""Hides the OpenID subjects that an earlier export names, on their way into the database."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from kernelgraph.catalog.access.subjects import Mask, is_plain, is_plain_key, is_secret_name
from kernelgraph.catalog.access.viewers import HIDDEN, hidden_holder_of
from kernelgraph.catalog.publishing.batch import Item, Reran, Superseded
from kernelgraph.catalog.review.attestations import Attestation
from kernelgraph.catalog.review.moderation import Retraction, Supersession
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.access.subject_secret import SubjectSecret

_Withdrawal = TypeVar("_Withdrawal", Retraction, Supersession)
OTHER_SECRET = (
    "The export has records of OpenID users, who own them only where KERNELGRAPH_SUBJECT_SECRET "
    "is what `kernelgraph secret` prints on the old server. This database lacks that secret."
)


async def hidden(secret: SubjectSecret, items: Sequence[Item], *, dry_run: bool) -> Sequence[Item]:
    if not any(map(_names_a_subject, items)):
        return items
    # A dry run stores nothing, and so must not make the database's secret.
    mask = (await secret.stored() or Mask(secrets.token_hex())) if dry_run else await secret.mask()
    return [_hidden(item, mask) for item in items]


async def has_strangers(secret: SubjectSecret, items: Sequence[Item]) -> bool:
    """Whether any of these belongs to a subject that was hidden with another secret."""
    holders = {
        each for item in items for each in _holders(item) if each and each.startswith(HIDDEN)
    }
    if not holders:
        return False
    mask = await secret.stored()
    return mask is None or not all(map(mask.made, holders))


def _holders(item: Item) -> Iterator[str | None]:
    match item.document:
        case Run() as run:
            yield run.publisher and hidden_holder_of(run.publisher)
            yield from (each.actor for each in run.withdrawals)
        case Superseded(supersession=made):
            yield made.actor
        case Reran(rerun=rerun):
            yield rerun.holder
        case Attestation(holder=holder):
            yield holder


def _names_a_subject(item: Item) -> bool:
    if isinstance(run := item.document, Run) and is_plain_key(run.publisher, run.published_by):
        return True
    return any(map(is_plain, _holders(item)))


def _hidden(item: Item, mask: Mask) -> Item:
    match item.document:
        case Run() as run:
            key = run.publisher and mask.publisher(run.publisher, run.published_by)
            retraction = run.retraction and _by_hidden(run.retraction, mask)
            supersession = run.supersession and _by_hidden(run.supersession, mask)
            run = replace(run, publisher=key, retraction=retraction, supersession=supersession)
            return replace(item, document=_without_secret_names(run, item.document))
        case Superseded(run=id, supersession=made):
            return replace(item, document=Superseded(id, _by_hidden(made, mask)))
        case Reran(run=id, rerun=rerun):
            return replace(
                item, document=Reran(id, replace(rerun, holder=mask.holder(rerun.holder)))
            )
        case Attestation(holder=holder, author=author) as said:
            said = replace(said, holder=mask.holder(holder), author=mask.name(holder, author))
            return replace(item, document=said)
    return item


def _without_secret_names(run: Run, plain: Run) -> Run:
    def shown(name: str | None) -> str | None:
        actors = (each.actor for each in plain.withdrawals)
        return None if is_secret_name(name, plain.publisher, actors) else name

    acts = tuple(replace(act, by=shown(act.by)) for act in run.moderation)
    return replace(run, published_by=shown(run.published_by), moderation=acts)


def _by_hidden(made: _Withdrawal, mask: Mask) -> _Withdrawal:
    return replace(made, actor=made.actor and mask.holder(made.actor))
