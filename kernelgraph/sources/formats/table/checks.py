"""Checks that a file is one table, before any of its columns is given a meaning."""

import re
from itertools import islice

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.batch import Refusal
from kernelgraph.sources.files.files import File
from kernelgraph.sources.tables.numbers import looks_numeric
from kernelgraph.sources.tables.tables import FAILURES, Table

_SOURCE_ENDING = re.compile(
    r"\.(c|cc|cmake|cpp|cu|cuh|cxx|h|hip|hpp|html|jl|js|md|mlir|ptx|pyi?|rs|rst|s|sh|tex|toml|ts)$",
    re.IGNORECASE,
)
_ROWS_TO_JUDGE_BY = 100


def is_table(file: File) -> bool:
    """A folder also holds code and prose, which can look like a table for a line or two."""
    if file.optional and _SOURCE_ENDING.search(file.name):
        return False
    table = Table.find(file)
    if table is None and file.name.lower().endswith((".csv", ".tsv")):
        return not file.looks_like_json  # Its reader then says what it lacks.
    return table is not None and (not file.optional or _is_mostly_rows(table))


def _is_mostly_rows(table: Table) -> bool:
    have_numbers = [
        not isinstance(row, Refusal) and any(map(looks_numeric, row[1]))
        for row in islice(table.rows(), _ROWS_TO_JUDGE_BY)
    ]
    return 2 * sum(have_numbers) > len(have_numbers)


def require_one_header(table: Table) -> None:
    """The rows of a second table would otherwise be read under the headings of the first."""
    second = None
    for place, cells in table.whole_rows():
        if not any(map(looks_numeric, cells)):
            second = second or (place.line if _is_like_header(table, cells) else None)
        elif second:
            raise Invalid(f"has a second header at line {second}. Give each table its own file")


def _is_like_header(table: Table, cells: list[str]) -> bool:
    words = {index for index, cell in enumerate(cells) if cell and cell.lower() not in FAILURES}
    return len(words & table.numeric_columns) > 1 or cells[0] == table.header[0] != ""


def require_headings_over_words(table: Table) -> None:
    """A column without a heading is ignored, which suits row numbers but not cases' names."""
    for index, heading in enumerate(table.header):
        may_be_words = not heading and index not in table.numeric_columns
        if may_be_words and any(cells[index] for cells in table.first_rows):
            raise Invalid(f"has words in column {index + 1}, which has no heading. Give it one")
