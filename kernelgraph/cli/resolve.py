"""`kernelgraph resolve`."""

import re
from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.words import share
from kernelgraph.catalog.finding.wording import commit_in_words, mismatch, off_in_words
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl, parsed
from kernelgraph.cli.common.output import rank_of, say, say_json, warn
from kernelgraph.client import queries

_EXACT_SHOWN, _NEAR_SHOWN = 5, 3


def resolve(
    operation: Annotated[list[str], typer.Argument(help="Words, or a slug: rmsnorm")],
    gpu: Annotated[str, typer.Option(help="Such as B200.")],
    dtype: Annotated[str | None, typer.Option(help="The type that it computes in: bf16.")] = None,
    axes: Annotated[
        list[str] | None, typer.Option(help="The shape: batch_size=16,hidden_size=4096.")
    ] = None,
    license: Annotated[
        str | None, typer.Option(help="Only kernels under this SPDX id, or `permissive`.")
    ] = None,
    source_available: Annotated[
        bool, typer.Option("--source-available", help="Only kernels whose code is published.")
    ] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Name the best known kernel for a shape on a GPU. Exits 1 if that GPU has none like it."""
    words, shape = " ".join(operation), parsed("--axes", axes, _axes)
    with open_api(url) as api:
        found = queries.resolve(api, words, gpu, dtype, shape, license, source_available)
    if as_json:
        say_json(found)
    else:
        _print(found)
    raise typer.Exit(0 if any(map(_is_what_was_asked, found["exact"] + found["near"])) else 1)


def _is_what_was_asked(candidate: dict[str, Any]) -> bool:
    """Its shape may differ, and its type may be unstated."""
    return not any(
        each["path"] in ("operation", "gpu", "dtype") and each["values"][1] is not None
        for each in candidate["mismatches"]
    )


def _axes(given: list[str]) -> list[tuple[str, int]]:
    axes = []
    for pair in filter(str.strip, ",".join(given).split(",")):
        if not (found := re.fullmatch(r"\s*(\w+)\s*=\s*(-?[0-9]{1,15})\s*", pair)):
            raise Invalid(f"{quoted(pair)} is not a name and a whole number, such as m=4096")
        axes.append((found[1], int(found[2])))
    return axes


def _print(found: dict[str, Any]) -> None:
    if found["exact"]:
        _print_candidates(found["exact"], _EXACT_SHOWN)
    elif found["near"]:
        say("No result is of just what you asked for.")
    if found["near"]:
        say("Near, and only indicative:")
        _print_candidates(found["near"], _NEAR_SHOWN)
    for problem in found["problems"]:
        warn(problem)


def _print_candidates(candidates: list[dict[str, Any]], most: int) -> None:
    """A table of these would be wider than any terminal."""
    for each in candidates[:most]:
        run, code = each["run"], each["run"]["implementation"] or {}
        say(f"{run['primaryMeasurement']['display']}  {code.get('name') or run['name']}")
        for label, text in _facts(each, code).items():
            if text:
                say(f"  {label:<10}{text}")
        say()
    if len(candidates) > most:
        say(f"... and {len(candidates) - most} more, which --json prints.")


def _facts(candidate: dict[str, Any], code: dict[str, Any]) -> dict[str, str | None]:
    run = candidate["run"]
    group, efficiency = run["comparisonGroup"], run["efficiency"]
    rank = rank_of(run["rank"], group["rankedCount"])
    return {
        "case": group["title"],
        "differs": "; ".join(mismatch(**each) for each in candidate["mismatches"]),
        "far": candidate["isFar"] and off_in_words(candidate["timesOff"]),
        "rank": f"{rank}, under the harness {run['protocol']['harness']['name']}",
        "limit": efficiency
        and f"{share(efficiency['fraction'])} of the {efficiency['bound'].lower()} limit",
        "warnings": " ".join(each["code"] for each in run["warnings"]),
        "licence": code.get("license") or "unknown",
        "code": code["url"] if code.get("files") else code.get("sourceUrl"),
        "commit": run["commit"] and commit_in_words(run["commit"]),
        "run": run["url"],
    }
