"""Keeps an export's superseded runs from ever ranking, even if its import is interrupted.

The row that supersedes a run comes long after the run's own. So such a run is held back until the
end, and then is stored with its supersession, after the run that superseded it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from kernelgraph.catalog.publishing.batch import Item, Refusal, Superseded
from kernelgraph.catalog.review.moderation import ModerationAction, Supersession
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.sources.formats.export.wholeness import Survey
from kernelgraph.sources.reading import Found

_LEFT_OUT = (
    "the run is left out: it was superseded, but the export lacks the row that says by which run, "
    "or lacks that run. The export is cut off or damaged, so copy or export it again"
)


def with_supersessions(found: Iterator[Found], survey: Survey) -> Iterator[Found]:
    held: list[tuple[Item, Run]] = []
    supersessions: dict[str, Supersession] = {}
    successors: set[str] = set()  # those that have been passed on
    latest = None
    for each in found:
        match each:
            case Item(document=Run() as run) if survey.superseded & {run.id, run.upstream_id}:
                held.append((each, run))
                continue
            case Item(document=Run() as run) if survey.has_unmarked_rows and _says_superseded(run):
                yield Refusal(each.place, _LEFT_OUT, is_run=True)
                continue
            case Item(document=Run() as run):
                latest = run.id
                successors |= survey.successors & {latest}
            case Item(document=Superseded(name, supersession)):
                supersessions.setdefault(name.lower(), supersession)
                # KernelIndex says so in the successor's own row, which may not state its digest.
                successors |= {supersession.by} & {latest}
        yield each
    yield from _successors_first(held, supersessions, successors)


def _says_superseded(run: Run) -> bool:
    acts = (act for act in run.moderation if act.action is ModerationAction.SUPERSEDED)
    return any(not run.reinstated_since(act.at) for act in acts)


def _successors_first(
    held: list[tuple[Item, Run]], supersessions: dict[str, Supersession], successors: set[str]
) -> Iterator[Found]:
    waiting: dict[str | None, list[tuple[Item, Run]]] = defaultdict(list)
    for item, run in held:
        made = supersessions.get(run.id) or supersessions.get(run.upstream_id or "")
        stands = made and not run.reinstated_since(made.at)
        waiting[made.by if made else None].append(
            (item, replace(run, supersession=made) if stands else run)
        )
    ready = sorted(successors)
    while ready:
        for item, run in waiting.pop(ready.pop(), ()):
            yield replace(item, document=run)
            ready.append(run.id)
    for item, _ in chain(*waiting.values()):
        yield Refusal(item.place, _LEFT_OUT, is_run=True)
