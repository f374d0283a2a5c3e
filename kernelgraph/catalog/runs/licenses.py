"""Licence expressions: how one is spelt, and whether it lets one use a kernel."""

from collections.abc import Set

from license_expression import (
    AND,
    OR,
    ExpressionError,
    LicenseExpression,
    LicenseWithExceptionSymbol,
    Licensing,
)
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME, over_limit

PERMISSIVE = "permissive"
_PERMISSIVE_IDS = frozenset(
    {"0bsd", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "bsl-1.0", "cc0-1.0", "isc", "mit"}
    | {"mit-0", "ncsa", "unlicense", "zlib"}
)
# The parser is given no list of ids, so it takes any name for a licence.
_SPDX = Licensing()


def expression(text: str) -> str:
    """The text as SPDX spells it. `Licensing` is no use here: it takes "GPL" for version 1."""
    if len(text) > LONGEST_NAME:
        raise Invalid(over_limit(len(text), "characters", LONGEST_NAME))
    try:
        return canonicalize_license_expression(text)
    except InvalidLicenseExpression:
        raise Invalid(
            f"{quoted(text)} is not an SPDX expression, such as MIT, BSD-3-Clause, "
            "'MIT OR Apache-2.0' or LicenseRef-Proprietary"
        ) from None


def allows(expression: str, wanted: str) -> bool:
    """`wanted` is an SPDX id or "permissive". One side of an OR is enough, and AND needs both.

    Text that is no SPDX expression allows only itself, since its meaning would be a guess.
    """
    expression, wanted = expression.lower(), wanted.strip().lower()
    if expression == wanted:
        return True
    try:
        parsed = _SPDX.parse(expression)
    except (ExpressionError, IndexError, AssertionError):  # Odd brackets raise the last two.
        return False
    accepted = _PERMISSIVE_IDS if wanted == PERMISSIVE else {wanted}
    return parsed is not None and _satisfied(parsed, accepted)


def _satisfied(node: LicenseExpression, accepted: Set[str]) -> bool:
    if isinstance(node, OR):
        return any(_satisfied(part, accepted) for part in node.args)
    if isinstance(node, AND):
        return all(_satisfied(part, accepted) for part in node.args)
    if isinstance(node, LicenseWithExceptionSymbol):
        # An exception only grants more, so the licence before WITH decides.
        return node.license_symbol.key in accepted
    return node.key in accepted
