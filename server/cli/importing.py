"""`kernelgraph import`."""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress

from catalog.digests import short
from resolvers.context import Caller
from resolvers.importing import SHOWN, Database, Importer, Summary, Target
from server.cli import hints as flags
from server.cli.api import LocalApi, open_api, read_files
from server.cli.inputs import Inputs
from server.cli.remote import EXPORT_NOTE, Server
from server.cli.running import AsJson, ServerUrl, counted, rank_of, say, say_json, say_table, warn
from server.settings import Settings
from sources.reading import Hints

_REFUSALS_PRINTED = 50
_QUIET_SECONDS = 5


def import_files(
    context: typer.Context,
    inputs: Annotated[
        list[str], typer.Argument(help="Files, folders, URLs, `kernelindex`, or - for stdin.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print, and store nothing.")] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
    format: flags.Format = None,
    gpu: flags.Gpu = None,
    unit: flags.Unit = None,
    operation: flags.Operation = None,
    axes: flags.Axes = None,
    implementation: flags.Implementation = None,
    harness: flags.Harness = None,
    project: flags.Project = None,
    observed_at: flags.ObservedAt = None,
) -> None:
    """Import result files, manifests or an export. Importing again changes nothing."""
    hints, settings = flags.hints_from(context.params), Settings.load()
    with gathered(settings, inputs) as (found, progress):
        summary = asyncio.run(_import(settings, found, progress, hints, url, dry_run))
    _print_problems(summary)
    if as_json:
        say_json(_as_json(summary, dry_run))
    else:
        _print(summary, dry_run)
    raise typer.Exit(1 if summary.refusal_count else 0)


@contextmanager
def gathered(settings: Settings, names: list[str]) -> Iterator[tuple[Inputs, Progress]]:
    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with tempfile.TemporaryDirectory(prefix="kernelgraph-") as scratch, progress:
        inputs = Inputs(settings, Path(scratch), progress)
        for name in names:
            inputs.add(name)
        yield inputs, progress


async def _import(
    settings: Settings,
    inputs: Inputs,
    progress: Progress,
    hints: Hints,
    url: str | None,
    dry_run: bool,
) -> Summary:
    summary = Summary()
    if inputs.files:
        async with open_api(settings, url) as api:
            target: Target = Server(api, dry_run=dry_run)
            if isinstance(api, LocalApi):
                target = Database(await api.engine.service.context(Caller()), dry_run=dry_run)
            importer = Importer(target, _Meter(inputs, progress).show)
            summary = await importer.run(await read_files(api, inputs.files, hints))
        if isinstance(target, Server) and target.lost_something:
            summary.notes[EXPORT_NOTE] = None
    for refusal in inputs.refusals:
        summary.refuse(refusal)
    return summary


class _Meter:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, inputs: Inputs, progress: Progress) -> None:
        self._inputs, self._progress = inputs, progress
        self._task = progress.add_task("Importing", total=inputs.size)
        self._last_line = time.monotonic()

    def show(self, summary: Summary) -> None:
        read = sum(file.bytes_read for file in self._inputs.files)
        runs = counted(summary.created + summary.unchanged, "run")
        self._progress.update(self._task, completed=read, description=f"Importing: {runs}")
        if self._progress.disable and time.monotonic() - self._last_line > _QUIET_SECONDS:
            self._last_line = time.monotonic()
            warn(f"Importing: {read / max(self._inputs.size, 1):.0%} read, {runs}")


def _print_problems(summary: Summary) -> None:
    notes = list(summary.notes)
    for note in notes[:SHOWN]:
        warn(f"Warning: {note}")
    if len(notes) > SHOWN:
        warn(f"... and {counted(len(notes) - SHOWN, 'more warning')}, which --json lists.")
    for refusal in summary.refusals[:_REFUSALS_PRINTED]:
        warn(f"Refused: {refusal}")
    if summary.refusal_count > _REFUSALS_PRINTED:
        warn(f"... and {counted(summary.refusal_count - _REFUSALS_PRINTED, 'more refusal')}.")


def _print(summary: Summary, dry_run: bool) -> None:
    if summary.placed:
        say_table(
            ["Run", "Implementation", "Result", "Rank", "Group"],
            (
                (short(p.id), p.implementation, p.value, rank_of(p.rank, p.of), p.group)
                for p in summary.placed
            ),
        )
        if summary.created > len(summary.placed):
            say(f"... and {summary.created - len(summary.placed):,} more.")
        say()
    for new, stored in list(summary.may_supersede.items())[:SHOWN]:
        say(f"{short(new)} gives another result for {short(stored)}, and may supersede it.")
    if len(summary.may_supersede) > SHOWN:
        say(f"... and {len(summary.may_supersede) - SHOWN:,} more like that, which --json lists.")
    for why, count in summary.skipped.items():
        say(f"Skipped {count:,}: {why}.")
    if summary.not_read:
        say(f"Not read: {', '.join(f'{k} ({n:,})' for k, n in summary.not_read.items())}.")
    others = summary.references_created
    say(
        f"Runs: {summary.created:,} created, {summary.unchanged:,} unchanged, "
        f"{summary.skipped.total():,} skipped, {summary.refused:,} refused."
        + (f" Other records: {others:,} created." if others else "")
    )
    if dry_run:
        say("This was a dry run: nothing was stored.")


def _as_json(summary: Summary, dry_run: bool) -> dict[str, Any]:
    return {
        "runs": {
            "created": summary.created,
            "unchanged": summary.unchanged,
            "skipped": summary.skipped.total(),
            "refused": summary.refused,
        },
        "otherRecordsCreated": summary.references_created,
        "dryRun": dry_run,
        "ranks": [asdict(each) for each in summary.placed],
        "maySupersede": summary.may_supersede,
        "skipped": summary.skipped,
        "notRead": summary.not_read,
        "warnings": list(summary.notes),
        "refusals": [
            {
                "file": each.place.file,
                "line": each.place.line,
                "path": ".".join((*each.place.path, *each.field)).encode(errors="replace").decode(),
                "cause": each.cause.encode(errors="replace").decode(),
            }
            for each in summary.refusals
        ],
    }
