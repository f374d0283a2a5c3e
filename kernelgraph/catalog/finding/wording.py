"""How a near miss, and the best result elsewhere, are put to people."""

from collections.abc import Sequence
from typing import Any

import orjson

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import gap_in_words, ratio_in_figures
from kernelgraph.catalog.publishing.replies import Elsewhere

NO_RIVAL = "No rival in its group, but measured elsewhere. This is only indicative, and is no rank."
ELSEWHERE_HEADINGS = (
    *("Case", "Best elsewhere", "Result", "Yours is", "Run"),
    "What differs (yours, theirs)",
)
_FOR_PEOPLE = {"dtype": "type", "gpu": "GPU", "license": "licence"}
_DIFFERENCES_SHOWN = 3


def off_in_words(times: float) -> str:
    return f"{ratio_in_figures(times)} off, over all its axes"


def commit_in_words(commit: dict[str, Any]) -> str:
    at = commit["committedAt"]
    return short(commit["sha"]) + (f" of {at[:10]}" if at else "")


def mismatch(path: str, values: Sequence[object]) -> str:
    """A miss in words."""
    asked, found = values
    if path == "workload":
        return "the score of a whole suite"
    if path == "operation":
        return f"another operation: {found}"
    name = _FOR_PEOPLE.get(path) or path.removeprefix("axes.")
    missing = "another" if path in ("project", "source", "model", "tag", "license") else "unstated"
    return f"{name}: {missing if found is None else found}, not {asked}"


def elsewhere_row(case: str, best: Elsewhere) -> list[str]:
    doubts = (f"({code})" for code in best["warnings"] if code != "UNCONTESTED")
    return [
        case,
        " ".join([best["implementation"], *doubts]),
        best["result"],
        gap_in_words(best["timesBehind"]),
        short(best["run"]),
        _differing(best["differences"]),
    ]


def _differing(differences: list[dict[str, Any]]) -> str:
    parts = [
        f"{each['path']}: {', '.join(map(_shown, each['values']))}"
        for each in differences[:_DIFFERENCES_SHOWN]
    ]
    more = len(differences) - len(parts)
    return "; ".join(parts) + (f"; and {more} more" if more else "")


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    return "none" if value is None else cut(text, 60)
