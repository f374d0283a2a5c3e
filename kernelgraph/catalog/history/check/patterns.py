"""The patterns with which a flag picks out cases."""

from fnmatch import fnmatchcase


def fits(pattern: str, case: str) -> bool:
    """Whether it fits a case's whole name, or the benchmark's name with which that begins."""
    # Benchmarks have brackets in their names, so only `*` and `?` are wild.
    wild, name = pattern.casefold().replace("[", "[[]"), case.casefold()
    return fnmatchcase(name, wild) or fnmatchcase(name.partition(" · ")[0], wild)
