"""Holds runs against the best that their projects had before."""

from dataclasses import dataclass
from enum import StrEnum

from kernelgraph.catalog.common.words import times_worse_in_words
from kernelgraph.catalog.runs.measurements import times_behind
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.server.agents.tool import Api, Json, ask

_SCORE = """
fragment Score on Run {
  id rank import { id }
  primaryMeasurement { value unrounded display }
  implementation { name project { slug } }
}"""
# The top of its group mostly has the project's best, which spares a query for each run.
JUDGED = f"""
fragment Judged on Run {{
  ...Score ineligibleReasons previousOnMain {{ ...Score }}
  comparisonGroup {{
    id direction runsBy(first: 2) {{ nodes {{ ...Score }} pageInfo {{ hasNextPage }} }}
  }}
}}{_SCORE}"""
_OF_PROJECT = f"""
query($group: ID!, $project: String!, $after: String) {{
  comparisonGroup(id: $group) {{
    runsBy(name: $project, after: $after) {{
      nodes {{ ...Score }}
      pageInfo {{ hasNextPage endCursor }}
    }}
  }}
}}{_SCORE}"""


class Outcome(StrEnum):
    """A reply that cannot show every result prefers those that come first here."""

    WORSE = "worse"
    IMPROVED = "improved"
    EQUAL = "equal"
    FIRST = "first"
    UNRANKED = "unranked"
    STORED_ALREADY = "stored_already"


@dataclass(frozen=True)
class Gain:
    run: Json
    before: Json | None
    is_new: bool

    @property
    def is_sound(self) -> bool:
        """A run on another branch has no rank, and can still be held against the main branch's."""
        return set(self.run["ineligibleReasons"]) <= {"OLDER_COMMIT", "OTHER_BRANCH"}

    @property
    def times_worse(self) -> float | None:
        if self.before is None or not self.is_sound:
            return None
        direction = Direction[self.run["comparisonGroup"]["direction"]]
        return times_behind(_value(self.run), _value(self.before), direction)

    @property
    def outcome(self) -> Outcome:
        if not self.is_new:
            return Outcome.STORED_ALREADY
        if (ratio := self.times_worse) is None:
            return Outcome.FIRST if self.is_sound else Outcome.UNRANKED
        return Outcome.WORSE if ratio > 1 else Outcome.IMPROVED if ratio < 1 else Outcome.EQUAL

    def in_words(self) -> str:
        start, ratio = "It" if self.is_new else "It was stored already, and", self.times_worse
        if not self.is_sound:
            return f"{start} has no rank, so it is compared with nothing."
        if self.before is None or ratio is None:
            return f"{start} is the project's first result in this comparison group."
        if self.before["id"] == self.run["id"]:
            return f"{start} was the project's best."
        best = f"the project's best before, {self.before['primaryMeasurement']['display']}"
        if ratio == 1:
            return f"{start} equals {best}."
        size = times_worse_in_words(ratio, _value(self.before), _value(self.run))
        return f"{start} is {size} than {best}."


async def of_runs(api: Api, new: list[Json], stored: list[Json], sent_in: str | None) -> list[Gain]:
    """Each run has the fields of `JUDGED`. Those of the import `sent_in` did not come before."""
    best: dict[tuple[str, str | None], Json | None] = {}
    gains = []
    for place, run in enumerate((*new, *stored)):
        if (key := (run["comparisonGroup"]["id"], _project(run))) not in best:
            best[key] = await _best_before(api, run, sent_in)
        # A series' new commit takes the rank of the one before, which is then on no board.
        before = filter(None, [best[key], run["previousOnMain"]])
        pick = min if run["comparisonGroup"]["direction"] == "LOWER_IS_BETTER" else max
        gains.append(Gain(run, pick(before, key=_value, default=None), is_new=place < len(new)))
    return gains


async def _best_before(api: Api, run: Json, sent_in: str | None) -> Json | None:
    project, group = _project(run), run["comparisonGroup"]
    asked = {"group": group["id"], "project": project}
    while project and group:
        page = group["runsBy"]
        runs: list[Json] = page["nodes"]
        for each in runs:
            if _project(each) == project and each["import"] != {"id": sent_in}:
                return each
        if not page["pageInfo"]["hasNextPage"]:
            break
        after = page["pageInfo"].get("endCursor")
        group = (await ask(api, _OF_PROJECT, **asked, after=after))["comparisonGroup"]
    return None


def _project(run: Json) -> str | None:
    return ((run["implementation"] or {}).get("project") or {}).get("slug")


def _value(run: Json) -> float:
    value: float = run["primaryMeasurement"]["unrounded"] or run["primaryMeasurement"]["value"]
    return value
