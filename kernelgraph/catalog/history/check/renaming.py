"""Suggests a rename, where a check loses one name and gains another."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from difflib import get_close_matches

from kernelgraph.catalog.history.benchmarks import Benchmark

_MOST_COMPARED = 200


def suggestions(
    lost: Iterable[Benchmark], gained: Mapping[str, Benchmark], kept: Collection[Benchmark]
) -> dict[str, str]:
    """For each of `gained` that has one. A name that is among `kept` was not lost."""
    in_use = {name for each in kept for name in _names(each)}
    by_conditions = defaultdict[Hashable, list[Benchmark]](list)
    for each in lost:
        by_conditions[each.conditions].append(each)
    found: dict[str, str] = {}
    for id, new in gained.items():
        pairs = (_changed_name(old, new) for old in by_conditions[new.conditions][:_MOST_COMPARED])
        names = dict(pair for pair in pairs if pair and in_use.isdisjoint(pair))
        if old := _likeliest(names) if len(found) < _MOST_COMPARED else None:
            command = shlex.join(
                ["kernelgraph", "rename", old, names[old], "--project", new.project]
            )
            found[id] = f"if it is {old} under a new name, join the two with: {command}"
    return found


def _names(benchmark: Benchmark) -> tuple[str, str]:
    return benchmark.operation.only_name or benchmark.operation.slug, benchmark.implementation


def _changed_name(old: Benchmark, new: Benchmark) -> tuple[str, str] | None:
    """Some harnesses call the implementation after the benchmark, and one rename covers both."""
    changed = {pair for pair in zip(_names(old), _names(new), strict=True) if pair[0] != pair[1]}
    return changed.pop() if len(changed) == 1 and new.may_follow(old) else None


def _likeliest(new_by_old: Mapping[str, str]) -> str | None:
    """Of several lost names, only one that is like the new name is worth suggesting."""
    cutoff = 0.6 if len(new_by_old) > 1 else 0
    new = next(iter(new_by_old.values()), "")
    return next(iter(get_close_matches(new, new_by_old, 1, cutoff)), None)
