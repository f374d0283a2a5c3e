"""Google Benchmark's aggregates, once they are entries of a plain list or a `data.js`.

There `BM_copy_stddev` looks like a benchmark, and a wider spread would be taken for a slowdown.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from catalog.batch import Place, Refusal
from sources.files import lowered

_Row = tuple[Place, object] | Refusal
_MIDDLES, _SPREADS = ("median", "mean"), ("stddev", "cv")
_AGGREGATE = re.compile(rf"(.+)_({'|'.join(_MIDDLES + _SPREADS)})")
_FITS = ("_BigO", "_RMS")


def without_aggregates(given: Iterable[_Row], *, of_google: bool = False) -> Iterator[_Row]:
    """A benchmark keeps its repetitions. Where they were left out, its median stands for them.

    Another tool's entries may have such names too, so those need all four aggregates.
    """
    rows = list(given)
    entries = [{} if isinstance(row, Refusal) else lowered(row[1]) for row in rows]
    names = [str(entry.get("name", "")) for entry in entries]
    found = defaultdict[str, dict[str, Any]](dict)
    for match, entry in zip(map(_AGGREGATE.fullmatch, names), entries, strict=True):
        if match:
            found[match[1]][match[2]] = entry.get("value")
    families = {
        base: values
        for base, values in found.items()
        if len(values) == 4 or (of_google and "stddev" in values and values.keys() & _MIDDLES)
    }
    repeated, last = set(names), ""
    for row, entry, name in zip(rows, entries, names, strict=True):
        base, _, ending = name.rpartition("_")
        # A program's own aggregates follow the standard ones.
        is_aggregate = base in families and (ending in families[base] or base == last)
        if name in families or "/" in ending or not is_aggregate:
            last = ""
            if not (of_google and name.endswith(_FITS)):
                yield row
            continue
        values, last = families[base], base
        if base not in repeated and ending == next(each for each in _MIDDLES if each in values):
            assert not isinstance(row, Refusal)
            yield row[0], entry | {"name": base, "range": f"stddev: {values['stddev']}"}
