"""How the runs of an import rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from kernelgraph.catalog.common.digests import short
from kernelgraph.cli.common.api import Api
from kernelgraph.cli.common.elsewhere import FRAGMENT, Elsewhere

PLACE = (
    """
fragment Place on Run {
  id rank implementationDigest implementation { name } primaryMeasurement { display }
  comparisonGroup { title rankedCount } efficiency { fraction } bestElsewhere { ...Best }
  warnings { code message }
}"""
    + FRAGMENT
)


@dataclass(frozen=True)
class Placed:
    id: str
    implementation: str
    value: str | None
    group: str
    rank: int | None
    of: int
    efficiency: float | None
    warnings: list[dict[str, str]]
    elsewhere: Elsewhere | None

    @classmethod
    def from_answer(cls, run: dict[str, Any]) -> Self:
        group = run["comparisonGroup"]
        return cls(
            run["id"],
            (run["implementation"] or {}).get("name") or short(run["implementationDigest"]),
            (run["primaryMeasurement"] or {}).get("display"),
            group["title"],
            run["rank"],
            group["rankedCount"],
            (run["efficiency"] or {}).get("fraction"),
            run["warnings"],
            Elsewhere.from_answer(run["bestElsewhere"]),
        )


async def fetch_ranks(api: Api, ids: Sequence[str]) -> list[Placed]:
    if not ids:
        return []
    fields = " ".join(f'r{n}: run(id: "{id}") {{ ...Place }}' for n, id in enumerate(ids))
    return list(map(Placed.from_answer, (await api.data(f"{{ {fields} }}{PLACE}")).values()))
