"""Works out what a sample should give, without the code that reads it."""

from decimal import ROUND_HALF_UP, Decimal


def whole_nanoseconds(value, per_unit=1_000_000):
    """`value` is in milliseconds, unless `per_unit` says otherwise."""
    return int((Decimal(str(value)) * per_unit).to_integral_value(ROUND_HALF_UP))


def partition(keys):
    """Gives each key the position of the first like it, so two ways to group can be compared."""
    first = {}
    return [first.setdefault(repr(key), position) for position, key in enumerate(keys)]
