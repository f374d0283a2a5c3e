"""`kernelgraph import`."""

from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.finding.wording import ELSEWHERE_HEADINGS, NO_RIVAL, elsewhere_row
from kernelgraph.catalog.publishing.flags import ImportFlags
from kernelgraph.catalog.publishing.replies import ImportReply, Table
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import rank_of, say, say_json, say_table, warn
from kernelgraph.cli.publishing.flags import PANEL, with_flags
from kernelgraph.cli.publishing.sending import SHOWN, Sending, print_problems


@with_flags(ImportFlags)
def import_(
    context: typer.Context,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, URLs, `kernelindex`, or - for stdin."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print, and store nothing.")] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
    *,
    flags: dict[str, Any],
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE",
            help="The code that was measured, or a trace's solution, or a folder of solutions. "
            "NAME says which implementation it is, where there are several.",
            rich_help_panel=PANEL,
        ),
    ] = None,
) -> None:
    """Import result files, manifests or an export. Importing again changes nothing."""
    if not inputs and not source:
        context.fail("Missing argument 'INPUTS...'. Give something to import, or --source.")
    sending = Sending(flags | {"dry_run": dry_run}, may_ask=not as_json)
    with sending.open(url, inputs or (), source or ()) as (api, found):
        reply = found.in_import(sending.send(api.import_files, found))
    print_problems(reply)
    if as_json:
        say_json(reply)
    else:
        _print(reply)
    raise typer.Exit(1 if reply["refusalCount"] else 0)


def _print(reply: ImportReply) -> None:
    for table in reply["tables"][:SHOWN]:
        _print_understood(table)
    _print_ranks(reply)
    _print_some(
        [
            f"{short(id)} is withdrawn from the ranking. {why}"
            for id, why in reply["withdrawn"].items()
        ]
    )
    _print_some(
        [
            f"{short(new)} gives another result for {short(stored)}, and may supersede it."
            for new, stored in reply["maySupersede"].items()
        ]
    )
    for why, count in reply["skipped"].items():
        say(f"Skipped {count:,}: {why}.")
    if reply["notRead"]:
        say(f"Not read: {', '.join(f'{k} ({n:,})' for k, n in reply['notRead'].items())}.")
    for file, page in reply["codePages"].items():
        say(f"The code in {file} is shown at {page}")
    if reply["id"] and reply["runs"]["created"]:
        say(f"This import, which `kernelgraph undo` takes back: {reply['url']}")
    counts = ", ".join(f"{count:,} {what}" for what, count in reply["runs"].items())
    others = reply["otherRecordsCreated"]
    say(f"Runs: {counts}." + (f" Other records: {others:,} created." if others else ""))
    if reply["dryRun"]:
        say("This was a dry run: nothing was stored.")


def _print_ranks(reply: ImportReply) -> None:
    if not (placed := reply["ranks"]):
        return
    say_table(
        ["Run", "Implementation", "Result", "Rank", "Group"],
        (
            (
                short(p["id"]),
                p["implementation"],
                p["value"],
                rank_of(p["rank"], p["of"]),
                p["group"],
            )
            for p in placed
        ),
    )
    if more := reply["runs"]["created"] - len(placed):
        say(f"... and {more:,} more.")
    if any("OTHER_BRANCH" in p["ineligibleReasons"] for p in placed):
        say("Only the project's main branch has ranks. `kernelgraph main-branch` chooses another.")
    elif any("OLDER_COMMIT" in p["ineligibleReasons"] for p in placed):
        say("Only a series' newest commit has a rank. The older ones are its history.")
    say()
    if alone := [elsewhere_row(p["group"], best) for p in placed if (best := p["elsewhere"])]:
        say(NO_RIVAL)
        say_table(ELSEWHERE_HEADINGS, alone)
        say()
    for each in placed:
        for warning in each["warnings"]:
            if warning["code"] == "FASTER_THAN_HARDWARE":
                warn(f"Warning about {short(each['id'])}: {warning['message']}")


def _print_understood(table: Table) -> None:
    names, count = table["implementations"], table["implementationCount"]
    say(
        f"{table['file']} has {counted(table['cases'], 'case')} and "
        f"{counted(count, 'implementation')}: {', '.join(names)}{', …' * (count > len(names))}."
    )
    values = ", ".join(f"{name} {value}" for name, value in table["firstValues"].items())
    say(f"Its first case is {table['firstCase']}: {values}.")
    say()


def _print_some(lines: list[str]) -> None:
    for line in lines[:SHOWN]:
        say(line)
    if len(lines) > SHOWN:
        say(f"... and {len(lines) - SHOWN:,} more like that, which --json lists.")
