"""A table as JSON lines: its columns, an array for each row, and then its count or its failure.

A client without pydantic imports this module, so it must stay this light.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from kernelgraph.catalog.common.errors import ExpectedError, quoted
from kernelgraph.catalog.common.times import format_instant

Cell = str | int | float | bool | datetime | None
Rows = Sequence[Sequence[Cell]]

ROWS_AT_ONCE = 1000
_TYPES: dict[str, type] = {kind.__name__: kind for kind in (str, int, float, bool, datetime)}
_PARSERS: dict[type, Callable[[Any], Cell]] = {float: float, datetime: datetime.fromisoformat}
# JSON allows these in a string, but `str.splitlines`, which HTTP clients use, ends a line at them.
_LINE_BREAKS = {each.encode(): b"\\u%04x" % ord(each) for each in "\x85\u2028\u2029"}


class Table(NamedTuple):
    columns: dict[str, type]
    has_more_axes: bool
    chunks: Iterator[Rows]
    runs: int  # how many rows are to come, or 0 if the server does not say


def first_line(columns: Mapping[str, type], has_more_axes: bool, runs: int) -> bytes:
    named = {name: kind.__name__ for name, kind in columns.items()}
    return _line({"columns": named, "hasMoreAxes": has_more_axes, "runs": runs})


def row_line(row: Sequence[Cell]) -> bytes:
    return _line(row)


def last_line(count: int) -> bytes:
    return _line({"rows": count})


def failure_line(code: str, message: str) -> bytes:
    return _line({"errors": [{"message": message, "extensions": {"code": code}}]})


def _line(value: object) -> bytes:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_PASSTHROUGH_DATETIME
    line = orjson.dumps(value, default=format_instant, option=options)
    if not line.isascii():
        for raw, escaped in _LINE_BREAKS.items():
            line = line.replace(raw, escaped)
    return line


def read(lines: Iterable[bytes | str]) -> Table:
    """Each item is one or more whole lines. Only the end of `chunks` shows that all rows came."""
    each = (line for item in lines for line in item.splitlines() if line)
    if (first := next(each, None)) is None:
        raise _cut_off(0)
    try:
        head = _parsed(first)
        columns = {name: _TYPES[kind] for name, kind in head["columns"].items()}
        chunks = _chunks(each, list(columns.values()))
        return Table(columns, head["hasMoreAxes"], chunks, int(head.get("runs", 0)))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ExpectedError(
            f"The export is cut off, or is not a table of runs: it begins with {quoted(first)}"
        ) from None


def _chunks(lines: Iterator[bytes | str], types: Sequence[type]) -> Iterator[Rows]:
    parsers = [(at, _PARSERS[kind]) for at, kind in enumerate(types) if kind in _PARSERS]
    rows: list[list[Cell]] = []
    count = 0
    for line in lines:
        try:
            if isinstance(row := _parsed(line), dict):
                stated = row["rows"]
                break
            if not isinstance(row, list) or len(row) != len(types):
                raise ValueError
            for at, parse in parsers:
                if row[at] is not None:
                    row[at] = parse(row[at])
        except (ValueError, LookupError, TypeError):
            if next(lines, None) is None:
                raise _cut_off(count) from None
            raise ExpectedError(f"Line {count + 2:,} of the export is not a row") from None
        rows.append(row)
        count += 1
        if len(rows) == ROWS_AT_ONCE:
            yield rows
            rows = []
    else:
        raise _cut_off(count)
    if stated != count:
        raise ExpectedError(f"The export's last line counts {quoted(stated)} rows, not {count}")
    if next(lines, None) is not None:
        raise ExpectedError("The export goes on after its last line")
    if rows:
        yield rows


def _parsed(line: bytes | str) -> Any:
    """A failure has the form of a server's refusal, so this raises for either."""
    value = orjson.loads(line)
    if isinstance(value, dict) and "errors" in value:
        cause = value["errors"][0]
        error = ExpectedError(f"The export failed: {cause['message']}")
        error.code = cause["extensions"]["code"]
        raise error
    return value


def _cut_off(count: int) -> ExpectedError:
    return ExpectedError(f"The export was cut off after {count:,} of its rows. Try again.")
