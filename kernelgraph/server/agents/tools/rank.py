"""The tool `rank`."""

from kernelgraph.server.agents import gains
from kernelgraph.server.agents.measured import PROBLEMS, SHOWN, Measured, problems, unread
from kernelgraph.server.agents.placings import PLACED, advice, imported, placing
from kernelgraph.server.agents.summaries import left_out
from kernelgraph.server.agents.tool import Api, Json, stated

_DRY_RUN = f"""
mutation($input: ResultsInput!) {{
  importCreate(input: $input, dryRun: true) {{
    userErrors {{ message }} {PROBLEMS}
    import {{ id created unchanged runs(first: {SHOWN}) {{ nodes {{ ...Placed }} }} }}
    alreadyStored {{ ...Placed }}
  }}
}}{PLACED}"""


class Rank(Measured):
    """Learn where your results would rank, and whether they beat your project's best.

    It stores nothing and needs no token. It takes the arguments of `submit`, and gives each
    result's `verdict`, rank and efficiency, and a `leader`, `runner_up` or `best_elsewhere`.
    """

    async def reply(self, api: Api) -> Json:
        found = await imported(api, _DRY_RUN, self.as_input_with_code())
        record, stored = found["import"], found["alreadyStored"]
        new = record["runs"]["nodes"] if record else []
        if not new and not stored:
            return unread(found)
        for run in (*new, *stored):
            _unlink(run, record)
        shown = await gains.of_runs(api, new, stored[: SHOWN - len(new)], record and record["id"])
        total = record["created"] + record["unchanged"] if record else len(stored)
        return {
            "stored": False,
            "results": [placing(each.run, each) for each in shown],
            **stated(more=left_out(len(shown), total, "results", "`check` judges them all.")),
            **problems(found),
            **advice(shown, self.given()),
        }


def _unlink(run: Json, record: Json | None) -> None:
    """A run that only the dry run has, even as another's rival, has no page to link to."""
    entries = (run["compareWithLeader"] or {}).get("entries", [])
    rivals = [each["run"] for each in (*entries, run["bestElsewhere"]) if each]
    lead = run["comparisonGroup"]["lead"]
    for each in filter(None, (run, *rivals, lead and lead["over"])):
        if record and each["import"] == {"id": record["id"]}:
            each["url"] = None
