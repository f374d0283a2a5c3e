"""Writes rows as Parquet. It needs the extra `parquet`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import IO

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from kernelgraph.catalog.publishing.table_lines import Rows

_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime: pa.timestamp("ms", tz="UTC"),
}
_ROW_GROUP_BYTES = 16 << 20  # Larger groups compress better, and take more memory.


@contextmanager
def writer(file: IO[bytes], columns: Mapping[str, type]) -> Iterator[Callable[[Rows], object]]:
    schema = pa.schema({name: _TYPES[kind] for name, kind in columns.items()})
    waiting: list[pa.RecordBatch] = []

    def flush() -> None:
        parquet.write_table(pa.Table.from_batches(waiting, schema))
        waiting.clear()

    def add(rows: Rows) -> None:
        if sum(batch.nbytes for batch in waiting) > _ROW_GROUP_BYTES:
            flush()
        waiting.append(pa.record_batch(list(zip(*rows, strict=True)), schema))

    with ParquetWriter(file, schema, compression="zstd") as parquet:
        yield add
        flush()
