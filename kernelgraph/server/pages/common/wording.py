"""Puts the API's paths and figures in a reader's words."""

import re
from typing import Any

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.finding.computations import SEED
from kernelgraph.catalog.history.commits import SHA
from kernelgraph.resolvers.history.commits import MOST_COUNTED

LEVEL_BELOW = 1.001  # A smaller lead is mostly chance.
_MOST_RANGES = 4
# In a path, these only say where a manifest keeps the field.
_FOLDERS = frozenset(
    {"workload", "protocol", "environment", "axes", "scalars", "value", "hardware", "software"}
    | {"libraries", "measurement", "primaryMeasurement", "settings"}
)
_FIELDS = {"dtype": "type", "product": "GPU", "harness name": "harness", "kind": "case or suite"}
_LONG_FRACTION = re.compile(r"-?\d+\.\d{9,}")
_HISTORY = {"OLDER_COMMIT": "an older commit", "OTHER_BRANCH": "not on the main branch"}


def field_name(path: str) -> str:
    """`environment.hardware.formFactor` is `form factor`. A user's `sm_scale` stays as it is."""
    *folders, last = path.removesuffix(".value").split(".")
    name = " ".join([*(each for each in folders if each not in _FOLDERS), last])
    spaced = re.sub(r"(?<=[a-z])[A-Z]", lambda capital: f" {capital[0].lower()}", name)
    return _FIELDS.get(spaced, spaced)


def setting(path: str, value: str) -> str:
    """What sets a group apart, in a few words."""
    if value.startswith("runner:"):
        return f"runner pool {value.removeprefix('runner:')}"
    is_long = _LONG_FRACTION.fullmatch(value)
    return f"{field_name(path)} {f'≈ {float(value):.4g}' if is_long else f'= {value}'}"


def ranges(axes: list[dict[str, Any]]) -> str:
    """The sizes of a suite's cases. Of many, those in which the cases differ."""
    sizes = [axis for axis in axes if axis["name"] != SEED]
    if len(sizes) > _MOST_RANGES:
        sizes = [axis for axis in sizes if axis["high"] > axis["low"]] or sizes
    each = [
        f"{a['name']} = {a['low']:,}" + f" to {a['high']:,}" * (a["high"] > a["low"]) for a in sizes
    ]
    unbroken = [text.replace(" ", "\N{NO-BREAK SPACE}") for text in each[:_MOST_RANGES]]
    return " · ".join(unbroken) + " …" * (len(each) > _MOST_RANGES)


def unranked(reason: str) -> str:
    return _HISTORY.get(reason) or reason.replace("_", " ").lower()


def is_history(run: dict[str, Any]) -> bool:
    """Nothing is wrong with such a run, though it has no rank."""
    return any(reason in _HISTORY for reason in run["ineligibleReasons"])


def commits_ago(count: int) -> str:
    return f"{'at least ' * (count >= MOST_COUNTED)}{counted(count, 'commit')} ago"


def revision(name: str) -> str:
    return digests.short(name) if SHA.fullmatch(name) else name


def tone(change: dict[str, Any]) -> str:
    """Its class in the style sheet. A regression is red only while it is open."""
    return "worse" if change["open"] else "closed" if change["regression"] else "better"
