"""The best result elsewhere, for a run that has no rival in its group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import orjson

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import gap_in_words
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.cli.common.api import Api
from kernelgraph.cli.common.output import say, say_markdown_table, say_table

FRAGMENT = """
fragment Best on Elsewhere {
  timesBehind differences { path values }
  run { id url name implementation { name } primaryMeasurement { display } warnings { code } }
}"""
_MOST_ASKED, _DIFFERENCES_SHOWN = 20, 3
_MOST_BYTES = 200_000  # A server takes only so much in a request's variables.


@dataclass(frozen=True)
class Elsewhere:
    """Its fields are those of the JSON."""

    run: str
    url: str
    implementation: str
    result: str
    timesBehind: float
    differences: list[dict[str, Any]]
    warnings: list[str]

    @classmethod
    def from_answer(cls, found: dict[str, Any] | None) -> Self | None:
        if found is None:
            return None
        run = found["run"]
        return cls(
            run["id"],
            run["url"],
            (run["implementation"] or run)["name"],
            run["primaryMeasurement"]["display"],
            found["timesBehind"],
            found["differences"],
            [each["code"] for each in run["warnings"]],
        )


async def of_unstored(
    api: Api, runs: Sequence[Run], documents: Mapping[str, Any], project: str | None
) -> dict[str, Elsewhere | None]:
    """Only the first few runs are looked up, since each must be sent with all that it names."""
    given, projects, size = dict[str, list[Any]](), dict[str, str | None](), 0
    for run in runs[:_MOST_ASKED]:
        operation = documents[run.workload].operation if run.workload in documents else ""
        ids = (run.id, run.protocol, run.environment, run.workload, operation)
        named = [documents[id] for id in ids if id in documents]
        if (size := size + sum(len(each.manifest_json) for each in named)) > _MOST_BYTES:
            break
        name, code = f"r{len(given)}", documents.get(run.implementation)
        given[name] = [each.json() for each in named]
        projects[f"{name}p"] = project or (code.project if code else None)
    if not given:
        return {}
    variables = " ".join(f"${name}: [JSON!]! ${name}p: String" for name in given)
    fields = " ".join(
        f"{name}: bestElsewhere(manifests: ${name}, project: ${name}p) {{ ...Best }}"
        for name in given
    )
    query = f"query({variables}) {{ {fields} }}{FRAGMENT}"
    # This is only advice, so a failure of it must not change a check's verdict.
    data = (await api.answer(query, {**given, **projects})).get("data")
    return {
        run.id: Elsewhere.from_answer((data or {}).get(name))
        for run, name in zip(runs, given, strict=False)
    }


def print_elsewhere(found: Sequence[tuple[str, Elsewhere]], *, markdown: bool = False) -> None:
    """Each comes with the name of its run's case."""
    if not found:
        return
    say("No rival in its group, but measured elsewhere. This is only indicative, and is no rank.")
    if markdown:
        say()
    (say_markdown_table if markdown else say_table)(
        ["Case", "Best elsewhere", "Result", "Yours is", "Run", "What differs (yours, theirs)"],
        (
            [
                case,
                " ".join(
                    [
                        best.implementation,
                        *(f"({code})" for code in best.warnings if code != "UNCONTESTED"),
                    ]
                ),
                best.result,
                gap_in_words(best.timesBehind),
                short(best.run),
                _differing(best.differences),
            ]
            for case, best in found
        ),
    )
    say()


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
