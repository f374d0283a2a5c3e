"""How much worse a case may be, for all cases or for those that match a pattern."""

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from kernelgraph.catalog.common.errors import Invalid

DEFAULT = 0.05


class Tolerances:
    def __init__(self, given: Sequence[str]) -> None:
        self.default = DEFAULT
        self._by_pattern: list[tuple[str, float]] = []
        for each in given:
            pattern, sign, share = each.rpartition("=")
            if sign:
                self._by_pattern.append((pattern.strip(), _share(share)))
            else:
                self.default = _share(share)
        self.unused = dict.fromkeys(pattern for pattern, _ in self._by_pattern)

    @property
    def are_uniform(self) -> bool:
        return not self._by_pattern

    def of(self, *names: str) -> float:
        """For a case that goes by these names. The last pattern that fits one of them counts."""
        found = self.default
        for pattern, share in self._by_pattern:
            # Benchmarks have brackets in their names, so only `*` and `?` are wild.
            wild = pattern.casefold().replace("[", "[[]")
            if any(fnmatchcase(name.casefold(), wild) for name in names):
                self.unused.pop(pattern, None)
                found = share
        return found


def _share(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:[.,][0-9]+)?)\s*(%?)", text.strip())
    number = float(match[1].replace(",", ".")) if match else math.nan
    if not match or (not match[2] and 0 < number < 1):
        advice = "write a percentage, such as 5% or 0.5%, or a pattern and one, such as 'gemm*=10%'"
        raise Invalid(advice)
    return number / 100
