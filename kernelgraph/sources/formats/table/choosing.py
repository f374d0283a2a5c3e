"""Chooses which of a file's tables are read."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import MOST_ENTRIES
from kernelgraph.catalog.publishing.questions import Question
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.table.meaning.deciding import layout_of
from kernelgraph.sources.formats.table.meaning.layout import Layout
from kernelgraph.sources.formats.table.shapes import finding, sheets
from kernelgraph.sources.formats.table.shapes.drafts import Draft
from kernelgraph.sources.formats.table.wording import (
    gpu_in,
    is_like_case,
    name_operations,
    operations_in,
)
from kernelgraph.sources.reading import Hints, listed
from kernelgraph.sources.refusals import Unclear

_MOST_TABLES = 100


def layouts_of(file: File, hints: Hints) -> list[Layout]:
    """Tables with different headers are read together only if asked, or as different operations."""
    drafts = finding.drafts_of(file)
    chosen = _chosen(drafts, hints)
    found = sheets.sheets_of(chosen, hints, titled=len(drafts) > 1)
    titles = [draft.title for draft in chosen]
    are_operations = name_operations(titles) and (hints.table or all(map(operations_in, titles)))
    if len(found) > 1 and are_operations and not hints.operation_column:
        hints = replace(hints, operation_column=sheets.HEADING)
    gpus = set(map(gpu_in, titles))
    if len(found) > 1 and len(gpus) > 1 and None not in gpus and not hints.gpu_column:
        hints = replace(hints, gpu_column=sheets.HEADING)
    if len(found) == 1:
        return [layout_of(found[0], hints)]
    if hints.table:
        layouts = [layout_of(sheet, hints) for sheet in found]
        for layout in layouts if all(map(is_like_case, titles)) else ():
            layout.axes += [each for each in layout.free if each.is_title]
        return layouts
    layouts, questions = [], [_which_table(drafts)]
    for sheet in found[:_MOST_TABLES]:
        try:
            layouts.append(layout_of(sheet, hints))
        except Unclear as error:
            questions += error.questions
        except Invalid:
            continue  # It may be a table of something else, such as a machine's parts.
    if len(layouts) == len(found) and hints.operation_column:
        return layouts
    raise Unclear(*_merged(questions), doubt=f"has {len(drafts):,} tables")


def _merged(questions: list[Question]) -> Iterator[Question]:
    """One for each flag. Only the GPU is suggested, since the rest may differ between tables."""
    for flag in dict.fromkeys(each.flag for each in questions):
        own = [each for each in questions if each.flag == flag]
        choices = dict.fromkeys(choice for each in own for choice in each.choices)
        text = "".join(own[0].text.partition("?")[:2]) if flag == "--axes" else own[0].text
        suggestion = own[0].suggestion if flag == "--gpu-column" and len(choices) == 1 else None
        yield Question(flag, text, tuple(islice(choices, MOST_ENTRIES)), suggestion)


def _chosen(drafts: list[Draft], hints: Hints) -> list[Draft]:
    titles = {draft.title.casefold(): draft for draft in drafts}
    whole = (hints.table or "").casefold()
    asked = [whole] if whole and whole in titles else listed(whole)
    if unknown := [name for name in asked if name not in titles]:
        raise Unclear(_which_table(drafts), doubt=f"has no table {quoted(unknown[0])}")
    return [draft for title, draft in titles.items() if title in asked] or drafts


def _which_table(drafts: list[Draft]) -> Question:
    return Question("--table", "Which tables are to be read?", tuple(d.title for d in drafts[:100]))
