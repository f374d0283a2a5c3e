"""How much worse a case may be, for all cases or for those that match a pattern."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.history.check.patterns import fits
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.units import Quantity

DEFAULT = 0.05
_ADVICE = "write a percentage such as 5%, an amount such as 1us, or a pattern and one: 'gemm*=10%'"


class Tolerance(NamedTuple):
    """A change counts only if it is more than both."""

    share: float
    amount: float = 0  # in the case's unit


class _Rule(NamedTuple):
    text: str
    pattern: str
    least: float | Quantity


class Tolerances:
    def __init__(self, given: Sequence[str]) -> None:
        self.default = DEFAULT
        self._rules: list[_Rule] = []
        for text in given:
            pattern, sign, least = text.rpartition("=")
            rule = _Rule(text, pattern.strip() if sign else "*", _share_or_amount(least))
            if sign or isinstance(rule.least, Quantity):
                self._rules.append(rule)
            else:
                self.default = rule.least
        # One with a pattern beats one without, wherever it stands.
        self._rules.sort(key=lambda rule: "=" in rule.text)
        self._unused = dict.fromkeys(self._rules)

    @property
    def are_uniform(self) -> bool:
        return not self._rules

    def of(self, case: str, unit: str | None) -> Tolerance:
        """The last percentage that fits the case counts, and the last amount that fits its unit."""
        share, amount = self.default, 0.0
        for rule in (each for each in self._rules if fits(each.pattern, case)):
            if not isinstance(rule.least, Quantity):
                share = rule.least
            elif unit and (converted := units.convert(rule.least.value, rule.least.unit, unit)):
                amount = converted
            else:
                continue
            self._unused.pop(rule, None)
        return Tolerance(share, amount)

    def warnings(self) -> list[str]:
        return [
            f"--tolerance {text} fits no case that measures {units.kind_of(least.unit)}."
            if isinstance(least, Quantity)
            else f"No case matches the pattern {pattern} of --tolerance."
            for text, pattern, least in self._unused
        ]


def _share_or_amount(text: str) -> float | Quantity:
    if match := re.fullmatch(r"([0-9]{1,9}(?:[.,][0-9]+)?)\s*(%?)", text.strip()):
        number = float(match[1].replace(",", "."))
        if match[2] or not 0 < number < 1:
            return number / 100
    if match or "%" in text or "percent" in text.lower():
        raise Invalid(_ADVICE)
    try:
        return Quantity.parse(text)
    except Invalid as error:
        raise Invalid(f"{error}; {_ADVICE}") from None
