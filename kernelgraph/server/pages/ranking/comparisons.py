"""The page that shows runs side by side."""

from typing import Any

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.ranking.comparisons import FEWEST_COMPARED, MOST_COMPARED
from kernelgraph.server.pages.common.visits import Visit
from kernelgraph.server.pages.runs import runs
from kernelgraph.server.transport.replies import Reply


async def compare(visit: Visit) -> Reply:
    typed = [text.strip() for text in visit.request.query_params.getlist("run") if text.strip()]
    # Each field links to all the others, so their number needs a limit.
    del typed[2 * MOST_COMPARED :]
    ids = [runs.id_in(text) or "" for text in typed[:MOST_COMPARED]]
    data = await visit.ask(
        "compare", soft="sourceDiff", ids=ids, several=len(ids) >= FEWEST_COMPARED
    )
    errors = {
        place: f"No run has the id {quoted(id)}" if id else "This is no run’s id or address"
        for place, (id, run) in enumerate(zip(ids, data["runsById"], strict=True))
        if run is None
    }
    errors |= dict.fromkeys(
        range(MOST_COMPARED, len(typed)), f"Only {MOST_COMPARED} runs are compared"
    )
    status = 400 if len(typed) > MOST_COMPARED else 404 if errors else 200
    found = data.get("compare")
    lengths = _times_behind(found["entries"]) if found else []
    return visit.page("compare", status, compare=found, lengths=lengths, typed=typed, errors=errors)


def _times_behind(entries: list[dict[str, Any]]) -> list[float | None]:
    """Harnesses may call a time by different names, or give a rate for it."""
    first, *_ = times = [_nanoseconds(entry["run"]) for entry in entries]
    return [
        entry["timesBehindBaseline"] or (time / first if time and first else None)
        for entry, time in zip(entries, times, strict=True)
    ]


def _nanoseconds(run: dict[str, Any]) -> float | None:
    measured, it = run["primaryMeasurement"] or {}, run["efficiency"]
    return measured.get("nanoseconds") or (it["limitNanoseconds"] / it["fraction"] if it else None)
