"""Whether a licence expression lets one use a kernel under a given licence."""

import re
from collections.abc import Set

from license_expression import (
    AND,
    OR,
    ExpressionError,
    LicenseExpression,
    LicenseWithExceptionSymbol,
    Licensing,
)

PERMISSIVE = "permissive"
_PERMISSIVE_IDS = frozenset(
    {"0bsd", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "bsl-1.0", "cc0-1.0", "isc", "mit"}
    | {"mit-0", "ncsa", "unlicense", "zlib"}
)
# The parser is given no list of ids, so it takes any name for a licence.
_SPDX = Licensing()
# People write names that SPDX forbids, such as "Apache License, 2.0" and "GPL (see COPYING)".
# This matches a remark in brackets after a name, and any character that an id cannot have.
_NOT_SPDX = re.compile(r"(?<=[^\s(])(?<!\band)(?<!\bor) *\([^()]*\)|[^a-z0-9.+()\s-]")
_EXCEPTION = re.compile(r" with(?= )(?:(?! and | or )[^()])*")


def allows(expression: str, wanted: str) -> bool:
    """`wanted` is an SPDX id or "permissive". One side of an OR is enough, and AND needs both."""
    expression, wanted = _escaped(expression), _escaped(wanted.strip())
    accepted = _PERMISSIVE_IDS if wanted == PERMISSIVE else {wanted}
    return expression == wanted or _offers(expression, accepted)


def _offers(expression: str, accepted: Set[str]) -> bool:
    try:
        parsed = _SPDX.parse(expression)
    except (ExpressionError, IndexError, AssertionError):  # Odd brackets raise the last two.
        # A manifest may state any text. "(MIT) WITH X" and "MIT OR (GPL" still offer MIT.
        if (shorter := _EXCEPTION.sub("", expression)) != expression:
            return _offers(shorter, accepted)
        choices = re.sub(r"\(.*\)", "_", expression).split(" or ")
        return len(choices) > 1 and any(_offers(choice, accepted) for choice in choices)
    return parsed is not None and _satisfied(parsed, accepted)


def _escaped(text: str) -> str:
    """Spells what SPDX forbids in hex, so that one odd name does not spoil a whole expression."""
    return _NOT_SPDX.sub(lambda odd: f"_{odd[0].encode(errors='replace').hex()}_", text.lower())


def _satisfied(node: LicenseExpression, accepted: Set[str]) -> bool:
    if isinstance(node, OR):
        return any(_satisfied(part, accepted) for part in node.args)
    if isinstance(node, AND):
        return all(_satisfied(part, accepted) for part in node.args)
    if isinstance(node, LicenseWithExceptionSymbol):
        # An exception only grants more, so the licence before WITH decides.
        return node.license_symbol.key in accepted
    return node.key in accepted
