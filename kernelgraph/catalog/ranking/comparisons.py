"""How many runs may be put side by side."""

FEWEST_COMPARED, MOST_COMPARED = 2, 8
