"""`kernelgraph check`: fails a build when a kernel has got slower."""

import asyncio
import re
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.bars import NOTABLE
from kernelgraph.cli.checking.by_branch import Base
from kernelgraph.cli.checking.checking import Against, Checked, check_files
from kernelgraph.cli.checking.table import print_cases
from kernelgraph.cli.checking.tolerances import Tolerances
from kernelgraph.cli.common import git
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.elsewhere import print_elsewhere
from kernelgraph.cli.common.flags import AsJson, ServerUrl, parsed
from kernelgraph.cli.common.output import say, say_json, warn
from kernelgraph.cli.publishing import hints as flags
from kernelgraph.cli.publishing.inputs import gathered, warn_of
from kernelgraph.server.settings import Settings


def check(
    context: typer.Context,
    files: Annotated[
        list[str], typer.Argument(help="Result files of one commit, with any that they need.")
    ],
    against_branch: Annotated[
        str | None, typer.Option(help="Judge by the level and noise of this branch of --project.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="Use the branch's history only up to this commit.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(help="Judge by the best run of an implementation or project, or `leader`."),
    ] = None,
    tolerance: Annotated[
        list[str] | None,
        typer.Option(help="The least change that counts: 5% by default, or 'PATTERN=10%'."),
    ] = None,
    require_all: Annotated[
        bool, typer.Option("--require-all", help="Fail if the files lack a case of the baseline.")
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="For a pull request.")] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
    format: flags.Format = None,
    gpu: flags.Gpu = None,
    unit: flags.Unit = None,
    better: flags.Better = None,
    operation: flags.Operation = None,
    axes: flags.Axes = None,
    implementation: flags.Implementation = None,
    harness: flags.Harness = None,
    project: flags.Project = None,
    observed_at: flags.ObservedAt = None,
    software: flags.Software = None,
    level: flags.Level = None,
    columns: flags.Columns = None,
    value: flags.Value = None,
    implementation_column: flags.ImplementationColumn = None,
    decimal_mark: flags.DecimalMark = None,
    lists: flags.Lists = None,
) -> None:
    """Hold a result file against stored runs. Exits 1 on a regression, or a lost baseline."""
    hints, tolerances = flags.hints_from(context.params), Tolerances(tolerance or ())
    target, settings = _target(against, against_branch, base), Settings.load()

    async def run() -> Checked:
        async with open_api(settings, url) as api:
            return await check_files(api, inputs, hints, target, tolerances, remote=bool(url))

    with gathered(settings, files) as (inputs, _):
        checked = asyncio.run(run())
    for refusal in inputs.refusals:
        warn_of(refusal)
    for pattern in tolerances.unused:
        warn(f"Warning: no case matches the pattern {pattern} of --tolerance.")
    cases, missing = checked.cases, checked.not_measured
    verdicts = Counter(each.verdict for each in cases)
    bad = any(each.fails for each in cases) or (require_all and missing)
    noisy, lost = sum(each.tooNoisy for each in cases), sum(each.new is False for each in cases)
    matched = sum(each.baselineRun is not None for each in cases)
    passed = bool(matched and not bad and not inputs.refusals)
    if as_json:
        rows = {"cases": list(map(asdict, cases)), "notMeasured": list(map(asdict, missing))}
        say_json({"passed": passed, "tolerance": tolerances.default, "tooNoisy": noisy, **rows})
    else:
        uniform = not target.is_branch and tolerances.are_uniform
        print_cases([*cases, *missing], markdown=markdown, thresholds=not uniform)
        alone = [(each.case, each.elsewhere) for each in cases if each.elsewhere]
        print_elsewhere(alone, markdown=markdown)
        past = f" past {tolerances.default * 100:g}%" if uniform else ""
        remarks = {
            "that the branch measures found no baseline, which fails the check": lost,
            f"too noisy to show a {NOTABLE:.0%} slowdown": noisy,
            "of the baseline not measured": len(missing),
        }
        say(
            f"{counted(verdicts['regression'], 'regression')}{past} in "
            f"{counted(matched, 'matched case')} against {target}; "
            f"{verdicts['failed']:,} failed, and {verdicts['no match']:,} with no match."
            + "".join(f" {counted(n, 'case')} {what}." for what, n in remarks.items() if n),
            markdown=markdown,
        )
    if verdicts["no match"] and not matched:
        how = "--commit and the same flags" if target.is_branch else "the same flags"
        warn(
            f"Nothing matched: no stored run of {target} has the same operation, shape, GPU, "
            f"harness and metric. Import a baseline with {how} first."
        )
    raise typer.Exit(0 if passed else 1)


def _target(against: str | None, branch: str | None, base: str | None) -> Against:
    if branch := parsed("--against-branch", branch, commits.branch_name):
        if against is None:
            return Against(branch, is_branch=True, base=parsed("--base", base, _base))
    elif base is not None:
        raise typer.BadParameter("it needs --against-branch", param_hint="--base")
    elif against is not None:
        return Against(against, is_branch=False, base=None)
    raise typer.BadParameter("give either --against-branch BRANCH or --against NAME")


def _base(revision: str) -> Base:
    """Git's time places a commit that was never measured. A stored one needs no git."""
    is_hash = re.fullmatch(r"[0-9a-fA-F]{7,40}", revision := revision.strip())
    found = git.find_if_known(revision) if is_hash else git.find(revision)
    return Base(found.sha, found.committed_at) if found else Base(revision, None)
