"""Finding a measurement that is stored already under another digest."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from catalog import names
from catalog.records import Implementation
from catalog.runs import Run
from db.changes import Changes
from db.client import Document
from db.tables import GROUPS, IMPLEMENTATIONS, NEWEST, RUNS, keys


class Sightings:
    def __init__(self, stored: Iterable[Run], implementations: dict[str, Implementation]) -> None:
        self.implementations = implementations
        self._runs: dict[Hashable, list[Run]] = defaultdict(list)
        for run in stored:
            self.add(run)

    def add(self, run: Run) -> None:
        self._runs[self._key(run)].append(run)

    def alike(self, run: Run) -> list[Run]:
        """The stored runs that are this measurement, whatever value they give it."""
        return self._runs.get(self._key(run), [])

    def _key(self, run: Run) -> Hashable:
        if run.external_id:
            return run.source, run.group, run.external_id
        known = self.implementations.get(run.implementation)
        name = names.implementation_name(known).casefold() if known else run.implementation
        # Without a source, one name may be two people's kernels.
        owner = run.source or (known.project if known else None)
        return owner, run.group, name, None if run.undated else run.observed_at


def agree(stored: Run, offered: Run) -> bool:
    """A disqualification corrects a result as much as another value does."""
    return (stored.score, stored.status) == (offered.score, offered.status)


async def gather(changes: Changes, runs: Sequence[Run]) -> Sightings:
    """Reads the runs that may be the same measurement as one of `runs`."""
    groups = await changes.get(GROUPS, (run.group for run in runs))
    runs = [run for run in runs if run.group in groups]
    marks: list[tuple[Document, list[Run]]] = []
    if named := [run for run in runs if run.external_id]:
        marks.append(({"external_id": {"$in": list({run.external_id for run in named})}}, named))
    if undated := [run for run in runs if run.undated and not run.external_id]:
        marks.append(({"undated": True}, undated))
    if dated := [run for run in runs if not run.undated and not run.external_id]:
        marks.append(({"observed_at": {"$in": list({run.observed_at for run in dated})}}, dated))
    stored: dict[str, Run] = {}
    for mark, marked in marks:
        query = {"group": {"$in": list({run.group for run in marked})}, **mark}
        for run in await changes.reader.find(RUNS, query, hint=keys("group", *NEWEST)):
            stored[run.id] = run
    unnamed = (run.implementation for run in (*runs, *stored.values()) if not run.external_id)
    return Sightings(stored.values(), await changes.get(IMPLEMENTATIONS, unnamed))
