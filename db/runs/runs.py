"""The runs' collection, and the queries that find and list runs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from pymongo import IndexModel

from kernelgraph.catalog.common.times import END_OF_TIME
from kernelgraph.catalog.history.decisions import USUAL_MAINS
from kernelgraph.catalog.publishing.backfills import Backfill, BackfilledBy
from kernelgraph.catalog.ranking.ranks import LadderEntry
from kernelgraph.catalog.review import taking_back
from kernelgraph.catalog.runs.filters import Selection
from kernelgraph.catalog.runs.manifests.run import RunStatus
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span, past
from kernelgraph.db.engine.table import ID_START, Sort, Table, id_start, index, keys
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, PROTOCOLS, SOURCES, WORKLOADS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS

NEWEST = ("-counts_from", f"-{ID_START}")
OLDEST = ("counts_from", ID_START)
PUBLISHED = ("-published_at", f"-{ID_START}")
# With the time of observation in these indexes, a filter on that time reads no run.
BY_TIME = (*NEWEST, "observed_at")
_BY_PUBLICATION = (*PUBLISHED, "observed_at")
BOARD = ("board", "score", "order", "low", "high")
ZEROS = ("zero", "score", "order")
RECORD_UNTIL = "reign.until"  # `Run.record_span.until`, under its stored name
RECORDS = (*BY_TIME, RECORD_UNTIL)
PUBLISHED_RECORDS = (*_BY_PUBLICATION, RECORD_UNTIL)
IN_SERIES = ("series", "-position", "-_id", "score", "primary.unit", "primary.unrounded")
BY_COMMIT = ("commit.sha", "group")
_BRANCHES = "commit.branches"
_PATHS = {"sha": "commit.sha", "branches": _BRANCHES}
# A list of runs reads the index of the first of these that it filters by, so the most selective
# comes first.
_FILTERS = (
    *("implementation", "group", "import_id", "project"),
    *("operation", "source", "gpu", "status"),
)
# These filters may keep a large part of all runs. The others' runs are sorted as they are read.
_WIDE_FILTERS = ("project", "source", "gpu")
_OFTEN_ABSENT = ("source", _BRANCHES)
_SCATTERED = ("implementation", "group", "operation")  # Each run of a commit has its own value.
_MARKS_AT_ONCE = 10_000


def _board_fields(run: Run) -> Bson:
    """Only a ranked run has `board`. A result of 0 has its group in `zero` instead.

    `series` has the ids of its legs.
    """
    if not run.has_result:
        return {}
    in_series = {"series": list(run.legs), "position": run.position} if run.legs else {}
    if run.is_history:
        return {"score": run.score, **in_series}
    if not run.eligible:
        return {"zero": run.group, "score": run.score, "order": run.order, **in_series}
    entry = LadderEntry.of(run)
    return {
        "board": run.group,
        "score": run.score,
        "order": run.order,
        "low": entry.low,
        "high": entry.high,
        "entrant": run.entrant,
        **in_series,
    }


def _computed(run: Run) -> Bson:
    marks = taking_back.marks_of(run)
    return {
        "counts_from": run.counts_from,
        ID_START: id_start(run.id),
        **({"marks": marks} if marks else {}),
        **_board_fields(run),
    }


def _list_index(filter: str, order: tuple[str, ...]) -> IndexModel:
    having = filter if filter in _OFTEN_ABSENT else None
    return index(filter, *order, having=having, compressed=filter not in _SCATTERED)


RUNS = Table(
    "runs",
    Run,
    [
        index(*BY_TIME, compressed=True),
        *(_list_index(name, BY_TIME) for name in _FILTERS),
        index(*_BY_PUBLICATION, compressed=True),
        *(_list_index(name, _BY_PUBLICATION) for name in _WIDE_FILTERS),
        index("upstream_id", having="upstream_id"),
        index("reruns.run", having="reruns.run"),
        index("marks", having="marks"),
        index(*BOARD, having="board"),
        index(*ZEROS, having="zero"),
        index("group", RECORD_UNTIL, having=RECORD_UNTIL),
        *(
            index(*by, *order, having=RECORD_UNTIL)
            for by in ([], ["source"], ["gpu"])
            for order in (RECORDS, PUBLISHED_RECORDS)
        ),
        index("board", "entrant", having="board"),
        index("project", "board", having="board"),
        index("license", "board", having="license"),
        index(*IN_SERIES, having="series"),
        index(*BY_COMMIT, having="commit.sha", compressed=True),
        _list_index(_BRANCHES, BY_TIME),
    ],
    computed=_computed,
    counted=True,
    compressed=True,
)
BY_PROJECT = RUNS.cache_key("groups_of_project", lambda run: run.project)
BY_LICENSE = RUNS.cache_key("groups_of_license", lambda run: run.license)
# These tables hold what a run refers to.
REFERENCES: tuple[Table[Any], ...] = (
    SOURCES,
    PROJECTS,
    OPERATIONS,
    WORKLOADS,
    IMPLEMENTATIONS,
    PROTOCOLS,
    ENVIRONMENTS,
    SOURCE_TEXTS,
)


async def with_upstream_id(finder: Finder, uuid: str) -> Run | None:
    return next(iter(await finder.find(RUNS, {"upstream_id": uuid}, limit=1)), None)


async def has_provisional(write: Write, implementations: Collection[str]) -> bool:
    """Whether a member or a held token has published a run of one of these implementations."""
    query = {"implementation": {"$in": sorted(implementations)}, "provisional": True}
    return await write.first(RUNS, query, hint=keys("implementation", *BY_TIME)) is not None


async def belonging_to(
    write: Write, by: BackfilledBy, ids: Collection[str], limit: int
) -> list[Run]:
    """The runs of these groups, or of these implementations."""
    return await write.find(RUNS, {by: {"$in": list(ids)}}, limit=limit, hint=keys(by, *BY_TIME))


async def of_import(write: Write, id: str) -> list[Run]:
    return await write.find(RUNS, {"import_id": id}, hint=keys("import_id", *BY_TIME))


async def at_commit(write: Write, sha: str, groups: Collection[str]) -> list[Run]:
    query = {"commit.sha": sha, "group": {"$in": sorted(groups)}}
    return await write.find(RUNS, query, hint=keys(*BY_COMMIT))


async def ever_at_commit(write: Write, project: str, sha: str) -> list[Run]:
    """With those that are withdrawn."""
    return await write.find(RUNS, {"commit.sha": sha, "project": project}, hint=keys(*BY_COMMIT))


async def of_commit(reader: Reader, project: str, sha: str, limit: int) -> list[Run]:
    query = {"commit.sha": sha, "project": project, "retraction": None, "supersession": None}
    return await reader.find(RUNS, query, limit=limit, hint=keys(*BY_COMMIT))


async def next_to_backfill(write: Write, backfill: Backfill, limit: int) -> list[Run]:
    order, index = keys(*NEWEST), keys(backfill.by, *BY_TIME)
    query = past({backfill.by: backfill.id}, order, backfill.after)
    return await write.find(RUNS, query, sort=order, limit=limit, hint=index)


async def rerun_by(finder: Finder, reruns: Collection[str]) -> list[Run]:
    """The runs that have one of these as a rerun."""
    return await finder.find(RUNS, {"reruns.run": {"$in": list(reruns)}})


async def marked(write: Write, marks: Collection[str]) -> list[Run]:
    """The runs that have one of these marks, which `taking_back` gives."""
    wanted, found = sorted(marks), []
    for start in range(0, len(wanted), _MARKS_AT_ONCE):
        query = {"marks": {"$in": wanted[start : start + _MARKS_AT_ONCE]}}
        found += await write.find(RUNS, query, hint=keys("marks"))
    return found


async def like(write: Write, runs: Sequence[Run]) -> list[Run]:
    """The stored runs that may share a group, and a commit, an id or a time, with one of these."""
    by_field = defaultdict[str, list[tuple[Run, object]]](list)
    for run in runs:
        field, value = _shared_field(run)
        by_field[field].append((run, value))
    found: dict[str, Run] = {}
    for field, pairs in by_field.items():
        groups, values = {run.group for run, _ in pairs}, {value for _, value in pairs}
        query = {"group": {"$in": list(groups)}, field: {"$in": list(values)}}
        index = keys(*BY_COMMIT) if field == "commit.sha" else keys("group", *BY_TIME)
        found |= {run.id: run for run in await write.find(RUNS, query, hint=index)}
    return list(found.values())


def _shared_field(run: Run) -> tuple[str, object]:
    """The field in which any other copy of its measurement agrees with it."""
    if run.commit:
        return "commit.sha", run.commit.sha
    if run.external_id:
        return "external_id", run.external_id
    return ("undated", True) if run.undated else ("observed_at", run.observed_at)


def selected(selection: Selection) -> tuple[Bson, Sort]:
    """The query for a selection, and the index that serves it newest first."""
    query: Bson = {
        _PATHS.get(name, name): values[0] if len(values) == 1 else {"$in": list(values)}
        for name, values in selection.allowed
    }
    bounds = {"$gt": selection.observed_after, "$lt": selection.observed_before}
    if any(bounds.values()):
        query["observed_at"] = {operator: at for operator, at in bounds.items() if at}
        # MongoDB filters within an index only if the query names the index's first field.
        query["counts_from"] = {"$lte": END_OF_TIME}
    if "commit.sha" in query:
        return query, keys(*BY_COMMIT)
    leading = [name for name in _FILTERS if name in query][:1]
    # Most of a project's runs are on its main branch, and few on any other.
    is_main = query.get(_BRANCHES) in USUAL_MAINS
    if _BRANCHES in query and leading in ([], ["source"], ["gpu"], [] if is_main else ["project"]):
        leading = [_BRANCHES]
    failed = query.get("status", RunStatus.PASSED) != RunStatus.PASSED
    if failed and leading in (["source"], ["gpu"]):
        leading = ["status"]  # Few runs fail, so this index is the more selective.
    return query, keys(*leading, *BY_TIME)


def selected_in(selection: Selection, order: tuple[str, ...]) -> tuple[Bson, Sort]:
    """Like `selected`, with the index that serves this order."""
    query, index = selected(selection)
    leading = index[0][0]
    if order != PUBLISHED:
        return query, index
    query.pop("counts_from", None)
    query["published_at"] = {"$lte": END_OF_TIME}  # This is the first field of its index.
    if leading in _WIDE_FILTERS:
        return query, keys(leading, *_BY_PUBLICATION)
    keeps_most = leading == "status" and query["status"] == RunStatus.PASSED
    return query, keys(*_BY_PUBLICATION) if keeps_most or leading == "counts_from" else index


async def page_ids(
    reader: Reader, selection: Selection, order: tuple[str, ...], span: Span
) -> list[str]:
    """Gives only ids, since the runs themselves are often cached."""
    query, index = selected_in(selection, order)
    pipeline = span.stages(query, keys(*order))
    rows = await reader.aggregate(RUNS, [*pipeline, {"$project": {"_id": 1}}], hint=index)
    return [row["_id"] for row in rows]


async def count(reader: Reader, selection: Selection) -> int:
    query, index = selected(selection)
    if query:
        return await reader.count(RUNS, query, hint=index)
    total: int = (await reader.counters()).get(RUNS.name, 0)
    return total
