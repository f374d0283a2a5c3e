"""Whether a licence expression lets one use a kernel under a given licence."""

import re

PERMISSIVE = "permissive"
_PERMISSIVE_IDS = frozenset(
    {"0bsd", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "bsl-1.0", "cc0-1.0", "isc", "mit"}
    | {"mit-0", "ncsa", "unlicense", "zlib"}
)


def allows(expression: str, wanted: str) -> bool:
    """`wanted` is an SPDX id or "permissive". One side of an OR is enough, and AND needs both."""
    expression, wanted = expression.lower(), wanted.strip().lower()
    accepted = _PERMISSIVE_IDS if wanted == PERMISSIVE else {wanted}

    def holds(flat: str) -> bool:
        return any(
            all(term.split(" with ")[0].strip() in {*accepted, "\0"} for term in way.split(" and "))
            for way in flat.split(" or ")
        )

    if expression == wanted:
        return True
    while inner := re.search(r"\(([^()]*)\)", expression):
        verdict = "\0" if holds(inner[1]) else "?"
        expression = f"{expression[: inner.start()]} {verdict} {expression[inner.end() :]}"
    return holds(expression)
