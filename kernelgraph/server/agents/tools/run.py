"""The tool `run`."""

from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.server.agents.summaries import SUMMARY, summary
from kernelgraph.server.agents.tool import Api, Json, RunId, Tool, ask, stated

_QUERY = """
query($id: ID!) {
  run(id: $id) {
    ...Summary
    observedAt evidenceLevel
    primaryMeasurement { value unit sampleCount confidence95 { low high } }
    efficiency { basis }
    retraction { reason }
    supersession { reason by { url } }
    implementation { language sourceUrl installCommand }
    commit { sha }
    series { id }
    environment { software { key value } }
    protocol { timer timerCaveat }
    comparisonGroup { url }
    source { license attribution url }
    attestationSummary { reproduced couldNotReproduce regressionObserved }
    compareWithLeader { entries { timesBehindBaseline run { ...Summary } } }
  }
}"""


class Run(Tool):
    """Read one run: its result, how it was measured, how well it is backed, and who beats it."""

    id: RunId

    async def reply(self, api: Api) -> Json:
        run = (await ask(api, _QUERY + SUMMARY, id=self.id))["run"]
        if run is None:
            raise NotFound(f"No run has the id {quoted(self.id)}.")
        code = run["implementation"] or {}
        return summary(run) | stated(
            retracted=run["retraction"],
            superseded=run["supersession"],
            measurement=stated(**run["primaryMeasurement"] or {}),
            efficiency_basis=run["efficiency"] and run["efficiency"]["basis"],
            observed_at=run["observedAt"],
            evidence=run["evidenceLevel"],
            attestations={name: n for name, n in run["attestationSummary"].items() if n},
            language=code.get("language"),
            source_url=code.get("sourceUrl"),
            install_command=code.get("installCommand"),
            commit=run["commit"] and run["commit"]["sha"],
            series=[each["id"] for each in run["series"]],
            timer=run["protocol"]["timer"],
            timer_caveat=run["protocol"]["timerCaveat"],
            software={each["key"]: each["value"] for each in run["environment"]["software"]},
            credit=stated(**run["source"] or {}),
            leaderboard=run["comparisonGroup"]["url"],
            **_behind(run["compareWithLeader"]),
        )


def _behind(comparison: Json | None) -> Json:
    if comparison is None:
        return {}
    leader, own = comparison["entries"]
    return {"times_behind_leader": own["timesBehindBaseline"], "leader": summary(leader["run"])}
