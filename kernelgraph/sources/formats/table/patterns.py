"""What a table's numbers show about a column, in whatever language it is headed."""

import math
from collections.abc import Iterable, Sequence
from itertools import permutations

from kernelgraph.sources.tables.numbers import readings
from kernelgraph.sources.tables.tables import Table

_ROWS_TO_DIVIDE = 20
_COLUMNS_TO_DIVIDE = 24  # The work grows with the cube of this.
_ROUNDING = 0.01


def count_cases(table: Table, columns: Iterable[int]) -> int:
    """How many different rows there are, going by these columns alone."""
    kept = list(columns)
    return len({tuple(row[index] for index in kept) for row in table.first_rows})


def tells_rows_apart(table: Table, column: int, others: Sequence[int]) -> bool:
    return count_cases(table, [*others, column]) > count_cases(table, others)


def repeats(table: Table, column: int) -> bool:
    """An axis takes the same few values again and again, which a measurement seldom does."""
    return 2 * count_cases(table, [column]) <= len(table.first_rows)


def quotients(table: Table, columns: Sequence[int]) -> set[int]:
    """The columns that are one earlier column divided by another, or that as a percentage."""
    rows, columns = table.first_rows[:_ROWS_TO_DIVIDE], columns[:_COLUMNS_TO_DIVIDE]
    values = [[_value(row[index]) for row in rows] for index in columns]
    return {
        index
        for position, index in enumerate(columns)
        if any(_is_quotient(values[position], *pair) for pair in permutations(values[:position], 2))
    }


def _value(cell: str) -> float:
    """It is 0 for a word. Of `1,024` it is the fraction, which serves to find a ratio."""
    return min(map(float, readings(cell).values()), default=0)


def _is_quotient(ratios: list[float], above: list[float], below: list[float]) -> bool:
    rows = [(r, a / b) for r, a, b in zip(ratios, above, below, strict=True) if min(r, a, b) > 0]
    # A kernel that takes about 1 ms beside two equal ones would pass, so the ratio must vary.
    varies = rows and max(rows)[0] > min(rows)[0] * (1 + 2 * _ROUNDING)
    return bool(varies) and any(
        all(math.isclose(ratio, scale * exact, rel_tol=_ROUNDING) for ratio, exact in rows)
        for scale in (1, 100)
    )
