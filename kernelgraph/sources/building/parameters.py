"""Sorts a case's parameters: whole numbers become axes, and fractions and words become scalars."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.runs.manifests.base import SAFE_INTEGER
from kernelgraph.catalog.runs.manifests.workload import WORD_DTYPE, Scalar
from kernelgraph.catalog.runs.names import token

PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass
class Parameters:
    axes: dict[str, int] = field(default_factory=dict)
    scalars: dict[str, Scalar] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, *given: Mapping[str, object]) -> "Parameters":
        found, seen = cls(), dict[str, float | str]()
        for name, raw in (pair for values in given for pair in values.items()):
            if raw is None or raw == "":
                continue
            key, value = token(name), _value(name, raw)
            if seen.setdefault(key, value) != value:
                raise Invalid(
                    f"{quoted(name)} is given twice, as {quoted(seen[key])} and {quoted(value)} "
                    "(names are compared in lower case)"
                )
        for key, value in seen.items():
            found._add(key, value)
        return found

    def _add(self, key: str, value: float | str) -> None:
        if isinstance(value, str):
            # A scalar must be a number, so the word's hash stands for it in the digest.
            first_48_bits = hashlib.sha256(value.encode(errors="replace")).digest()[:6]
            self.scalars[key] = Scalar(dtype=WORD_DTYPE, value=int.from_bytes(first_48_bits))
            self.labels[key] = value[:200]
        elif value % 1 == 0 and abs(value) <= SAFE_INTEGER:
            self.axes[key] = int(value)
        else:
            self.scalars[key] = Scalar(dtype="fp64", value=value)


def _value(name: str, raw: object) -> float | str:
    if isinstance(raw, str):
        text = raw.strip()
        if not PLAIN_NUMBER.fullmatch(text):
            return text.lower() if text.lower() in ("true", "false") else text
        raw = float(text)
    if isinstance(raw, bool) or not isinstance(raw, int | float):
        return json.dumps(raw, sort_keys=True)
    if abs(raw) > SAFE_INTEGER and isinstance(raw, int):
        return str(raw)
    if not math.isfinite(raw):
        raise Invalid(f"{cut(name)}: {raw} is not a finite number")
    return raw
