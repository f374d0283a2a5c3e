"""How `rank` and `submit` show where a result stands."""

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.slugs import project_slug
from kernelgraph.catalog.common.words import gap_in_words
from kernelgraph.server.agents.gains import JUDGED, Gain, Outcome
from kernelgraph.server.agents.summaries import SUMMARY, first_few, summary
from kernelgraph.server.agents.tool import Api, Json, ask, stated

PLACED = f"""
fragment Placed on Run {{
  ...Judged ...Summary whyNoEfficiency
  compareWithLeader {{ entries {{ timesBehindBaseline run {{ ...Summary import {{ id }} }} }} }}
  comparisonGroup {{
    contested leader {{ id }} lead {{ times over {{ ...Summary import {{ id }} }} }}
  }}
  bestElsewhere {{ timesBehind differences {{ path }} run {{ ...Summary import {{ id }} }} }}
}}{JUDGED}{SUMMARY}"""
_OF_RIVAL = ("id", "result", "implementation", "project", "license", "harness", "url")


async def imported(api: Api, mutation: str, given: Json) -> Json:
    payload: Json = (await ask(api, mutation, input=given))["importCreate"]
    if errors := payload["userErrors"]:
        raise ExpectedError("\n".join(first_few([each["message"] for each in errors])))
    return payload


def placing(run: Json, gain: Gain) -> Json:
    ratio, before = gain.times_worse, gain.before
    return (
        {"outcome": gain.outcome.value, "verdict": gain.in_words()}
        | summary(run)
        | stated(
            times_better=ratio and float(f"{1 / ratio:.6g}"),
            best_before=before
            and {
                "id": short(before["id"]),
                "result": before["primaryMeasurement"]["display"],
                "implementation": before["implementation"]["name"],
            },
            leader=_leader(run["compareWithLeader"]),
            runner_up=_runner_up(run),
            best_elsewhere=_elsewhere(run["bestElsewhere"]),
            why_no_efficiency=run["whyNoEfficiency"],
        )
    )


def advice(gains: list[Gain], given: Json) -> Json:
    """An agent that renames its kernel would otherwise be the first every time."""
    names = (each.run["implementation"] for each in gains if each.outcome is Outcome.FIRST)
    if "project" in given or not any(map(_is_own_project, filter(None, names))):
        return {}
    return {"advice": "Give `project`, or a kernel of another name is not held against this one."}


def _is_own_project(code: Json) -> bool:
    return bool(code["project"] == {"slug": project_slug(code["name"])})


def _leader(comparison: Json | None) -> Json | None:
    if comparison is None:
        return None
    leader, own = comparison["entries"]
    return _rival(leader["run"], own["timesBehindBaseline"])


def _runner_up(run: Json) -> Json | None:
    """The best of another project, where the run leads one."""
    group = run["comparisonGroup"]
    if not (group["contested"] and group["lead"] and group["leader"]["id"] == run["id"]):
        return None
    return _rival(group["lead"]["over"], 1 / group["lead"]["times"])


def _elsewhere(best: Json | None) -> Json | None:
    if best is None:
        return None
    differs = first_few([each["path"] for each in best["differences"]])
    return _rival(best["run"], best["timesBehind"]) | {
        "only_indicative_since_it_differs_in": differs
    }


def _rival(run: Json, times_behind: float | None) -> Json:
    shown = summary(run)
    return stated(
        yours_is=times_behind and gap_in_words(times_behind),
        **{name: shown.get(name) for name in _OF_RIVAL},
        warnings=[each["code"] for each in run["warnings"]],
    )
