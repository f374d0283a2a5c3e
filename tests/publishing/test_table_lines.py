"""The lines in which a table travels."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.publishing import table_lines

COLUMNS = {"name": str, "rank": int, "value": float, "tied": bool, "at": datetime}
ROWS = [["a\n\x85\u2028\u2029é", 2**62, 3, True, datetime(2026, 1, 1, tzinfo=UTC)], [None] * 5]
FIRST = table_lines.first_line(COLUMNS, True, 2)
LINES = [FIRST, *map(table_lines.row_line, ROWS), table_lines.last_line(2)]
WHOLE = b"".join(LINES)


def rows_of(lines):
    return [row for chunk in table_lines.read(lines).chunks for row in chunk]


@pytest.mark.parametrize("lines", [LINES, [WHOLE], WHOLE.decode().splitlines()])
def test_a_table_comes_back_with_its_types_however_its_lines_are_split(lines):
    columns, has_more_axes, [rows], runs = table_lines.read(lines)
    assert (columns, has_more_axes, rows, runs) == (COLUMNS, True, ROWS, 2)
    assert list(map(type, rows[0])) == list(COLUMNS.values())


def test_rows_come_in_chunks_and_none_is_empty():
    most = table_lines.ROWS_AT_ONCE
    lines = [FIRST, LINES[1] * 2 * most, table_lines.last_line(2 * most)]
    assert list(map(len, table_lines.read(lines).chunks)) == [most, most]


def test_a_cut_at_any_byte_is_noticed():
    for length in range(len(WHOLE) - 1):
        with pytest.raises(ExpectedError, match="cut off"):
            rows_of([WHOLE[:length]])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["<html>"], "not a table of runs: it begins with '<html>'"),
        ([FIRST, "[1]", LINES[-1]], "Line 2 of the export is not a row"),
        ([FIRST, *LINES[2:]], "counts 2 rows, not 1"),
        (LINES * 2, "goes on after its last line"),
    ],
)
def test_what_is_wrong_with_a_stream_is_named(lines, cause):
    with pytest.raises(ExpectedError, match=cause):
        rows_of(lines)


def test_the_reader_needs_no_heavy_library():
    program = f"import sys, {table_lines.__name__}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"orjson", "pydantic", "pymongo"} & set(loaded) == {"orjson"}
