"""The tool `submit`."""

import asyncio
import math
from collections import Counter
from itertools import chain, groupby, zip_longest

from kernelgraph.catalog.common.errors import ExpectedError, Forbidden
from kernelgraph.resolvers.common.paging import LARGEST_PAGE
from kernelgraph.server.agents import gains
from kernelgraph.server.agents.gains import JUDGED, Gain, Outcome
from kernelgraph.server.agents.measured import PROBLEMS, SHOWN, Measured, problems, unread
from kernelgraph.server.agents.placings import PLACED, advice, imported, placing
from kernelgraph.server.agents.summaries import left_out
from kernelgraph.server.agents.tool import Api, Json, ask, may_publish, stated

_IMPORT = "id url state created unchanged refused"
_CREATE = f"""
mutation($input: ResultsInput!) {{
  importCreate(input: $input) {{
    userErrors {{ message }} {PROBLEMS} import {{ {_IMPORT} }} alreadyStored {{ ...Judged }}
  }}
}}{JUDGED}"""
_STATE = f"""
query($id: ID!) {{
  import(id: $id) {{ {_IMPORT} error warnings refusals {{ file line path cause }} }}
}}"""
_RUNS = f"""
query($id: ID!, $after: String) {{
  import(id: $id) {{
    runs(first: {LARGEST_PAGE}, after: $after) {{
      nodes {{ ...Judged }}
      pageInfo {{ hasNextPage endCursor }}
    }}
  }}
}}{JUDGED}"""
_SHOWN_RUNS = "query($ids: [ID!]!) { runsById(ids: $ids) { ...Placed } }" + PLACED
_MOST_JUDGED = 5000
_SECONDS_TO_WAIT = 30  # Many clients give up on a call after a minute.


class Submit(Measured):
    """Publish your results, and learn whether they beat your project's best before.

    This writes: whoever reads this server will see the results and any `source`. To try first,
    call `rank`. Sending a result again stores nothing new. Each result gets a `verdict`, its
    rank and efficiency, and a `leader`, `runner_up` or `best_elsewhere`.
    """

    writes = True

    async def reply(self, api: Api) -> Json:
        if not await may_publish(api):
            raise Forbidden(
                "`submit` needs a token that may publish, as `Authorization: Bearer TOKEN` or in "
                "KERNELGRAPH_TOKEN. `rank` takes the same arguments, and needs none."
            )
        found = await imported(api, _CREATE, self.as_input_with_code())
        record, stored = await _ended(api, found["import"]), found["alreadyStored"]
        found |= {name: record.pop(name) for name in ("refusals", "warnings") if name in record}
        if not record and not stored:
            return unread(found)
        try:
            compared = await self._compared(api, record, stored)
        except ExpectedError as error:
            # An error alone would read as if nothing had been published.
            compared = {"problems": [f"The results are stored, but were not compared. {error}"]}
        return compared | stated(**{"import": stated(**record)}) | problems(found)

    async def _compared(self, api: Api, record: Json, stored: list[Json]) -> Json:
        new = await _runs_of(api, record["id"]) if record else []
        judged = await gains.of_runs(api, new, stored, record.get("id"))
        shown = _most_telling(judged)
        runs = (await ask(api, _SHOWN_RUNS, ids=[each.run["id"] for each in shown]))["runsById"]
        counts = Counter(each.outcome.value for each in judged)
        counts[Outcome.STORED_ALREADY.value] = record.get("unchanged", len(stored))
        counts["not_compared"] = record.get("created", 0) - len(new)
        more = left_out(len(shown), counts.total(), "results", "They are the largest changes.")
        return {
            "outcomes": dict(+counts),
            "results": list(map(placing, runs, shown)),
            **stated(more=more),
            **advice(judged, self.given()),
        }


async def _ended(api: Api, record: Json | None) -> Json:
    """A large import goes on after its mutation has answered."""
    for _ in range(_SECONDS_TO_WAIT):
        if record is None or record["state"] != "RUNNING":
            break
        await asyncio.sleep(1)
        record = (await ask(api, _STATE, id=record["id"]))["import"]
    return record or {}


async def _runs_of(api: Api, id: str) -> list[Json]:
    runs: list[Json] = []
    page = {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"] and len(runs) < _MOST_JUDGED:
        found = (await ask(api, _RUNS, id=id, after=page["endCursor"]))["import"]["runs"]
        runs, page = runs + found["nodes"], found["pageInfo"]
    return runs


def _most_telling(judged: list[Gain]) -> list[Gain]:
    """The outcomes take turns, so that many gains cannot hide a loss, or the other way round."""

    def order(gain: Gain) -> tuple[int, float, int]:
        size = abs(math.log(gain.times_worse or 1))
        return list(Outcome).index(gain.outcome), -size, gain.run["rank"] or 0

    alike = groupby(sorted(judged, key=order), lambda each: each.outcome)
    in_turns = chain.from_iterable(zip_longest(*(list(each) for _, each in alike)))
    return list(filter(None, in_turns))[:SHOWN]
