"""Reads the tables of a file, or refuses it with every question that they raise."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.publishing.batch import Note, Skipped
from kernelgraph.catalog.publishing.questions import Question
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.table import notes, runs
from kernelgraph.sources.formats.table.choosing import layouts_of
from kernelgraph.sources.formats.table.columns import (
    texts,
)
from kernelgraph.sources.formats.table.entries import Entries
from kernelgraph.sources.formats.table.meaning import patterns, repeats
from kernelgraph.sources.formats.table.shapes import finding
from kernelgraph.sources.formats.table.shapes.sheets import HEADING
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear


def _read(file: File, reading: Reading) -> Iterator[Found]:
    tables = [Entries(layout, reading.hints) for layout in layouts_of(file, reading.hints)]
    for entries in tables:
        _check_meeting(entries)
        if not reading.hints.repeats:
            _check_spread(entries)
    _check_apart(tables)
    for entries in tables:
        sheet = entries.layout.sheet
        why = "rows of totals, or of --skip" if reading.hints.skip else "rows of totals"
        yield from map(Note, notes.about(entries, reading.hints))
        yield from chain(sheet.refusals, entries.refusals, entries.skipped.elements())
        yield from repeat(Skipped(why), sheet.left_out)
        yield from runs.documents(entries, reading)


def _check_meeting(entries: Entries) -> None:
    if not entries.layout.has_axes and (parting := entries.parting()):
        text = f"Which columns say what case a row is? They differ in {notes.listed(parting)}."
        question = Question("--axes", text, texts(entries.layout.axes))
        raise Unclear(question, doubt="has implementations that never meet on a case")


def _check_spread(entries: Entries) -> None:
    for entry in entries:
        if (times := patterns.times_apart(entry.values)) > repeats.NOT_BY_CHANCE:
            doubt = (
                f"has results of {quoted(entry.name)} for one case that are {times:.0f} times apart"
            )
            raise Unclear(repeats.ARE_THEY_REPEATS, doubt=doubt)


def _check_apart(tables: list[Entries]) -> None:
    """Two tables that measure one implementation on one case must differ in something."""
    measured = Counter(
        (tuple(c.heading.name for c in entries.layout.axes), case, name)
        for entries in (tables if tables[1:] else ())
        for case, rivals in entries.cases.items()
        for name in rivals
    )
    if max(measured.values(), default=0) > 1:
        choices = dict.fromkeys(text for entries in tables for text in texts(entries.layout.axes))
        text = f"Which columns say what case a row is? Include '{HEADING}' to part the tables."
        question = Question("--axes", text, (*choices, HEADING))
        raise Unclear(question, doubt="has one implementation and case in several tables")


FORMAT = Format(
    "table",
    "Triton's perf_report CSV, or any other table in CSV, JSON, Markdown or aligned text",
    finding.is_table,
    _read,
)
