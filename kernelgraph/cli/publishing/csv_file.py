"""Writes rows as CSV, in which no text can become a spreadsheet's formula."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.publishing.table_lines import Cell, Rows

# In many locales a spreadsheet also begins a cell after a semicolon, and some of them take the
# full-width forms of these signs for the signs.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


@contextmanager
def writer(
    write: Callable[[bytes], object], columns: Mapping[str, type]
) -> Iterator[Callable[[Rows], object]]:
    write(_lines([list(columns)]))
    yield lambda rows: write(_lines(rows))


def _lines(rows: Iterable[Iterable[Cell]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_shown, row) for row in rows)
    return text.getvalue().encode()


def _shown(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return _BEFORE_FORMULA.sub("'", escapes.as_line(cell))
    # pandas parses a column of times only if all of them have the same number of digits.
    return cell.isoformat(timespec="milliseconds") if isinstance(cell, datetime) else cell
