"""The tool `compare`."""

from pydantic import Field

from kernelgraph.catalog.common.errors import ExpectedError, NotFound, quoted
from kernelgraph.catalog.ranking.comparisons import FEWEST_COMPARED, MOST_COMPARED
from kernelgraph.server.agents.replies import start_of
from kernelgraph.server.agents.summaries import SUMMARY, left_out, summary
from kernelgraph.server.agents.tool import Api, Json, Tool, ask, stated

_QUERY = """
query($ids: [ID!]!) {
  runsById(ids: $ids) { id }
  compare(runs: $ids) {
    url comparable differences { path values }
    entries { timesBehindBaseline run { ...Summary } }
  }
}"""
_DIFF = """
query($ids: [ID!]!) { compare(runs: $ids) { sourceDiff(ignoreLineEnds: true) lineEndsNote } }"""
_DIFF_CHARACTERS = 12_000
_INDICATIVE = "These runs are in different comparison groups, so the ratios are only indicative."


class Compare(Tool):
    """Put runs side by side: their ratios, and what differs in how they were measured.

    `times_behind_first` is above 1 where a run is worse than the first, in any unit.
    """

    ids: list[str] = Field(
        min_length=FEWEST_COMPARED,
        max_length=MOST_COMPARED,
        description="Runs' ids, the baseline first.",
    )
    diff: bool = Field(False, description="Also give the diff of the first two runs' code.")

    async def reply(self, api: Api) -> Json:
        data = await ask(api, _QUERY + SUMMARY, ids=self.ids)
        if (found := data["compare"]) is None:
            unknown = [id for id, run in zip(self.ids, data["runsById"], strict=True) if not run]
            raise NotFound(f"No run has the id {' or '.join(map(quoted, unknown))}.")
        return stated(
            comparable=found["comparable"],
            warning=None if found["comparable"] else _INDICATIVE,
            runs=[
                summary(each["run"]) | stated(times_behind_first=each["timesBehindBaseline"])
                for each in found["entries"]
            ],
            differences={each["path"]: each["values"] for each in found["differences"]},
            url=found["url"],
            **(await _diff(api, self.ids) if self.diff else {}),
        )


async def _diff(api: Api, ids: list[str]) -> Json:
    """It is asked for apart, so that a diff over its limit does not take the ratios with it."""
    try:
        found = (await ask(api, _DIFF, ids=ids))["compare"]
    except ExpectedError as error:
        return {"problems": [f"There is no diff. {error}."]}
    if (whole := found["sourceDiff"]) is None:
        return {"problems": ["There is no diff, since a run's code is hidden or not stored."]}
    part = start_of(whole, _DIFF_CHARACTERS)
    advice = "The page at `url` has more."
    return {
        "diff": part,
        "not_in_diff": found["lineEndsNote"],
        "more": left_out(len(part), len(whole), "characters of diff", advice),
    }
