"""A program that prints the Parquet file on its standard input as JSON lines.

Its argument is the bytes of memory that it may take. `parquet.py` runs it.
"""

import resource
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import orjson

# A row may hold a kernel's source and its logs, so few are in memory at once.
_ROWS_AT_ONCE = 32
_BUFFER_BYTES = 1 << 20


def _print_rows() -> None:
    # PyArrow would import NumPy, whose threads take time and memory.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    pa, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    table = parquet.ParquetFile(sys.stdin.buffer, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
        columns = [_readable(pa, column) for column in batch.columns]
        for row in pa.record_batch(columns, names=batch.schema.names).to_pylist():
            sys.stdout.buffer.write(orjson.dumps(row, _as_text, orjson.OPT_APPEND_NEWLINE))


def _readable(pa: Any, column: Any) -> Any:
    """Python's times have no nanoseconds. The cast also drops the zone, which leaves UTC."""
    is_time = pa.types.is_timestamp(column.type)
    return column.cast(pa.timestamp("us"), safe=False) if is_time else column


def _as_text(value: object) -> str:
    """JSON has no bytes or decimals. Readers take a number as text, and it keeps every digit."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
    try:
        _print_rows()
    except MemoryError:
        sys.exit("MemoryError")
    except Exception as error:
        sys.exit(str(error))
