"""How every tool shows a run: briefly, and never without its link, licence and warnings."""

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.limits import ELLIPSIS
from kernelgraph.catalog.common.words import figure
from kernelgraph.server.agents.tool import Json, stated

SUMMARY = """
fragment Summary on Run {
  id url rank tied ineligibleReasons
  primaryMeasurement { metric statistic display }
  efficiency { fraction bound }
  warnings { code message }
  implementation { name license sourceAvailable project { slug } }
  workload { label operation { slug } }
  environment { hardware { product } }
  protocol { harness { name } }
  comparisonGroup { rankedCount }
  source { name }
}"""
UNKNOWN_LICENSE = "unknown"
_FEW = 5


def summary(run: Json) -> Json:
    code, workload = run["implementation"] or {}, run["workload"] or {}
    measured, efficiency = run["primaryMeasurement"], run["efficiency"]
    return stated(
        id=run["url"] and short(run["id"]),  # A run that is not stored has neither.
        result=measured and _result(measured),
        rank=_rank(run),
        efficiency=efficiency
        and f"{figure(efficiency['fraction'])} of the {efficiency['bound'].lower()} limit",
        implementation=code.get("name"),
        project=(code.get("project") or {}).get("slug"),
        license=code.get("license") or UNKNOWN_LICENSE,
        source_available=code.get("sourceAvailable"),
        operation=(workload.get("operation") or {}).get("slug"),
        workload=workload.get("label"),
        gpu=run["environment"]["hardware"]["product"],
        harness=run["protocol"]["harness"]["name"],
        published_on=run["source"] and run["source"]["name"],
        warnings=warnings(run),
        url=run["url"],
    )


def warnings(run: Json) -> list[str]:
    return ["{code}: {message}".format_map(each) for each in run["warnings"]]


def _result(measured: Json) -> str:
    parts = (measured[name] for name in ("display", "statistic", "metric"))
    return " ".join(part for part in parts if part != "unknown")


def _rank(run: Json) -> str:
    if run["rank"] is None:
        return f"unranked: {', '.join(run['ineligibleReasons'])}"
    return f"{run['rank']} of {run['comparisonGroup']['rankedCount']}{', tied' * run['tied']}"


def mismatches(differences: list[Json]) -> list[Json]:
    return [
        dict(zip(("in", "asked", "found"), (each["path"], *each["values"]), strict=True))
        for each in differences
    ]


def left_out(shown: int, total: int, things: str, advice: str) -> str | None:
    return f"Shows {shown:,} of {total:,} {things}. {advice}" if total > shown else None


def first_few(texts: list[str]) -> list[str]:
    return texts[:_FEW] + [f"{ELLIPSIS} {len(texts) - _FEW:,} more"] * (len(texts) > _FEW)
