"""The Parquet reader, for `forked`, with PyArrow imported already."""

import runpy
import sys
from importlib import import_module

sys.modules["numpy"] = None  # The reader does the same before it imports PyArrow.
for name in ("orjson", "pkgutil", "pyarrow.parquet", "pyarrow.compute"):
    import_module(name)


def main():
    sys.argv = sys.argv[2:]  # These were Python's arguments: `-P`, the reader and its own.
    runpy.run_path(sys.argv[0], run_name="__main__")
